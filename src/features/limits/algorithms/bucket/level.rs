//! A bucket's record. It holds the tokens that are missing from a full bucket, and since when.

use crate::store::{Field, Fields, FitsWord, HasFields, Record, Step};
use crate::time::UnixMillis;

const MISSING: Field<f64> = Field::at(0);
/// A record of release 0.1.0 ends after this field, and the others read as 0.
const SINCE: Field<Since> = Field::at(1);
/// The last attempt's burst, kept only to be shown.
pub const BURST: Field<i64> = Field::at(2);
/// The last attempt's rate, kept only to be shown.
pub const PER_SECOND: Field<f64> = Field::at(3);
/// Holds in place of `MISSING` while `SINCE` says that the level is changing.
const NEXT_MISSING: Field<f64> = Field::at(4);
pub const WORDS: usize = 5;

/// How many tokens were missing, and when.
#[derive(Clone, Copy, PartialEq)]
pub struct Level {
    pub missing: f64,
    pub since: UnixMillis,
}

impl Level {
    #[inline(always)]
    pub fn of(record: &impl HasFields) -> Self {
        let since = record.get(SINCE);
        let missing = if since.is_changing {
            NEXT_MISSING
        } else {
            MISSING
        };
        Self {
            missing: record.get(missing),
            since: since.time,
        }
    }

    /// Both fields change with the second write, so a power cut never pairs one with the other's past.
    pub fn write(self, step: &mut Step, record: Record) {
        step.set(record, NEXT_MISSING, self.missing);
        step.set(record, SINCE, Since::changing(self.since));
        step.set(record, MISSING, self.missing);
        step.set(record, SINCE, Since::unchanging(self.since));
    }

    /// The value of a new record.
    pub fn to_fields(self) -> Fields<WORDS> {
        Fields::ZEROES
            .with(MISSING, self.missing)
            .with(SINCE, Since::unchanging(self.since))
    }
}

/// The time of a level, and whether the level is being written.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Since {
    time: UnixMillis,
    is_changing: bool,
}

impl Since {
    const CHANGING_BIT: u64 = 1 << 62;

    #[inline(always)]
    fn changing(time: UnixMillis) -> Self {
        Self {
            time,
            is_changing: true,
        }
    }

    #[inline(always)]
    fn unchanging(time: UnixMillis) -> Self {
        Self {
            time,
            is_changing: false,
        }
    }
}

impl FitsWord for Since {
    #[inline(always)]
    fn from_word(word: u64) -> Self {
        Self {
            time: UnixMillis::from_word(word & !Self::CHANGING_BIT),
            is_changing: word & Self::CHANGING_BIT != 0,
        }
    }

    #[inline(always)]
    fn to_word(self) -> u64 {
        if self.is_changing {
            self.time.to_word() | Self::CHANGING_BIT
        } else {
            self.time.to_word()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::RecordCopy;

    #[test]
    fn a_level_that_was_cut_off_while_changing_reads_as_the_new_one() {
        let missing_with = |since: Since| {
            let value = vec![1f64.to_bits(), since.to_word(), 0, 0, 2f64.to_bits()];
            let level = Level::of(&RecordCopy::new(Vec::new(), 0, value));
            assert_eq!(level.since, UnixMillis(77));
            level.missing
        };
        assert_eq!(missing_with(Since::unchanging(UnixMillis(77))), 1.0);
        assert_eq!(missing_with(Since::changing(UnixMillis(77))), 2.0);
        assert_eq!(Since::changing(UnixMillis(77)).to_word(), (1 << 62) + 77);
    }
}
