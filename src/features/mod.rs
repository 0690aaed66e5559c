//! The features. Each has one folder, with its records, its rules, its SQL, its operations and its health.

pub mod counters;
pub mod events;
pub mod expiry;
pub mod limits;
pub mod members;
pub mod notify;
pub mod views;
