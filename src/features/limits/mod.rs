//! Limits: an exact sliding log and a token bucket. They live in the store or, for a cluster, in the database.
//!
//! A [`Rule`] allows so much cost in any window of its period, and an attempt on it gets a [`Verdict`]. The binding
//! tries [`attempt_fast`] first, and [`attempt`] if that gives no answer. Both come to [`Log::decide`], unless the
//! attempt is for the cluster. A [`Bucket`] serves limits that are too large for a log, on one host only. A named
//! [`Limit`] adds bans, refunds and statistics, and may be of any size. `flood` shares the room among them all.
//! `fixed` keeps the windows of Laravel's limiter.

mod attempt;
mod bucket;
mod carry;
mod client;
pub mod fixed;
mod flood;
pub mod in_cluster;
mod inspect;
mod key;
pub mod kind;
mod log;
mod named;
mod on_host;
mod operations;
pub mod refusal;
mod reset;
mod rule;
mod selection;
mod slot;
pub mod suppressed;
mod tag;
#[cfg(test)]
mod tests;
mod verdict;
mod window;

pub use attempt::{attempt, attempt_fast};
pub use bucket::Bucket;
pub use client::health::{are_clients_hidden, sample_client};
pub use client::{Client, Trust};
pub use key::stored_key;
pub use log::{Log, Mode};
pub use named::{Limit, MAX_BANS};
pub use reset::reset;
pub use rule::{MAX_PERIOD, Rule};
pub use verdict::Verdict;

use crate::declaration::{Feature, Moving};

pub static FEATURE: Feature = Feature {
    kinds: kind::ALL,
    slots: slot::NUMBERS,
    health_of_store: |site, findings| {
        flood::look(site, findings);
        client::health::look(site, findings);
    },
    operations: operations::ALL,
    moving: Moving {
        carry_records: Some(carry::carry_all),
        ..Moving::NOTHING
    },
    ..Feature::named("limits")
};
