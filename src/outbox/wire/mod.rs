//! A mail as it goes on the wire: ASCII headers in short lines, and a body that any server takes.

#[cfg(test)]
mod tests;

use super::Message;
use crate::error::{Error, Result, quoted};
use email_encoding::headers::writer::EmailWriter;
use email_encoding::headers::{quoted_string, rfc2047};
use lettre::message::header::{self, ContentTransferEncoding, ContentType, Headers};
use lettre::message::{Body, Mailbox};
use std::fmt::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

/// No line may be over 998 bytes, and a plain header is folded only between a word and the spaces before it. So a line
/// may have to hold one run of spaces and one word, each of this length.
const MAX_RUN: usize = 450;
/// A `Date` header cannot be written for every time, so a wrong clock's is kept between 1970 and this, in 2106.
const LATEST_TIME: i64 = u32::MAX as i64;

/// The sender is the one now set, so that correcting a sender that the server refuses frees the mail.
pub fn formatted(mail: &Message, from: &Mailbox) -> Result<Vec<u8>> {
    let mut to = Vec::new();
    for recipient in &mail.to {
        to.push(mailbox(recipient)?);
    }
    let body = body(&mail.body);
    let head = head(mail, from, &to, body.encoding())
        .map_err(|cause| Error::Internal(cause.to_string()))?;
    Ok([head.as_bytes(), b"\r\n", body.as_ref()].concat())
}

/// Reads one recipient of a queued mail.
pub fn mailbox(text: &str) -> Result<Mailbox> {
    let mut mailboxes = crate::settings::mailboxes(text).unwrap_or_default();
    mailboxes
        .pop()
        .ok_or_else(|| Error::Mail(format!("{} is no mail address", quoted(text.as_bytes()))))
}

fn head(
    mail: &Message,
    from: &Mailbox,
    to: &[Mailbox],
    encoding: ContentTransferEncoding,
) -> std::result::Result<String, fmt::Error> {
    let mut head = identity_headers(mail).to_string();
    write_addresses(&mut head, "Reply-To", std::slice::from_ref(from))?;
    write_addresses(&mut head, "From", std::slice::from_ref(from))?;
    write_subject(&mut head, &mail.subject)?;
    write_addresses(&mut head, "To", to)?;
    write!(head, "{}", body_headers(encoding))?;
    Ok(head)
}

/// These are the same at every attempt, so that a mail that is sent twice is known for one.
fn identity_headers(mail: &Message) -> Headers {
    let id = format!("<{:016x}.{}@{}>", mail.id, mail.time, mail.domain);
    let seconds = mail.time.0.clamp(0, LATEST_TIME) as u64;
    let mut headers = Headers::new();
    headers.set(header::MessageId::from(id));
    headers.set(header::Date::new(UNIX_EPOCH + Duration::from_secs(seconds)));
    headers
}

fn body_headers(encoding: ContentTransferEncoding) -> Headers {
    let mut headers = Headers::new();
    headers.set(header::MIME_VERSION_1_0);
    headers.set(ContentType::TEXT_PLAIN);
    headers.set(encoding);
    headers
}

/// One to a line.
fn write_addresses(head: &mut String, header: &str, mailboxes: &[Mailbox]) -> fmt::Result {
    write!(head, "{header}: ")?;
    for (position, mailbox) in mailboxes.iter().enumerate() {
        if position > 0 {
            head.push_str(",\r\n ");
        }
        match &mailbox.name {
            Some(name) => {
                quoted_string::encode(name, &mut folding_writer(head, header))?;
                write!(head, " <{}>", mailbox.email)?;
            }
            None => write!(head, "{}", mailbox.email)?,
        }
    }
    head.write_str("\r\n")
}

fn write_subject(head: &mut String, subject: &str) -> fmt::Result {
    // lettre encodes word by word, and a reader drops the spaces that it leaves between two encoded words.
    let would_lose_spaces = !subject.is_ascii() && subject.contains("  ");
    if can_be_folded(subject) && !would_lose_spaces {
        let mut headers = Headers::new();
        headers.set(header::Subject::from(subject.to_owned()));
        return write!(head, "{headers}");
    }
    // Encoded text can be folded anywhere.
    head.push_str("Subject: ");
    rfc2047::encode(subject, &mut folding_writer(head, "Subject"))?;
    head.write_str("\r\n")
}

fn can_be_folded(text: &str) -> bool {
    let is_same_run = |one: &u8, next: &u8| (*one == b' ') == (*next == b' ');
    let mut runs = text.as_bytes().chunk_by(is_same_run);
    runs.all(|run| run.len() <= MAX_RUN)
}

/// A writer for the value of a header whose name has been written.
fn folding_writer<'a>(head: &'a mut String, header: &str) -> EmailWriter<'a> {
    let line_length = header.len() + ": ".len();
    let pending_spaces = 0;
    let may_fold_at_once = false;
    EmailWriter::new(head, line_length, pending_spaces, may_fold_at_once)
}

/// Bytes that are not plain text go as base64, and so arrive as they are.
fn body(bytes: &[u8]) -> Body {
    if let Ok(text) = str::from_utf8(bytes)
        && is_plain(text)
    {
        return Body::new(text.to_owned());
    }
    Body::new_with_encoding(bytes.to_vec(), ContentTransferEncoding::Base64)
        .unwrap_or_else(Body::new)
}

/// Whether the only control characters are tabs and line ends. A carriage return alone is neither.
fn is_plain(text: &str) -> bool {
    let is_odd = |c: char| c.is_control() && c != '\n' && c != '\t';
    !text.replace("\r\n", "").contains(is_odd)
}
