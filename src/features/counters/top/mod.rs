//! The keys with most hits, counting unflushed ones.
//!
//! 1. A `survey` of the database gives `bounds`: the most that each leading key can have, and the most that any other can.
//!    The flusher raises them by what it lands.
//! 2. A `review` goes through the unflushed keys, and looks up the exact total of each key that could be on the list.
//!    It leaves the names of the winners in the cache.
//! 3. For the rest of that second, a call only looks up the totals of those, and of the keys that its request has hit.
//!
//! So the figures in a list are always exact, and all that can be late is a key's entry into it.

mod bounds;
mod leader;
mod own_keys;
mod review;
mod shown;
mod survey;

pub use leader::{Leader, sort_and_cut};
pub use survey::Survey;

use super::days::Days;
use super::record::MAX_KEY_BYTES;
use super::search::Search;
use super::slot;
use crate::db::WaitBudget;
use crate::error::{Result, require};
use crate::site::Site;

pub const MAX_LIST: i64 = 10_000;

/// The `length` keys with most hits on these days, among those that begin with `prefix`.
pub fn top(
    site: &Site,
    budget: WaitBudget,
    length: i64,
    days: Days,
    prefix: &[u8],
) -> Result<Vec<Leader>> {
    top_found(site, budget, length, days, prefix, Search::default())
}

/// Checks the argument of a PHP call.
pub fn list_length(length: i64) -> Result<usize> {
    require(
        (0..=MAX_LIST).contains(&length),
        "$n must be from 0 to 10000",
    )?;
    Ok(length as usize)
}

/// Like [`top`], among the keys that a search finds.
pub fn top_found(
    site: &Site,
    budget: WaitBudget,
    length: i64,
    days: Days,
    prefix: &[u8],
    search: Search,
) -> Result<Vec<Leader>> {
    let length = list_length(length)?;
    if length == 0 || prefix.len() > MAX_KEY_BYTES {
        return Ok(Vec::new());
    }
    let survey = Survey {
        length,
        days,
        prefix: prefix.into(),
        search,
    };
    if budget != WaitBudget::Page {
        return Ok(review::review(site, budget, &survey)?.leaders);
    }
    let mut own_keys = Vec::new();
    let complete_since = site.own_keys(
        || site.store.get(slot::REVIEWS),
        |own| {
            let in_scope = own.iter().filter(|key| survey.covers(key));
            own_keys.extend(in_scope.map(<[u8]>::to_vec));
            own.complete_since
        },
    );
    let list = shown::list(site, &survey, complete_since)?;
    if own_keys.is_empty() {
        return Ok(list.leaders);
    }
    own_keys::admit_own_keys(site, &survey, own_keys, list)
}
