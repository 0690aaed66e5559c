//! Hit counters: the site total by the minute, and any other key by the day. The empty key means the site total.
//!
//! A hit adds to a delta in the store, which exists only while it has hits to flush. The flush adds deltas to rows,
//! and a read adds up both.

mod days;
mod forget;
mod hit;
pub mod kind;
mod operations;
mod read;
mod record;
mod sql;
mod sums;
mod top;

pub use days::Days;
pub use forget::forget;
pub use hit::{check, hit, hit_quickly};
pub use read::{by_day, by_minute, hits, recent_hits};
pub use record::MOST_KEY_BYTES;
pub use sql::{HIT_DELTAS, SITE_HIT_DELTAS};
pub use top::top;

use crate::declaration::Feature;

pub static FEATURE: Feature = Feature {
    kinds: kind::ALL,
    deltas: &[&SITE_HIT_DELTAS, &HIT_DELTAS],
    operations: operations::ALL,
    ..Feature::named("counters")
};
