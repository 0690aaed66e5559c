//! An admission, and how the list of them is written in the row of a notification or of a limit without a name.

use super::swap::VERSION_BYTES;
use crate::time::UnixMillis;
use serde::{Deserialize, Serialize};

/// An attempt that a limit allowed. Admissions sort by time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Admission {
    pub time: UnixMillis,
    pub cost: i64,
}

/// Each admission is a little-endian word, with the cost in this many low bits and the time above them.
const COST_BITS: u32 = u16::BITS;
/// The year 2248, in Unix milliseconds.
const FAR_FUTURE: i64 = 1 << 43;

pub fn encode(admissions: &[Admission]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(8 * admissions.len());
    for admission in admissions {
        let word = admission.time.0 << COST_BITS | admission.cost.min(u16::MAX.into());
        bytes.extend_from_slice(&word.to_le_bytes());
    }
    bytes
}

/// Bytes that do not make a whole word are ignored.
pub fn decode(bytes: &[u8]) -> Vec<Admission> {
    let (words, _) = bytes.as_chunks();
    let mut admissions = Vec::with_capacity(words.len());
    for &word in words {
        let word = i64::from_le_bytes(word);
        admissions.push(Admission {
            time: UnixMillis(word >> COST_BITS),
            cost: i64::from(word as u16),
        });
    }
    admissions
}

/// Whether [`encode`] may have written these bytes.
pub fn is_valid(bytes: &[u8]) -> bool {
    let is_plausible = |admission: &Admission| (0..FAR_FUTURE).contains(&admission.time.0);
    [0, VERSION_BYTES].contains(&(bytes.len() % 8)) && decode(bytes).iter().all(is_plausible)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_are_those_that_other_hosts_read() {
        let admissions = [Admission {
            time: UnixMillis(0x0102_0304_0506),
            cost: 0x0708,
        }];
        assert_eq!(encode(&admissions), [8, 7, 6, 5, 4, 3, 2, 1]);
        assert_eq!(decode(&[8, 7, 6, 5, 4, 3, 2, 1, 99]), admissions);
    }
}
