//! A mail as it goes on the wire: ASCII headers in short lines, and a body that any server takes.

use super::Mail;
use crate::error::{Error, Result, quoted};
use email_encoding::headers::writer::EmailWriter;
use email_encoding::headers::{quoted_string, rfc2047};
use lettre::message::header::{self, ContentTransferEncoding, ContentType, Headers};
use lettre::message::{Body, Mailbox};
use std::fmt::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

/// A header can be folded only at a space, and no line may be over 998 bytes. A longer word has to be encoded.
const LONGEST_WORD: usize = 900;

/// The sender is the one now set, so that mending a sender that the server refuses frees the mail.
pub fn formatted(mail: &Mail, from: &Mailbox) -> Result<Vec<u8>> {
    let to: Vec<_> = mail
        .to
        .iter()
        .map(|text| mailbox(text))
        .collect::<Result<_>>()?;
    let body = body(&mail.body);
    let head = head(mail, from, &to, body.encoding())
        .map_err(|cause| Error::Internal(cause.to_string()))?;
    Ok([head.as_bytes(), b"\r\n", body.as_ref()].concat())
}

pub fn mailbox(text: &str) -> Result<Mailbox> {
    let first = crate::settings::recipients(text)
        .ok()
        .and_then(|mut list| list.pop());
    first.ok_or_else(|| Error::Mail(format!("{} is no mail address", quoted(text.as_bytes()))))
}

fn head(
    mail: &Mail,
    from: &Mailbox,
    to: &[Mailbox],
    encoding: ContentTransferEncoding,
) -> std::result::Result<String, fmt::Error> {
    let time = UNIX_EPOCH + Duration::from_secs(mail.time.clamp(0, u32::MAX.into()) as u64);
    let mut headers = Headers::new();
    headers.set(header::MessageId::from(format!(
        "<{:016x}.{}@{}>",
        mail.id, mail.time, mail.domain
    )));
    headers.set(header::Date::new(time));
    let mut body_headers = Headers::new();
    body_headers.set(header::MIME_VERSION_1_0);
    body_headers.set(ContentType::TEXT_PLAIN);
    body_headers.set(encoding);

    let mut head = headers.to_string();
    write_addresses(&mut head, "Reply-To", std::slice::from_ref(from))?;
    write_addresses(&mut head, "From", std::slice::from_ref(from))?;
    write_subject(&mut head, &mail.subject)?;
    write_addresses(&mut head, "To", to)?;
    write!(head, "{body_headers}")?;
    Ok(head)
}

/// One to a line.
fn write_addresses(head: &mut String, name: &str, mailboxes: &[Mailbox]) -> fmt::Result {
    write!(head, "{name}: ")?;
    for (position, mailbox) in mailboxes.iter().enumerate() {
        if position > 0 {
            head.push_str(",\r\n ");
        }
        match &mailbox.name {
            Some(shown) => {
                quoted_string::encode(
                    shown,
                    &mut EmailWriter::new(head, name.len() + 2, 0, false),
                )?;
                write!(head, " <{}>", mailbox.email)?;
            }
            None => write!(head, "{}", mailbox.email)?,
        }
    }
    head.write_str("\r\n")
}

fn write_subject(head: &mut String, subject: &str) -> fmt::Result {
    // Runs of spaces count as words here, since a line is not folded inside one either.
    let mut runs = subject
        .as_bytes()
        .chunk_by(|one, next| (*one == b' ') == (*next == b' '));
    if runs.all(|run| run.len() <= LONGEST_WORD / 2) {
        let mut headers = Headers::new();
        headers.set(header::Subject::from(subject.to_owned()));
        return write!(head, "{headers}");
    }
    const NAME: &str = "Subject: ";
    head.push_str(NAME);
    rfc2047::encode(subject, &mut EmailWriter::new(head, NAME.len(), 0, false))?;
    head.write_str("\r\n")
}

/// Bytes that are not plain text go as base64, and so arrive as they are.
fn body(bytes: &[u8]) -> Body {
    let is_plain = |text: &String| {
        !text
            .replace("\r\n", "")
            .contains(|c: char| c.is_control() && c != '\n' && c != '\t')
    };
    match String::from_utf8(bytes.into()).ok().filter(is_plain) {
        Some(text) => Body::new(text),
        None => Body::new_with_encoding(bytes.to_vec(), ContentTransferEncoding::Base64)
            .unwrap_or_else(Body::new),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_is_too_long_and_the_text_reads_back() {
        let to: Vec<_> = (0..32)
            .map(|n| format!("{} <{}{n}@example.org>", "N".repeat(40), "a".repeat(50)))
            .collect();
        for subject in [
            "x".repeat(1500),
            "é".repeat(1000),
            format!("a{}b", " ".repeat(1500)),
            "word ".repeat(399) + ".",
        ] {
            let mail = Mail {
                id: 1,
                time: 1,
                domain: "example.org".into(),
                to: to.clone(),
                subject,
                body: vec![b'y'; 3000],
            };
            let text =
                formatted(&mail, &mailbox("Jörg (Shop) <shop@example.org>").unwrap()).unwrap();
            assert!(
                text.is_ascii()
                    && text
                        .split(|byte| *byte == b'\n')
                        .all(|line| line.len() <= 998)
            );

            let read = mail_parser::MessageParser::default().parse(&text).unwrap();
            assert_eq!(read.subject(), Some(mail.subject.as_str()));
            assert_eq!(read.to().unwrap().iter().count(), 32);
            assert_eq!(
                read.from().unwrap().first().unwrap().name(),
                Some("Jörg (Shop)")
            );
        }
    }
}
