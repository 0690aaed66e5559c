//! The rules of bans. [`Ban::judge`] applies them on a host, on its fast path and in a cluster. It stores nothing.
//!
//! A *hold* is kept as a ban whose number is 0. It refuses a key until its last [reservation](super::reservation).

use super::verdict::Verdict;
use super::window::Attempt;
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
    /// The key's last ban, after the attempt.
    pub ban: Ban,
    pub is_new_ban: bool,
}

/// The attempt passes only once the ban is over and the limit has room for it.
#[inline(always)]
fn refusal_while_banned(limit: i64, rest: Millis, wait_for_room: Millis) -> Verdict {
    Verdict::refuse(limit, 0, rest.max(wait_for_room))
}

impl Ban {
    /// Refuses the key until the time that it has reserved.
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

    /// Whether the key's last reservation is still to come.
    pub fn is_holding(self, now: UnixMillis) -> bool {
        self.next_turn(now) > now
    }

    /// The first time at which the key can be counted: that of its last reservation, if that is still to come.
    pub fn next_turn(self, now: UnixMillis) -> UnixMillis {
        match self.rest(now) {
            Some(rest) if self.is_hold() => now + rest,
            _ => now,
        }
    }

    /// How long it still lasts, which is its whole length at most. None if it is over.
    #[inline(always)]
    fn rest(self, now: UnixMillis) -> Option<Millis> {
        let from = now.max(self.began_at);
        (from < self.ends_at).then(|| self.ends_at.since(from))
    }

    /// From this time on, the key's next ban is a first one.
    pub fn forgotten_at(self, lengths: &[i64]) -> UnixMillis {
        let longest = lengths.iter().copied().max().unwrap_or(0);
        self.ends_at + Seconds(longest).millis()
    }

    /// If the clock has stepped back past its start, it is served once more from now, and no longer.
    #[inline(always)]
    fn as_of(self, now: UnixMillis) -> Self {
        let step_back = self.began_at.since(now).max(Millis::ZERO);
        Self {
            began_at: self.began_at - step_back,
            ends_at: self.ends_at - step_back,
            ..self
        }
    }

    /// Decides an attempt of a key whose last ban is this. A limit with no `lengths` bans nobody, and goes by no
    /// earlier ban. `by_the_window` decides an attempt at a given time as if there were no bans, and counts it if it passes.
    ///
    /// A degraded refusal may be for what other keys have used. So it starts a ban only if the key's earlier `refusals`
    /// alone reach the limit.
    #[inline(always)]
    pub fn judge<E>(
        self,
        lengths: &[i64],
        attempt: Attempt,
        refusals: u64,
        now: UnixMillis,
        by_the_window: impl FnOnce(Attempt, UnixMillis) -> Result<Verdict, E>,
    ) -> Result<Outcome, E> {
        let has_bans = !lengths.is_empty();
        let verdict = match self.rest(now) {
            Some(rest) if self.is_hold() => {
                let wait_after_the_hold = by_the_window(attempt.as_peek(), now + rest)?.wait;
                Verdict::refuse(attempt.limit, 0, rest + wait_after_the_hold)
            }
            Some(rest) if has_bans => {
                let wait_for_room = by_the_window(attempt.as_peek(), now)?.wait;
                refusal_while_banned(attempt.limit, rest, wait_for_room)
            }
            _ => {
                let verdict = by_the_window(attempt, now)?;
                let is_to_blame = !verdict.degraded || refusals >= attempt.limit as u64;
                if has_bans && !verdict.allowed && is_to_blame {
                    return Ok(self.as_of(now).start_next(lengths, verdict, now));
                }
                verdict
            }
        };
        Ok(Outcome {
            verdict,
            ban: self.as_of(now),
            is_new_ban: false,
        })
    }

    /// Starts the key's next ban, for `refusal`.
    fn start_next(self, lengths: &[i64], refusal: Verdict, now: UnixMillis) -> Outcome {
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
