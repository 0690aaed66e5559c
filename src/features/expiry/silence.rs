//! Gives up on a host that keeps timing out, so that its thousand pages do not cost a thousand waits.

use crate::store::{halves, pair};

const MOST_TIME_OUTS: u32 = 3;

/// The host that last timed out, and how often in a row. It fits one word, to be kept between slices.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Silence {
    host: u32,
    time_outs: u32,
}

fn fingerprint(host: &str) -> u32 {
    rapidhash::v3::rapidhash_v3(host.as_bytes()) as u32
}

impl Silence {
    pub fn from_word(word: i64) -> Self {
        let (host, time_outs) = halves(word as u64);
        Self { host, time_outs }
    }

    pub fn word(self) -> i64 {
        pair(self.host, self.time_outs) as i64
    }

    fn time_outs_of(self, host: &str) -> u32 {
        if self.host == fingerprint(host) {
            self.time_outs
        } else {
            0
        }
    }

    pub fn permit(self, host: &str) -> Result<(), String> {
        if self.time_outs_of(host) >= MOST_TIME_OUTS {
            return Err(format!(
                "{host} did not answer in time for {MOST_TIME_OUTS} other pages"
            ));
        }
        Ok(())
    }

    pub fn after_time_out(self, host: &str) -> Self {
        Self {
            host: fingerprint(host),
            time_outs: self.time_outs_of(host) + 1,
        }
    }

    pub fn after_answer(self, host: &str) -> Self {
        if self.time_outs_of(host) > 0 {
            Self::default()
        } else {
            self
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_three_time_outs_in_a_row_shut_a_host_out_and_no_other() {
        let twice = Silence::default()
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
        let thrice = Silence::from_word(twice.after_time_out("a").word());
        assert!(thrice.permit("a").is_err() && thrice.permit("b").is_ok());
    }
}
