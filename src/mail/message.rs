//! A mail as it is queued, and as it goes on the wire.

use crate::error::{Error, Result, require};
use crate::site::Site;
use lettre::message::header::{ContentTransferEncoding, ContentType};
use lettre::message::{Body, Mailbox};
use std::time::{Duration, UNIX_EPOCH};

pub const MOST_BODY_BYTES: usize = 128 << 10;
const MOST_SUBJECT_BYTES: usize = 2000;

/// Stored with postcard, so the order and types of the fields are part of the file format.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Mail {
    /// Names the mail in the outbox and makes its Message-ID. Below 2^63.
    pub id: u64,
    pub time: i64,
    /// Of the Message-ID.
    pub domain: String,
    pub to: Vec<String>,
    pub subject: String,
    pub body: Vec<u8>,
}

impl Mail {
    pub fn check(subject: &[u8], body: &[u8]) -> Result<()> {
        require(
            subject.len() <= MOST_SUBJECT_BYTES,
            "$subject must be at most 2,000 bytes",
        )?;
        require(
            body.len() <= MOST_BODY_BYTES,
            "$body must be at most 131,072 bytes",
        )
    }

    pub fn new(site: &Site, to: &[Mailbox], subject: &[u8], body: &[u8]) -> Self {
        let subject = String::from_utf8_lossy(subject);
        let lines = subject.split(|c: char| c.is_control() || c == '\u{2028}' || c == '\u{2029}');
        Self {
            id: crate::sys::random() >> 1,
            time: site.now(),
            domain: site.settings.mail_from.email.domain().into(),
            to: to.iter().map(Mailbox::to_string).collect(),
            subject: lines
                .map(str::trim)
                .filter(|line| !line.is_empty())
                .collect::<Vec<_>>()
                .join(" "),
            body: body.into(),
        }
    }

    /// This mail, telling of others that were held back. Some readers see only the subject.
    pub fn with_suppressed(&self, count: u64) -> Self {
        let subject = if count == 0 {
            self.subject.clone()
        } else {
            format!("{} (+{count} more)", self.subject)
        };
        Self {
            subject,
            ..self.clone()
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).unwrap_or_default()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }

    /// The sender is the one now set, so that mending a sender that the server refuses frees the mail.
    pub(super) fn formatted(&self, from: Mailbox) -> Result<Vec<u8>> {
        let mut message = lettre::Message::builder()
            .message_id(Some(format!(
                "<{:016x}.{}@{}>",
                self.id, self.time, self.domain
            )))
            .date(UNIX_EPOCH + Duration::from_secs(self.time.clamp(0, u32::MAX.into()) as u64))
            .reply_to(from.clone())
            .from(from)
            .subject(&self.subject)
            .header(lettre::message::header::MIME_VERSION_1_0)
            .header(ContentType::TEXT_PLAIN);
        for recipient in &self.to {
            message = message.to(mailbox(recipient)?);
        }
        let is_text = |text: &String| {
            !text
                .replace("\r\n", "")
                .contains(|c: char| c.is_control() && c != '\n' && c != '\t')
        };
        let body = match String::from_utf8(self.body.clone()).ok().filter(is_text) {
            Some(text) => Body::new(text),
            None => Body::new_with_encoding(self.body.clone(), ContentTransferEncoding::Base64)
                .unwrap_or_else(Body::new),
        };
        Ok(message
            .body(body)
            .map_err(|cause| Error::Mail(cause.to_string()))?
            .formatted())
    }
}

pub(super) fn mailbox(text: &str) -> Result<Mailbox> {
    text.parse().map_err(|_| {
        Error::Mail(format!(
            "{} is no mail address",
            crate::error::quoted(text.as_bytes())
        ))
    })
}
