//! Limits: an exact sliding log and a token bucket. They live in the store or, for a cluster, in the database.
//!
//! A [`Rule`] allows so much cost in any window of its period, and an attempt on it gets a [`Verdict`]. The binding
//! tries [`attempt_fast`] first, and [`attempt`] if that gives no answer. Both come to [`Log::decide`], unless the
//! attempt is for the cluster. A [`Bucket`] serves limits that are too large for a log, on one host only. A named
//! [`Limit`] adds bans, refunds and statistics, and may be of any size. `flood` shares the room among them all.
//! `fixed` keeps the windows of Laravel's limiter.

mod algorithms;
mod attempt;
mod bans;
mod client;
mod fast_path;
pub mod fixed;
pub mod in_cluster;
mod key;
pub mod kind;
mod named;
mod offender;
mod on_host;
mod operations;
mod outcome;
mod overflow;
pub mod refusal;
mod reservation;
mod reset;
mod rule;
mod shared;
mod slot;
mod statistics;
pub mod suppressed;
mod tag;
#[cfg(test)]
mod tests;
mod verdict;
mod window;

pub use algorithms::bucket::Bucket;
pub use algorithms::log::{Log, Mode};
pub use attempt::{attempt, attempt_fast};
pub use bans::MAX_BANS;
pub use client::health::{are_clients_hidden, sample_client};
pub use client::{Client, Trust};
pub use key::stored_key;
pub use named::Limit;
pub use reset::reset;
pub use rule::{MAX_PERIOD, Rule};
pub use verdict::Verdict;

use crate::declaration::{Feature, Moving};

pub static FEATURE: Feature = Feature {
    kinds: kind::ALL,
    slots: slot::NUMBERS,
    health_of_store: |site, findings| {
        overflow::check_health(site, findings);
        client::health::check_health(site, findings);
    },
    operations: operations::ALL,
    moving: Moving {
        carry_records: Some(operations::carry::carry_all),
        ..Moving::NOTHING
    },
    ..Feature::named("limits")
};
