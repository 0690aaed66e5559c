//! Changes one shared value: decide on what this host last saw, swap, and decide again if another host was quicker.

use super::BackEnd;
use super::last_seen::{self, Seen};
use super::swap::{Address, GRACE, Reply, Swap, VERSION_BYTES};
use crate::db::WaitBudget;
use crate::error::{Error, Failure, Result};
use crate::site::Site;
use crate::sys::{self, clock::precise_now};
use crate::time::{Millis, Seconds, UnixMillis};
use std::time::Duration;

/// A decision that was made before the back end had told its time stands only if that time is this near.
const CLOCK_TOLERANCE: Millis = Millis(100);
/// One that follows an answer has the right time, and stands however long it takes to arrive.
const NO_CHECK_OF_THE_CLOCK: Millis = Seconds::days(365).millis();
/// Where a wrong guess costs more than a read, a value that was seen longer ago is read again.
const LIKELY_UNCHANGED_FOR: Millis = Millis(20);
/// After losing this many races, a host's workers take turns at the key, so that each host has one in the race.
const RACES_BEFORE_TURNS: u32 = 2;
/// The worker whose turn it is may have been stopped.
const MAX_WAIT_FOR_A_TURN: Duration = Duration::from_millis(100);

/// What a rule makes of a value.
pub struct Decision<T> {
    pub answer: T,
    /// The new value, and when nothing in it matters any more. None if it stays as it is.
    pub change: Option<(Vec<u8>, UnixMillis)>,
}

impl BackEnd {
    /// `rule` is given the value, which is empty if there is none, and the back end's time. It may be run many times.
    pub fn update<T>(
        self,
        site: &Site,
        budget: WaitBudget,
        address: Address,
        rule: impl Fn(&[u8], UnixMillis) -> Result<Decision<T>>,
    ) -> Result<T> {
        let deadline = site.deadline_after(budget.timeout(self.timeout(site)));
        let mut turn = None;
        let mut races = 0;
        let seen = last_seen::find(site, address);
        let mut is_a_guess = self.is_worth_a_guess(site, seen.as_ref());
        let mut value = match is_a_guess {
            true => seen.and_then(|seen| seen.value),
            false => self.read(site, budget, address)?,
        };
        loop {
            let now = precise_now() + site.store.get(self.clock_offset());
            let (answer, change) = match rule(value.as_deref().unwrap_or_default(), now) {
                Ok(Decision {
                    answer,
                    change: Some(change),
                }) => (answer, change),
                _ if is_a_guess => {
                    (value, is_a_guess) = (self.read(site, budget, address)?, false);
                    continue;
                }
                unchanged => {
                    last_seen::keep(site, address, value.as_deref());
                    return Ok(unchanged?.answer);
                }
            };
            let swap = swap_of(value, change, now, is_a_guess);
            value = match self.ask(site, budget, address, Some(&swap))? {
                // The swap's own value is found if its first answer was lost, and it was sent again.
                Reply::Found { value, .. } if value.as_ref() != Some(&swap.value) => value,
                _ => {
                    last_seen::keep(site, address, Some(&swap.value));
                    return Ok(answer);
                }
            };
            races += u32::from(!is_a_guess);
            is_a_guess = false;
            if deadline.passed() {
                let cause = "a shared limit changed too often for this host to get its turn";
                return Err(Error::database(Failure::Conflict, cause));
            }
            if races >= RACES_BEFORE_TURNS && turn.is_none() {
                let wait = deadline.left().min(MAX_WAIT_FOR_A_TURN);
                turn = Some(site.store.hold_named(&address.name, wait));
                value = self.read(site, budget, address)?;
            }
        }
    }

    /// Whether to begin with what was seen, or with no value if nothing was, and not with a read.
    fn is_worth_a_guess(self, site: &Site, seen: Option<&Seen>) -> bool {
        let is_recent = |seen: &Seen| precise_now().since(seen.at) < LIKELY_UNCHANGED_FOR;
        self.answers_a_failed_swap(site) || seen.is_some_and(is_recent)
    }

    fn read(self, site: &Site, budget: WaitBudget, address: Address) -> Result<Option<Vec<u8>>> {
        match self.ask(site, budget, address, None)? {
            Reply::Found { value, .. } => Ok(value),
            Reply::Stored => Err(Error::Internal("a read has stored a value".into())),
        }
    }

    /// The back end read its clock between the question and the answer. The offset moves no more than that proves.
    fn ask(
        self,
        site: &Site,
        budget: WaitBudget,
        address: Address,
        swap: Option<&Swap>,
    ) -> Result<Reply> {
        let asked_at = precise_now();
        let reply = self.exchange(site, budget, address, swap)?;
        if let Reply::Found { now, .. } = reply {
            let offset = site.store.get(self.clock_offset());
            let offset = offset
                .min(now.since(asked_at))
                .max(now.since(precise_now()));
            site.store.set(self.clock_offset(), offset);
        }
        Ok(reply)
    }
}

fn swap_of(
    expected: Option<Vec<u8>>,
    (mut value, expires_at): (Vec<u8>, UnixMillis),
    now: UnixMillis,
    is_a_guess: bool,
) -> Swap {
    value.extend(&sys::random().to_le_bytes()[..VERSION_BYTES]);
    let tolerance = if is_a_guess {
        CLOCK_TOLERANCE
    } else {
        NO_CHECK_OF_THE_CLOCK
    };
    Swap {
        expected,
        value,
        kept_until: expires_at.max(now) + GRACE.millis(),
        earliest: now - tolerance,
        latest: now + tolerance,
    }
}
