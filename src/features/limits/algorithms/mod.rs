//! The ways in which the store keeps what a key has used: an exact log, time buckets, or a token bucket.
//!
//! A log gives the answers of `Attempt::decide` without reading all its items. The tests hold both against one model.

pub mod bucket;
pub mod log;
mod mode;
pub mod time_buckets;

pub use mode::Mode;
