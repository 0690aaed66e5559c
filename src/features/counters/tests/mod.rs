//! Reads as pages make them, on a real store and SQLite.

pub mod host;
mod model;
mod pages;
mod totals;
