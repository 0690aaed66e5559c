//! Top lists: the keys with most hits, or the referrers, counting unflushed hits.
//!
//! 1. The `query` gives `bounds`: the most that each leading key can have, and the most that any other can. There are
//!    such bounds for the `rows` in the database, which are cached and which the flusher raises, and for the deltas.
//! 2. The `ranking` adds up the two, and looks up the exact count of each key that could be on the list.
//! 3. Its `winners` are remembered for a second. Meanwhile a call only looks up their counts, and those of the keys
//!    that its own request has hit.
//!
//! So the counts in a list are always exact, and all that can be late is a key's entry into it.

mod bounds;
mod leader;
mod plan;
mod query;
mod ranking;
mod rows;
mod running_sums;
mod scope;
mod winners;

pub use bounds::Bounds;
pub use leader::Leader;
pub use query::{Ranked, Top};
pub use rows::{leaders_in_rows, leaders_in_totals};
pub use scope::Scope;

use super::record::MAX_KEY_BYTES;
use crate::db::WaitBudget;
use crate::error::{Result, require};
use crate::site::Site;

pub const MAX_LIST: i64 = 10_000;

/// The `length` keys in the scope that have most hits.
pub fn list<R: Ranked>(
    site: &Site,
    budget: WaitBudget,
    length: i64,
    scope: Scope,
) -> Result<Vec<Leader>> {
    require(
        (0..=MAX_LIST).contains(&length),
        "$n must be from 0 to 10000",
    )?;
    if length == 0 || scope.prefix.len() > MAX_KEY_BYTES {
        return Ok(Vec::new());
    }
    scope.days.degrade_if_in_doubt(site);
    let query = Top::<R>::new(length as usize, scope);
    match budget {
        WaitBudget::Page => winners::list(site, &query),
        _ => Ok(ranking::rank(site, budget, &query)?.leaders),
    }
}
