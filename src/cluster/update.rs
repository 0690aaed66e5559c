//! Changes a value in the database: decide on what this host last saw, swap, and decide again if another was quicker.

use super::last_seen::{self, Seen};
use super::swap::{Reply, Swap, VERSION_BYTES};
use super::value::{Address, GRACE, Operation};
use super::{pool, shared_row, slot};
use crate::db::{Dialect, WaitBudget};
use crate::error::{Error, Failure, Result};
use crate::site::Site;
use crate::store::BackOffScope;
use crate::sys::{self, clock::precise_now};
use crate::time::{Millis, Seconds, UnixMillis};
use std::time::Duration;

/// A decision that was made before the database had told its time stands only if that time is this near.
const CLOCK_TOLERANCE: Millis = Millis(100);
/// One that follows an answer has the right time, and stands however long it takes to arrive.
const NO_CHECK_OF_THE_CLOCK: Millis = Seconds::days(365).millis();
/// Where a wrong guess costs more than a read, a value that was seen longer ago is read again.
const LIKELY_UNCHANGED_FOR: Millis = Millis(20);
/// After losing this many races, a host's workers take turns at the key, so that each host has one in the race.
const RACES_BEFORE_TURNS: u32 = 2;
/// The worker whose turn it is may have been stopped.
const MAX_WAIT_FOR_A_TURN: Duration = Duration::from_millis(100);

/// What an operation makes of a value.
struct Decision<T> {
    answer: T,
    /// The new value, and when nothing in it matters any more. None if it stays as it is.
    change: Option<(Vec<u8>, UnixMillis)>,
}

pub fn apply<O: Operation>(
    site: &Site,
    budget: WaitBudget,
    address: Address,
    operation: &O,
) -> Result<O::Answer> {
    let row = Row {
        site,
        budget,
        address,
    };
    let deadline = site.deadline_after(budget.timeout(site.timeout()));
    let mut turn = None;
    let mut races = 0;
    let seen = last_seen::find(site, address);
    let mut is_a_guess = is_worth_a_guess(site, seen.as_ref());
    let mut value = match is_a_guess {
        true => seen.and_then(|seen| seen.value),
        false => row.read()?,
    };
    loop {
        let now = precise_now() + site.store.get(slot::DATABASE_AHEAD_BY);
        let (answer, change) = match decide(operation, value.as_deref(), now) {
            Ok(Decision {
                answer,
                change: Some(change),
            }) => (answer, change),
            _ if is_a_guess => {
                (value, is_a_guess) = (row.read()?, false);
                continue;
            }
            unchanged => {
                last_seen::keep(site, address, value.as_deref());
                return Ok(unchanged?.answer);
            }
        };
        let swap = swap_of(value, change, now, is_a_guess);
        value = match row.ask(Some(&swap))? {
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
            value = row.read()?;
        }
    }
}

fn decide<O: Operation>(
    operation: &O,
    value: Option<&[u8]>,
    now: UnixMillis,
) -> Result<Decision<O::Answer>> {
    let as_read = operation.decode(value.unwrap_or_default())?;
    let mut state = as_read.clone();
    let applied = operation.apply(&mut state, now);
    Ok(Decision {
        answer: applied.answer,
        change: (state != as_read).then(|| (operation.encode(&state), applied.expires_at)),
    })
}

/// Whether to begin with what was seen, or with no value if nothing was, and not with a read. A swap that fails tells
/// what is there on PostgreSQL, while MySQL takes a second statement for that.
fn is_worth_a_guess(site: &Site, seen: Option<&Seen>) -> bool {
    let is_recent = |seen: &Seen| precise_now().since(seen.at) < LIKELY_UNCHANGED_FOR;
    let dialect = Dialect::of_the_server(site.settings.database.as_ref().ok());
    dialect == Dialect::Postgres || seen.is_some_and(is_recent)
}

/// One caller's way to one row.
#[derive(Clone, Copy)]
struct Row<'a> {
    site: &'a Site,
    budget: WaitBudget,
    address: Address,
}

impl Row<'_> {
    fn read(self) -> Result<Option<Vec<u8>>> {
        match self.ask(None)? {
            Reply::Found { value, .. } => Ok(value),
            Reply::Stored => Err(Error::Internal("a read has stored a value".into())),
        }
    }

    /// The database read its clock between the question and the answer. The offset moves no more than that proves.
    fn ask(self, swap: Option<&Swap>) -> Result<Reply> {
        let store = &self.site.store;
        let asked_at = precise_now();
        let reply = self.exchange(swap)?;
        if let Reply::Found { now, .. } = reply {
            let (least, most) = (now.since(precise_now()), now.since(asked_at));
            let offset = store.get(slot::DATABASE_AHEAD_BY);
            store.set(slot::DATABASE_AHEAD_BY, offset.min(most).max(least));
        }
        Ok(reply)
    }

    fn exchange(self, swap: Option<&Swap>) -> Result<Reply> {
        let Self {
            site,
            budget,
            address,
        } = self;
        site.store.set(slot::IS_USED, true);
        site.with_back_off(BackOffScope::Decisions, budget, || {
            site.reaching_database(budget, |database, wait| {
                if budget == WaitBudget::Page
                    && let Some(reply) = pool::exchange(site, database, wait, address, swap)
                {
                    return reply;
                }
                site.on_a_connection(database, wait, |db| shared_row::exchange(db, address, swap))
            })
        })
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
