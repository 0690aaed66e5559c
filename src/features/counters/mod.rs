//! Hit counters: the site total by the minute, and any other key by the day. The empty key means the site total.
//!
//! A hit adds to a delta in the store, which exists only while it has hits to flush. The flush adds deltas to rows,
//! and a read adds up both.
//!
//! | Part | Job |
//! | --- | --- |
//! | `hit`, `record`, `deltas` | Counting, and what the flush writes |
//! | `read` | The reads that PHP calls |
//! | `counts`, `site_hits`, `minutes` | The queries for one key and for the site, which `cache::per_key` caches |
//! | `top` | Lists of the keys with most hits |
//! | `totals_table` | Each key's hits of all time, which make the list of all time quick |

mod counts;
mod day_table;
mod days;
mod deltas;
mod forget;
mod hit;
mod key_range;
pub mod kind;
mod minutes;
mod operations;
mod prune;
mod read;
mod record;
mod search;
mod site_hits;
mod slot;
pub mod sums;
mod tables;
#[cfg(test)]
pub mod tests;
pub mod top;
mod totals_table;
mod transfer;

pub use counts::{Counts, Total};
pub use day_table::{add_to_days, days_of_key, export_days, place, sums_of_keys};
pub use days::{Days, is_today_incomplete, note_incomplete_day};
pub use deltas::HIT_DELTAS;
pub use hit::{check, hit, hit_fast};
pub use key_range::KeyRange;
pub use minutes::recent_hits;
pub use prune::old_days as prune_old_days;
pub use read::{KeyHits, MAX_KEYS, by_day, hits, hits_if_fresh, hits_of_many, top};
pub use record::{COUNT, MAX_KEY_BYTES, day_of, tag_of};
pub use search::Search;
pub use tables::HITS as HITS_TABLE;
pub use transfer::CountsFile;

use crate::declaration::{Feature, Moving, Task};

pub static FEATURE: Feature = Feature {
    kinds: kind::ALL,
    slots: slot::NUMBERS,
    job_locks: &[slot::BUILDING_TOTALS],
    deltas: &[&deltas::SITE_HIT_DELTAS, &deltas::HIT_DELTAS],
    more_tables: tables::beside_the_deltas,
    operations: operations::ALL,
    health: totals_table::report_a_build,
    task: Some(Task {
        is_due: totals_table::is_build_due,
        run: totals_table::build_in_housekeeping,
    }),
    after_flush: totals_table::build_after_flush,
    forget: forget::forget,
    moving: Moving {
        copy_tables: transfer::copy_imports,
        ..Moving::NOTHING
    },
    ..Feature::named("counters")
};
