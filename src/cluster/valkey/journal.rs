//! A shared value as Valkey holds it: the operations on it, in the order in which the server got them.
//!
//! A host appends its operation, gets the journal back, and works out its answer by applying each in turn. That takes
//! one round trip, however many hosts race. Now and then it swaps the journal's start for the value that this gives.

use crate::cluster::value::Operation;
use crate::error::{Error, Result};
use crate::time::UnixMillis;
use serde::{Deserialize, Serialize};

/// The server puts its time before each entry, in this many digits.
const TIME_BYTES: usize = 15;

#[derive(Serialize, Deserialize)]
pub enum Entry<'a> {
    /// What the operations that it has replaced came to.
    Value(#[serde(with = "serde_bytes")] &'a [u8]),
    /// The id is random. An operation whose answer was lost is sent again, and counts once.
    Operation(#[serde(with = "serde_bytes")] &'a [u8], u64),
}

impl Entry<'_> {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).unwrap_or_default()
    }
}

/// What a journal comes to.
pub struct Replay<T> {
    pub value: Vec<u8>,
    /// When nothing that the operations have changed matters any more.
    pub expires_at: UnixMillis,
    pub operations: usize,
    /// That of the operation with the id that was asked for.
    pub answer: Option<T>,
}

pub fn replay<O: Operation>(mut journal: &[u8], id: Option<u64>) -> Result<Replay<O::Answer>> {
    let mut replay = Replay {
        value: Vec::new(),
        expires_at: UnixMillis(0),
        operations: 0,
        answer: None,
    };
    let mut applied = Vec::new();
    while !journal.is_empty() {
        let (time, entry, rest) = first_entry(journal).ok_or_else(unreadable)?;
        journal = rest;
        let (operation, own_id) = match entry {
            Entry::Value(value) => {
                replay.value = value.into();
                continue;
            }
            Entry::Operation(operation, own_id) => (operation, own_id),
        };
        replay.operations += 1;
        if applied.contains(&own_id) {
            continue;
        }
        applied.push(own_id);
        let operation: O = postcard::from_bytes(operation).map_err(|_| unreadable())?;
        let decision = operation.apply(&replay.value, time)?;
        if let Some((value, expires_at)) = decision.change {
            replay.value = value;
            replay.expires_at = replay.expires_at.max(expires_at);
        }
        if id == Some(own_id) {
            replay.answer = Some(decision.answer);
        }
    }
    Ok(replay)
}

fn first_entry(journal: &[u8]) -> Option<(UnixMillis, Entry<'_>, &[u8])> {
    let (digits, rest) = journal.split_at_checked(TIME_BYTES)?;
    let time = str::from_utf8(digits).ok()?.parse().ok()?;
    let (entry, rest) = postcard::take_from_bytes(rest).ok()?;
    Some((UnixMillis(time), entry, rest))
}

pub fn unreadable() -> Error {
    let message = "Valkey holds a limit that this release of Tally did not write, so each host decides that key alone";
    Error::Loss(message.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Decision;
    use crate::time::Seconds;

    /// Adds its letter to a text, and answers with the length.
    #[derive(Serialize, Deserialize)]
    struct Add(u8);

    impl Operation for Add {
        type Answer = usize;

        fn apply(&self, value: &[u8], now: UnixMillis) -> Result<Decision<usize>> {
            Ok(Decision {
                answer: value.len() + 1,
                change: Some(([value, &[self.0]].concat(), now)),
            })
        }

        fn lasts(&self) -> Option<Seconds> {
            Some(Seconds::ZERO)
        }
    }

    #[test]
    fn operations_follow_the_value_in_order_and_one_that_was_sent_twice_counts_once() {
        let entries = [
            Entry::Value(b"ab"),
            Entry::Operation(b"c", 7),
            Entry::Operation(b"d", 8),
            Entry::Operation(b"c", 7),
        ];
        let stamped = |(time, entry): (i64, &Entry)| {
            [format!("{time:015}").into_bytes(), entry.encode()].concat()
        };
        let journal = Vec::from_iter((1..).zip(&entries).flat_map(stamped));
        let replayed = replay::<Add>(&journal, Some(7)).unwrap();
        assert_eq!(replayed.value, b"abcd");
        assert_eq!(
            (replayed.answer, replayed.expires_at),
            (Some(3), UnixMillis(3))
        );
        assert!(replay::<Add>(&journal[..journal.len() - 1], None).is_err());
    }
}
