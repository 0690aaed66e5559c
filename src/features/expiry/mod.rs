//! The page expiry checker. Hits point out pages that claim to be out of date; once a week each is fetched, and
//! the owners of those that really are get one mail.
//!
//! A hit's query comes from anyone, so it only says which page to look at. What is mailed, and to whom,
//! comes from the page itself.
//!
//! A page passes through these files:
//! 1. `hit` marks it as `seen` and records a `delta`, which the flush puts in the live table by way of `write`.
//! 2. `run` does whichever `stage` of the week is due. On Sunday the live pages move to the `queue`.
//! 3. `recheck` fetches each of them, and reaches a `verdict`.
//! 4. On Monday each owner gets a `reminder`.

pub mod address;
mod charset;
pub mod date;
mod delta;
pub mod document;
mod fetch;
mod health;
mod hit;
pub mod kind;
mod list;
mod moving;
mod operations;
pub mod page;
mod preview;
mod queue;
mod recheck;
mod reminder;
mod report;
mod run;
mod runner;
mod scan;
mod seen;
pub mod sitemap;
pub mod slot;
mod spellings;
mod stage;
mod state;
mod tables;
mod template;
mod text;
mod timeout_streak;
mod verdict;
mod week;
mod write;
mod wrong_clock;

pub use hit::{hit, is_a_repeat};
pub use operations::run_now;
pub use write::DELTAS;

use crate::cluster;
use crate::declaration::{Feature, Moving, Task};
use text::{text, tidy};

pub static FEATURE: Feature = Feature {
    kinds: kind::ALL,
    slots: slot::NUMBERS,
    job_locks: &[slot::CHECKING],
    deltas: &[&DELTAS],
    more_tables: cluster::tables,
    is_set_up: |site| !site.settings.expiry.hosts.is_empty(),
    sends_mail: |site| !site.settings.expiry.hosts.is_empty(),
    operations: operations::ALL,
    health: health::check,
    task: Some(Task {
        is_due: run::is_due,
        run: run::run_in_housekeeping,
    }),
    moving: Moving {
        copy_tables: moving::copy_tables,
        ..Moving::NOTHING
    },
    ..Feature::named("expiry")
};
