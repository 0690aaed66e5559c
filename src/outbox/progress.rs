//! How far a queued mail has come. It is a small record of its own, so that the outbox is gone through without reading
//! any mail.

use super::Mail;
use crate::store::HasFields;
use crate::store::{Record, halves, pair};

// The record's words. One that ends after the third is completed from its mail.
const NEXT_TRY: usize = 0;
const ATTEMPTS: usize = 1;
const SENT_AND_REFUSED: usize = 2;
const RECIPIENTS_AND_BLOCKED: usize = 3;
const QUEUED_AT: usize = 4;
const WORDS: usize = 5;

/// Each set of recipients has one bit for each position in the mail's list.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress {
    pub next_try: i64,
    pub attempts: u64,
    /// All of them. 0 until it has been read from the mail.
    pub recipients: u32,
    pub sent: u32,
    pub refused: u32,
    /// The last attempt met a refusal that may be the site's fault.
    pub is_blocked: bool,
    pub queued_at: i64,
}

impl Progress {
    /// Adds what the mail itself says.
    pub fn of(self, mail: &Mail) -> Self {
        let count = mail.to.len().min(u32::BITS as usize);
        Self {
            recipients: ((1u64 << count) - 1) as u32,
            queued_at: mail.time,
            ..self
        }
    }

    pub fn waiting(self) -> u32 {
        self.recipients & !(self.sent | self.refused)
    }

    /// Whether nothing is left to send or to show.
    pub fn is_done(self) -> bool {
        self.recipients & !self.sent == 0
    }

    pub(super) fn read(record: Record) -> Self {
        let (sent, refused) = halves(record.word(SENT_AND_REFUSED));
        let (recipients, blocked) = halves(record.word(RECIPIENTS_AND_BLOCKED));
        Self {
            next_try: record.word(NEXT_TRY) as i64,
            attempts: record.word(ATTEMPTS),
            recipients,
            sent,
            refused,
            is_blocked: blocked != 0,
            queued_at: record.word(QUEUED_AT) as i64,
        }
    }

    pub(super) fn words(self) -> [u64; WORDS] {
        let mut words = [0; WORDS];
        words[NEXT_TRY] = self.next_try as u64;
        words[ATTEMPTS] = self.attempts;
        words[SENT_AND_REFUSED] = pair(self.sent, self.refused);
        words[RECIPIENTS_AND_BLOCKED] = pair(self.recipients, self.is_blocked.into());
        words[QUEUED_AT] = self.queued_at as u64;
        words
    }
}
