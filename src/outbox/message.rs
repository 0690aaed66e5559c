//! A mail as it is queued.

use crate::error::{Result, require};
use crate::settings::Settings;
use crate::site::Site;
use lettre::message::Mailbox;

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
        Self::written_at(site.now().0, &site.settings, to, subject, body)
    }

    pub fn written_at(
        time: i64,
        settings: &Settings,
        to: &[Mailbox],
        subject: &[u8],
        body: &[u8],
    ) -> Self {
        let subject = String::from_utf8_lossy(subject);
        let lines = subject.split(|c: char| c.is_control() || c == '\u{2028}' || c == '\u{2029}');
        Self {
            id: crate::sys::random() >> 1,
            time,
            domain: settings.mail_from.email.domain().into(),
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

    /// The recipients whose bits are set, with their positions.
    pub fn recipients(&self, bits: u32) -> Vec<(usize, &str)> {
        let all = self.to.iter().map(String::as_str).enumerate();
        all.take(u32::BITS as usize)
            .filter(|(position, _)| bits >> position & 1 == 1)
            .collect()
    }

    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).unwrap_or_default()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}
