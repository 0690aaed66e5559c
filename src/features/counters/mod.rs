//! Hit counters: the site total by the minute, and any other key by the day. The empty key means the site total.
//!
//! A hit adds to a delta in the store, which exists only while it has hits to flush. The flush adds deltas to rows,
//! and a read adds up both.
//!
//! | Read | What is cached |
//! | --- | --- |
//! | A key's total | A `figure`, beside the key's deltas |
//! | The site's total, and its minutes | Followed answers, in `site_total` |
//! | A list of the keys with most hits | A survey that says which keys can be on it, in `top`. Their figures say the rest |

mod by_day;
mod day_table;
mod days;
mod deltas;
mod figure;
mod forget;
mod hit;
mod key_range;
pub mod kind;
mod operations;
mod postponed;
mod prune;
mod record;
mod search;
mod site_total;
mod slot;
pub mod sums;
mod tables;
#[cfg(test)]
pub mod tests;
mod top;
mod total;
mod totals_table;
mod transfer;

pub use by_day::by_day;
pub use day_table::{add_to_days, days_of_key, export_days, leaders_of, place, sums_of_keys};
pub use days::{Days, is_today_incomplete, note_incomplete_day};
pub use deltas::HIT_DELTAS;
pub use hit::{check, hit, hit_fast};
pub use key_range::KeyRange;
pub use postponed::{KEYS_A_QUERY, postpone, read_postponed};
pub use prune::old_days as prune_old_days;
pub use record::{COUNT, MAX_KEY_BYTES, day_of, tag_of};
pub use search::Search;
pub use site_total::recent_hits;
pub use tables::HITS as HITS_TABLE;
pub use top::{Leader, MAX_LIST, list_length, sort_and_cut, top, top_found};
pub use total::{MAX_KEYS, hits, hits_if_fresh, hits_of_many};
pub use transfer::CountsFile;

use crate::declaration::{Chore, Feature, Moving};

pub static FEATURE: Feature = Feature {
    kinds: kind::ALL,
    slots: slot::NUMBERS,
    job_locks: &[slot::CHECKING_TOTALS],
    deltas: &[&deltas::SITE_HIT_DELTAS, &deltas::HIT_DELTAS],
    more_tables: tables::beside_the_deltas,
    operations: operations::ALL,
    health: |site, db, findings| {
        totals_table::look(site, db, findings)?;
        prune::look(site, db, findings)
    },
    chore: Some(Chore {
        is_due: totals_table::is_build_due,
        run: totals_table::build_in_housekeeping,
    }),
    after_flush: totals_table::check_after_flush,
    forget: forget::forget,
    moving: Moving {
        copy_tables: transfer::copy_imports,
        ..Moving::NOTHING
    },
    ..Feature::named("counters")
};
