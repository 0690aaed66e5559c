//! The flush's protocol, on a real store and SQLite, with a kind of delta that is the tests' own.

mod protocol;
mod reads;
mod tallies;
