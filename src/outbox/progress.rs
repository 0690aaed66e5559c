//! How far a queued message has come. It is a small record of its own, so that the outbox is gone through without
//! reading any message.

use super::message::Message;
use super::recipients::Recipients;
use crate::store::{Field, Fields, FitsWord, HasFields, Record, Step, halves, pair};
use crate::time::UnixTime;

// A record that ends after the third field is completed from its message.
const NEXT_TRY: Field<UnixTime> = Field::at(0);
const ATTEMPTS: Field<u64> = Field::at(1);
const ANSWERED: Field<Answered> = Field::at(2);
const ADDRESSED: Field<Addressed> = Field::at(3);
const QUEUED_AT: Field<UnixTime> = Field::at(4);
const WORDS: usize = 5;

#[derive(Clone, Copy)]
struct Answered {
    sent: Recipients,
    refused: Recipients,
}

impl FitsWord for Answered {
    fn from_word(word: u64) -> Self {
        let (sent, refused) = halves(word);
        Self {
            sent: Recipients(sent),
            refused: Recipients(refused),
        }
    }

    fn to_word(self) -> u64 {
        pair(self.sent.0, self.refused.0)
    }
}

#[derive(Clone, Copy)]
struct Addressed {
    recipients: Recipients,
    is_blocked: bool,
}

impl FitsWord for Addressed {
    fn from_word(word: u64) -> Self {
        let (recipients, blocked) = halves(word);
        Self {
            recipients: Recipients(recipients),
            is_blocked: blocked != 0,
        }
    }

    fn to_word(self) -> u64 {
        pair(self.recipients.0, self.is_blocked.into())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress {
    pub next_try: UnixTime,
    pub attempts: u64,
    /// All of them. Empty until it has been read from the message.
    pub recipients: Recipients,
    pub sent: Recipients,
    /// Those who have refused it for good.
    pub refused: Recipients,
    /// The last attempt met a refusal that may be the site's fault.
    pub is_blocked: bool,
    pub queued_at: UnixTime,
}

impl Progress {
    /// Adds what the message itself says.
    pub fn of(self, message: &Message) -> Self {
        Self {
            recipients: Recipients::first(message.to.len()),
            queued_at: message.time,
            ..self
        }
    }

    /// Makes it due now, for those who refused it too.
    pub(super) fn start_again(&mut self) {
        self.next_try = UnixTime::EPOCH;
        self.attempts = 0;
        self.refused = Recipients::NONE;
        self.is_blocked = false;
    }

    pub fn waiting(self) -> Recipients {
        self.recipients.without(self.sent).without(self.refused)
    }

    pub fn is_waiting(self) -> bool {
        !self.waiting().is_empty()
    }

    /// Whether nothing is left to send or to show.
    pub fn is_done(self) -> bool {
        self.recipients.without(self.sent).is_empty()
    }

    pub(super) fn read(record: Record) -> Self {
        let answered = record.get(ANSWERED);
        let addressed = record.get(ADDRESSED);
        Self {
            next_try: record.get(NEXT_TRY),
            attempts: record.get(ATTEMPTS),
            recipients: addressed.recipients,
            sent: answered.sent,
            refused: answered.refused,
            is_blocked: addressed.is_blocked,
            queued_at: record.get(QUEUED_AT),
        }
    }

    pub(super) fn value(self) -> Fields<WORDS> {
        Fields::ZEROES
            .with(NEXT_TRY, self.next_try)
            .with(ATTEMPTS, self.attempts)
            .with(ANSWERED, self.answered())
            .with(ADDRESSED, self.addressed())
            .with(QUEUED_AT, self.queued_at)
    }

    /// Unlike writing the whole value at once, this leaves a record that a power cut does not drop.
    pub(super) fn write_field_by_field(self, step: &mut Step, record: Record) {
        step.set(record, NEXT_TRY, self.next_try);
        step.set(record, ATTEMPTS, self.attempts);
        step.set(record, ANSWERED, self.answered());
        step.set(record, ADDRESSED, self.addressed());
        step.set(record, QUEUED_AT, self.queued_at);
    }

    fn answered(self) -> Answered {
        Answered {
            sent: self.sent,
            refused: self.refused,
        }
    }

    fn addressed(self) -> Addressed {
        Addressed {
            recipients: self.recipients,
            is_blocked: self.is_blocked,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_are_those_of_format_1() {
        let progress = Progress {
            next_try: UnixTime(11),
            attempts: 12,
            recipients: Recipients(7),
            sent: Recipients(1),
            refused: Recipients(2),
            is_blocked: true,
            queued_at: UnixTime(13),
        };
        assert_eq!(
            *progress.value(),
            [11, 12, 0x2_0000_0001, 0x1_0000_0007, 13]
        );
        assert_eq!(progress.waiting(), Recipients(4));
    }
}
