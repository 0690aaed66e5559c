//! Rate limits. A [`Limit`], with or without a name, allows each key so much cost in any window of its period.
//!
//! The rule is two functions, which read neither the clock nor the store. `Ban::judge`, in `bans`, refuses a key that is
//! banned. Otherwise it goes by the sliding window, `Attempt::decide` in `window`. The rest is where the state is:
//!
//! - `attempt` is the way in, and chooses between this host and the cluster.
//! - `on_host` keeps the state in the store, in the record that `used` picks from `algorithms`. A log has a quicker way
//!   to the window's answer. `overflow` shares the room when there are more keys than fit.
//! - `shared` keeps it in the cluster's back end, and goes by the last answer for a moment.
//! - `fast_path` is tried before either. It answers from a key's log or cached verdict, and never from time buckets.
//!
//! A [`Bucket`] is a token bucket on one host. `fixed` keeps the fixed windows of Laravel's limiter.

mod algorithms;
mod attempt;
mod bans;
mod client;
mod fast_path;
pub mod fixed;
mod key;
pub mod kind;
mod limit;
mod offender;
mod on_host;
mod operations;
mod outcome;
mod overflow;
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
mod used;
mod verdict;
mod window;

pub use algorithms::Mode;
pub use algorithms::bucket::Bucket;
pub use algorithms::log::Log;
pub use bans::MAX_BANS;
pub use client::health::{are_clients_hidden, sample_client};
pub use client::{Client, Trust};
pub use key::{is_kept_whole, stored_key};
pub use limit::Limit;
pub use reset::reset;
pub use rule::{MAX_PERIOD, Rule};
pub use shared::joining::carry_all as carry_into_the_cluster;
pub use shared::notification;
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
    task: Some(shared::joining::TASK),
    after_flush: shared::joining::carry_if_due,
    moving: Moving {
        carry_records: Some(operations::carry::carry_all),
        ..Moving::NOTHING
    },
    ..Feature::named("limits")
};
