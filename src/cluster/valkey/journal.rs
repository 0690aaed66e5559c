//! A shared value as Valkey holds it: the operations on it, in the order in which the server got them.
//!
//! A host appends its operation, gets the journal back, and works out its answer by applying each in turn. That takes
//! one round trip, however many hosts race. Now and then it swaps the journal's start for the value that this gives.

use crate::cluster::value::Operation;
use crate::error::{Error, Result};
use crate::time::UnixMillis;
use serde::{Deserialize, Serialize};

/// A field begins with a mark and its expiry, which are the script's.
const HEADER_BYTES: usize = 22;
/// The server puts its time before each entry, as seconds and microseconds that each end in this.
const END_OF_A_NUMBER: u8 = b' ';

#[derive(Serialize, Deserialize)]
pub enum Entry<'a> {
    /// What the operations that it has replaced came to.
    Value(#[serde(with = "serde_bytes")] &'a [u8]),
    /// It ends in a random number, by which a swap knows it again.
    Operation(#[serde(with = "serde_bytes")] &'a [u8], u64),
}

impl Entry<'_> {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).unwrap_or_default()
    }
}

/// What a journal comes to.
pub struct Replay<'a, O: Operation> {
    /// The value that the journal begins with.
    start: &'a [u8],
    /// The last operation, and the state after it.
    last: Option<(O, O::State)>,
    /// When nothing that the operations have changed matters any more.
    pub expires_at: UnixMillis,
    pub operations: usize,
    /// That of the last operation.
    pub answer: Option<O::Answer>,
}

impl<O: Operation> Replay<'_, O> {
    pub fn value(&self) -> Vec<u8> {
        match &self.last {
            Some((operation, state)) => operation.encode(state),
            None => self.start.into(),
        }
    }
}

/// `field` is empty if there is none.
pub fn replay<O: Operation>(field: &[u8]) -> Result<Replay<'_, O>> {
    let mut replay = Replay::<O> {
        start: &[],
        last: None,
        expires_at: UnixMillis(0),
        operations: 0,
        answer: None,
    };
    let mut journal = field.get(HEADER_BYTES..).unwrap_or_default();
    while !journal.is_empty() {
        let (time, entry, rest) = first_entry(journal).ok_or_else(unreadable)?;
        journal = rest;
        let operation = match entry {
            Entry::Value(value) => {
                replay.start = value;
                continue;
            }
            Entry::Operation(operation, _) => operation,
        };
        replay.operations += 1;
        let operation: O = postcard::from_bytes(operation).map_err(|_| unreadable())?;
        let mut state = match replay.last.take() {
            Some((_, state)) => state,
            None => operation.decode(replay.start).map_err(|_| unreadable())?,
        };
        let applied = operation.apply(&mut state, time);
        replay.last = Some((operation, state));
        replay.expires_at = replay.expires_at.max(applied.expires_at);
        replay.answer = Some(applied.answer);
    }
    Ok(replay)
}

fn first_entry(journal: &[u8]) -> Option<(UnixMillis, Entry<'_>, &[u8])> {
    let mut parts = journal.splitn(3, |&byte| byte == END_OF_A_NUMBER);
    let mut number = || str::from_utf8(parts.next()?).ok()?.parse::<u32>().ok();
    let (seconds, micros) = (i64::from(number()?), i64::from(number()?));
    let (entry, rest) = postcard::take_from_bytes(parts.next()?).ok()?;
    Some((UnixMillis(seconds * 1000 + micros / 1000), entry, rest))
}

pub fn unreadable() -> Error {
    let message = "Valkey holds a limit that this release of Tally did not write, so each host decides that key alone";
    Error::Loss(message.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Applied;
    use crate::time::Seconds;

    /// Adds its letter to a text, and answers with the length.
    #[derive(Serialize, Deserialize)]
    struct Add(u8);

    impl Operation for Add {
        type State = Vec<u8>;
        type Answer = usize;

        fn decode(&self, value: &[u8]) -> Result<Vec<u8>> {
            Ok(value.into())
        }

        fn encode(&self, text: &Vec<u8>) -> Vec<u8> {
            text.clone()
        }

        fn apply(&self, text: &mut Vec<u8>, expires_at: UnixMillis) -> Applied<usize> {
            text.push(self.0);
            let answer = text.len();
            Applied { answer, expires_at }
        }

        fn lasts(&self) -> Option<Seconds> {
            Some(Seconds::ZERO)
        }
    }

    #[test]
    fn operations_follow_the_value_in_order() {
        let entries = [
            Entry::Value(b"ab"),
            Entry::Operation(b"c", 7),
            Entry::Operation(b"d", 8),
        ];
        let mut journal = vec![0; HEADER_BYTES];
        for (millis, entry) in (1..).zip(entries) {
            journal.extend(format!("0 {millis}999 ").bytes());
            journal.extend(entry.encode());
        }
        let replayed = replay::<Add>(&journal).unwrap();
        assert_eq!(replayed.value(), b"abcd");
        assert_eq!(
            (replayed.answer, replayed.expires_at),
            (Some(4), UnixMillis(3))
        );
        assert!(replay::<Add>(&journal[..journal.len() - 1]).is_err());
    }
}
