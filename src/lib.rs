//! Tally: hit counters, rate limits, throttled mail, member statistics and page-expiry reminders for PHP.
//!
//! Imports point down this list and never up: `ext`; `operate`; the features (`notify`, `counters`, `limits`,
//! `events`, `members`, `expiry`); `cluster`; `flush`; `mail`; `trusted_time`; `site`; `db`; `net`; `settings`;
//! `store`; `sys`.

pub mod cluster;
pub mod counters;
pub mod data;
pub mod day;
pub mod db;
pub mod error;
pub mod events;
pub mod expiry;
#[cfg(feature = "php")]
mod ext;
pub mod flush;
pub mod limits;
pub mod mail;
pub mod members;
pub mod net;
pub mod notify;
pub mod operate;
pub mod settings;
pub mod site;
pub mod store;
pub mod sys;
pub mod trusted_time;
