//! A message as it is queued.

use super::recipients::Recipients;
use crate::data;
use crate::data::Data;
use crate::error::{Result, require};
use crate::settings::{Recipient, Settings};
use crate::site::Site;
use crate::sys;
use crate::time::UnixTime;
use serde::{Deserialize, Serialize};
use std::time::SystemTime;

pub const MAX_BODY_BYTES: usize = 128 << 10;
const MAX_SUBJECT_BYTES: usize = 2000;
/// Room for the most addresses and webhooks that a message can have.
const MAX_TO_BYTES: usize = 8 << 10;
/// A key is hashed whole, which takes time.
const MAX_KEY_BYTES: usize = 1 << 20;
const MAX_KEY_BYTES_SHOWN: usize = 255;
/// Around the count of messages that were held back.
const COUNT_OPENS: &str = " (+";
const COUNT_CLOSES: &str = " more)";

/// Stored with postcard, so the order and types of the fields are part of the file format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Message {
    /// Names the message in the outbox and makes its Message-ID. Below 2^63.
    pub id: u64,
    pub time: UnixTime,
    /// Of the Message-ID.
    pub domain: String,
    /// Addresses, and webhooks as `@name`.
    pub to: Vec<String>,
    pub subject: String,
    #[serde(with = "serde_bytes")]
    pub body: Vec<u8>,
    /// It is stored after the rest, and a stored mail may lack it.
    #[serde(skip)]
    pub origin: Origin,
}

/// What a webhook needs to know of a message beyond what a mail does. Its fields too are part of the file format.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Origin {
    /// What the message is throttled under.
    pub key: String,
    /// In microseconds since 1970. It keeps the messages of one second in order.
    pub written_at: u64,
}

impl Message {
    /// Looks at lengths alone, so that it can come before anything reads or copies an argument.
    pub fn check(key: &[u8], to: &[u8], subject: &[u8], body: &[u8]) -> Result<()> {
        require(
            key.len() <= MAX_KEY_BYTES,
            "$key must be at most 1,048,576 bytes",
        )?;
        require(to.len() <= MAX_TO_BYTES, "$to must be at most 8,192 bytes")?;
        require(
            subject.len() <= MAX_SUBJECT_BYTES,
            "$subject must be at most 2,000 bytes",
        )?;
        require(
            body.len() <= MAX_BODY_BYTES,
            "$body must be at most 131,072 bytes",
        )
    }

    pub fn new(site: &Site, to: &[Recipient], subject: &[u8], body: &[u8]) -> Self {
        Self::written_at(site.now(), &site.settings, to, subject, body)
    }

    pub fn written_at(
        time: UnixTime,
        settings: &Settings,
        to: &[Recipient],
        subject: &[u8],
        body: &[u8],
    ) -> Self {
        Self {
            id: new_id(),
            time,
            domain: settings.mail_from.email.domain().into(),
            to: to.iter().map(Recipient::to_string).collect(),
            subject: on_one_line(&String::from_utf8_lossy(subject)),
            body: body.into(),
            origin: Origin {
                key: String::new(),
                written_at: SystemTime::UNIX_EPOCH
                    .elapsed()
                    .unwrap_or_default()
                    .as_micros() as u64,
            },
        }
    }

    /// The same text as a message of its own, written now.
    pub fn renewed(self, site: &Site) -> Self {
        Self {
            id: new_id(),
            time: site.now(),
            ..self
        }
    }

    /// A long key is cut.
    pub fn under_key(mut self, key: &[u8]) -> Self {
        self.origin.key = String::from_utf8_lossy(key).into();
        let end = self.origin.key.floor_char_boundary(MAX_KEY_BYTES_SHOWN);
        self.origin.key.truncate(end);
        self
    }

    /// This message, telling of others that were held back. Some readers see only the subject.
    pub fn with_suppressed(&self, count: u64) -> Self {
        let subject = if count == 0 {
            self.subject.clone()
        } else {
            format!("{}{COUNT_OPENS}{count}{COUNT_CLOSES}", self.subject)
        };
        Self {
            subject,
            ..self.clone()
        }
    }

    /// The subject in two parts, of which the second is what [`Self::with_suppressed`] has added, if anything.
    pub(super) fn subject_and_count(&self) -> (&str, &str) {
        let is_count = |&start: &usize| {
            let number = self.subject[start + COUNT_OPENS.len()..].strip_suffix(COUNT_CLOSES);
            number.is_some_and(|number| number.parse::<u64>().is_ok())
        };
        let start = self.subject.rfind(COUNT_OPENS).filter(is_count);
        self.subject.split_at(start.unwrap_or(self.subject.len()))
    }

    /// As `Tally\Testing::sent()` lists it.
    pub fn for_a_test(&self) -> Data {
        data! { "to" => self.to.join(", "), "subject" => &*self.subject, "body" => &self.body[..] }
    }

    /// The addresses of some of its recipients, each with its position.
    pub fn recipients(&self, wanted: Recipients) -> Vec<(usize, &str)> {
        let all = self.to.iter().map(String::as_str).enumerate();
        all.filter(|&(position, _)| wanted.contains(position))
            .collect()
    }

    pub fn encode_whole(&self) -> Vec<u8> {
        postcard::to_stdvec(&(self, &self.origin)).unwrap_or_default()
    }

    /// None for bytes that this release cannot read as a message.
    pub fn decode_whole(bytes: &[u8]) -> Option<Self> {
        let (message, rest) = postcard::take_from_bytes(bytes).ok()?;
        let origin = match rest {
            [] => Origin::default(),
            _ => postcard::from_bytes(rest).ok()?,
        };
        Some(Self { origin, ..message })
    }
}

/// An id as people and receivers see it.
pub fn shown_id(id: u64) -> String {
    format!("{id:016x}")
}

fn new_id() -> u64 {
    sys::random() >> 1
}

/// A line break in a subject would let its author add headers.
fn on_one_line(text: &str) -> String {
    const LINE_SEPARATOR: char = '\u{2028}';
    const PARAGRAPH_SEPARATOR: char = '\u{2029}';
    let breaks_a_line = |c: char| c.is_control() || c == LINE_SEPARATOR || c == PARAGRAPH_SEPARATOR;
    let mut lines: Vec<&str> = text.split(breaks_a_line).map(str::trim).collect();
    lines.retain(|line| !line.is_empty());
    lines.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_is_put_on_one_line() {
        assert_eq!(on_one_line(" a \r\n\tb\u{2028}c\u{2029}\0"), "a b c");
    }

    #[test]
    fn the_bytes_are_those_that_were_released() {
        let message = Message {
            id: 1,
            time: UnixTime(2),
            domain: "d".into(),
            to: vec!["t".into()],
            subject: "s".into(),
            body: b"b".into(),
            origin: Origin {
                key: "k".into(),
                written_at: 3,
            },
        };
        let without_origin = b"\x01\x04\x01d\x01\x01t\x01s\x01b";
        let whole = [without_origin, &b"\x01k\x03"[..]].concat();
        assert_eq!(message.encode_whole(), whole);
        assert_eq!(Message::decode_whole(without_origin).unwrap().body, b"b");
    }
}
