//! Tally: hit counters, rate limits, throttled mail, member statistics and page-expiry reminders for PHP.
//!
//! docs/design.md says what each module is for, in the order in which they may import one another, and has a
//! glossary. CONTRIBUTING.md walks through adding a feature.

pub mod cache;
pub mod cluster;
pub mod data;
pub mod db;
pub mod declaration;
pub mod error;
#[cfg(feature = "php")]
mod ext;
pub mod features;
pub mod flush;
pub mod net;
pub mod operate;
pub mod outbox;
pub mod request;
pub mod settings;
pub mod site;
pub mod store;
pub mod sys;
#[cfg(test)]
mod testing;
pub mod time;
pub mod token;
pub mod trusted_time;
