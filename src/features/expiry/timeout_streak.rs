//! Gives up on a web server that keeps timing out, so that its thousand pages do not cost a thousand waits.

use crate::store::{FitsWord, halves, pair};
use rapidhash::v3::rapidhash_v3;

const MAX_TIME_OUTS: u32 = 3;

/// The server that last timed out, and how often in a row. It fits in a slot, and so lasts from one housekeeping run to
/// the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeoutStreak {
    origin_hash: u32,
    time_outs: u32,
}

/// An origin is the scheme, host and port of an address.
fn hash_of(origin: &str) -> u32 {
    rapidhash_v3(origin.as_bytes()) as u32
}

impl TimeoutStreak {
    pub const NONE: Self = Self {
        origin_hash: 0,
        time_outs: 0,
    };

    fn time_outs_of(self, origin: &str) -> u32 {
        if self.origin_hash == hash_of(origin) {
            self.time_outs
        } else {
            0
        }
    }

    /// Fails, with the reason, if the server is not to be asked again.
    pub fn permit(self, origin: &str) -> Result<(), String> {
        if self.time_outs_of(origin) >= MAX_TIME_OUTS {
            return Err(format!(
                "{origin} did not answer in time for {MAX_TIME_OUTS} other pages"
            ));
        }
        Ok(())
    }

    pub fn after_time_out(self, origin: &str) -> Self {
        Self {
            origin_hash: hash_of(origin),
            time_outs: self.time_outs_of(origin) + 1,
        }
    }

    pub fn after_answer(self, origin: &str) -> Self {
        if self.time_outs_of(origin) > 0 {
            Self::NONE
        } else {
            self
        }
    }
}

impl FitsWord for TimeoutStreak {
    fn from_word(word: u64) -> Self {
        let (origin_hash, time_outs) = halves(word);
        Self {
            origin_hash,
            time_outs,
        }
    }

    fn to_word(self) -> u64 {
        pair(self.origin_hash, self.time_outs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_three_time_outs_in_a_row_shut_a_host_out_and_no_other() {
        let twice = TimeoutStreak::NONE
            .after_time_out("a")
            .after_answer("b")
            .after_time_out("a");
        assert!(
            twice
                .after_answer("a")
                .after_time_out("a")
                .permit("a")
                .is_ok()
        );
        let thrice = TimeoutStreak::from_word(twice.after_time_out("a").to_word());
        assert!(thrice.permit("a").is_err() && thrice.permit("b").is_ok());
    }
}
