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
mod review;
mod shown;
mod survey;

pub use leader::Leader;
pub use survey::Survey;

use super::days::Days;
use super::record::MOST_KEY_BYTES;
use super::slot;
use crate::db::Patience;
use crate::error::{Result, require};
use crate::site::Site;

const LONGEST_LIST: i64 = 10_000;

/// The `length` keys with most hits on these days, among those that begin with `prefix`.
pub fn top(
    site: &Site,
    patience: Patience,
    length: i64,
    days: Days,
    prefix: &[u8],
) -> Result<Vec<Leader>> {
    require(
        (0..=LONGEST_LIST).contains(&length),
        "$n must be from 0 to 10000",
    )?;
    if length == 0 || prefix.len() > MOST_KEY_BYTES {
        return Ok(Vec::new());
    }
    let survey = Survey {
        length: length as usize,
        days,
        prefix: prefix.into(),
    };
    if patience != Patience::Page {
        return Ok(review::review(site, patience, &survey)?.leaders);
    }
    let mut own_keys = Vec::new();
    let complete_since = site.own_keys(
        || site.store.get(slot::REVIEWS),
        |own| {
            let in_scope = own.iter().filter(|key| key.starts_with(prefix));
            own_keys.extend(in_scope.map(<[u8]>::to_vec));
            own.complete_since
        },
    );
    let mut leaders = shown::leaders(site, &survey, complete_since)?;
    review::admit_own_keys(site, &survey, own_keys, &mut leaders)?;
    Ok(leaders)
}
