//! The rules of bans. They are pure, and the same on a host and in a cluster.
//!
//! A *hold* is kept as a ban whose number is 0. It refuses a key until its last [reservation](super::reservation).

use super::verdict::Verdict;
use super::window::Attempt;
use crate::error::Result;
use crate::time::{Millis, Seconds, UnixMillis};
use serde::{Deserialize, Serialize};

pub const MAX_BANS: usize = 16;

/// A key's last ban. The default is that of a key that has had none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ban {
    pub began_at: UnixMillis,
    pub ends_at: UnixMillis,
    /// How many it has had in a row, this one included.
    pub number: u64,
}

#[derive(Debug, Clone, Copy)]
pub struct Outcome {
    pub verdict: Verdict,
    /// After the attempt.
    pub ban: Ban,
    pub is_new_ban: bool,
}

/// The attempt passes only once the ban is over and the limit has room for it.
#[inline(always)]
pub fn refusal_while_banned(limit: i64, rest: Millis, wait_for_room: Millis) -> Verdict {
    Verdict::refuse(limit, 0, rest.max(wait_for_room))
}

impl Ban {
    pub fn hold(now: UnixMillis, until: UnixMillis) -> Self {
        Self {
            began_at: now,
            ends_at: until,
            number: 0,
        }
    }

    #[inline]
    fn is_hold(self) -> bool {
        self.number == 0
    }

    /// The time at which the key's use is reckoned: that of its last reservation, if that is still to come.
    #[inline]
    pub fn next_turn(self, now: UnixMillis) -> UnixMillis {
        if !self.is_hold() {
            return now;
        }
        self.as_of(now).ends_at.max(now)
    }

    /// How long it still lasts. None if it is over.
    #[inline(always)]
    pub fn rest(self, now: UnixMillis) -> Option<Millis> {
        (now < self.ends_at).then(|| self.ends_at.since(now))
    }

    /// From then on, the key's next ban is a first one.
    pub fn forgotten_at(self, lengths: &[i64]) -> UnixMillis {
        let longest = lengths.iter().copied().max().unwrap_or(0);
        self.ends_at + Seconds(longest).millis()
    }

    /// If the clock has stepped back past its start, it is served once more from now, and no longer.
    fn as_of(self, now: UnixMillis) -> Self {
        let step_back = self.began_at.since(now).max(Millis::ZERO);
        Self {
            began_at: self.began_at - step_back,
            ends_at: self.ends_at - step_back,
            ..self
        }
    }

    /// Decides an attempt of a key whose last ban is this. `by_its_use` decides one as if there were no bans, at
    /// the key's [next turn](Self::next_turn).
    /// A limit with no `lengths` bans nobody, and goes by no earlier ban.
    ///
    /// A degraded refusal may be for what others have used. It bans only a key whose earlier `refusals` alone reach
    /// the limit.
    #[inline]
    pub fn judge(
        self,
        lengths: &[i64],
        attempt: Attempt,
        refusals: u64,
        now: UnixMillis,
        by_its_use: impl FnOnce(Attempt) -> Result<Verdict>,
    ) -> Result<Outcome> {
        let ban = self.as_of(now);
        let is_an_offence = |verdict: Verdict| {
            !verdict.allowed && (!verdict.degraded || refusals >= attempt.limit as u64)
        };
        let peek = Attempt {
            is_peek: true,
            ..attempt
        };
        let verdict = match ban.rest(now) {
            Some(rest) if ban.is_hold() => {
                Verdict::refuse(attempt.limit, 0, rest + by_its_use(peek)?.wait)
            }
            Some(rest) if !lengths.is_empty() => {
                refusal_while_banned(attempt.limit, rest, by_its_use(peek)?.wait)
            }
            _ => match by_its_use(attempt)? {
                refusal if is_an_offence(refusal) && !lengths.is_empty() => {
                    return Ok(ban.followed(lengths, refusal, now));
                }
                verdict => verdict,
            },
        };
        Ok(Outcome {
            verdict,
            ban,
            is_new_ban: false,
        })
    }

    fn followed(self, lengths: &[i64], refusal: Verdict, now: UnixMillis) -> Outcome {
        let earlier = if now < self.forgotten_at(lengths) {
            self.number
        } else {
            0
        };
        let length = Seconds(lengths[(earlier as usize).min(lengths.len() - 1)]).millis();
        Outcome {
            verdict: Verdict {
                degraded: refusal.degraded,
                ..refusal_while_banned(refusal.limit, length, refusal.wait)
            },
            ban: Self {
                began_at: now,
                ends_at: now + length,
                number: earlier.saturating_add(1),
            },
            is_new_ban: true,
        }
    }
}
