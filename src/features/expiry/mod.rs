//! The page expiry checker. Hits note pages that claim to be out of date; once a week each is fetched, and
//! the owners of those that really are get one mail.
//!
//! A hit's query comes from anyone, so it only says which page to look at. What is mailed, and to whom,
//! comes from the page itself.

pub mod address;
mod charset;
pub mod date;
pub mod document;
mod fetch;
mod health;
pub mod kind;
mod operations;
pub mod page;
mod record;
mod reminder;
mod report;
mod run;
mod scan;
mod silence;
pub mod sitemap;
pub mod slot;
mod spellings;
mod steps;
mod tables;
mod verdict;
mod week;
mod wrong_clock;

pub use operations::run_now;
pub use record::{DELTAS, hit};
pub use report::{list, preview};
pub use run::{is_due, run};
pub use scan::scan;
pub use steps::copy_tables;

use crate::cluster;
use crate::declaration::{Chore, Feature, Moving};

pub static FEATURE: Feature = Feature {
    kinds: kind::ALL,
    slots: slot::NUMBERS,
    duties: &[slot::CHECKING],
    deltas: &[&DELTAS],
    more_tables: cluster::tables,
    is_set_up: |settings| !settings.expiry.hosts.is_empty(),
    sends_mail: true,
    operations: operations::ALL,
    health: health::look,
    chore: Some(Chore {
        is_due,
        run: |site, patience, deadline| run(site, patience, Some(deadline)).map(drop),
    }),
    moving: Moving {
        copy_tables,
        ..Moving::NOTHING
    },
    ..Feature::named("expiry")
};

/// Bytes that declare no charset, such as those of a query or a header, as text.
fn text(bytes: &[u8]) -> String {
    charset::guess(bytes).decode(bytes).0.into_owned()
}

/// On one line, and of at most `most` characters.
fn tidy(text: &str, most: usize) -> String {
    let words: Vec<_> = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    words.join(" ").chars().take(most).collect()
}
