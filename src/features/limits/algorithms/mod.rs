//! The ways in which the store keeps what a key has used.

pub mod bucket;
pub mod log;
pub mod time_buckets;
