//! `tally_totals`: each key's hits of all time, for the list of all time and for an application to join on.
//!
//! It is derived from `tally_hits`, and changes in the same transactions. A `build` goes through both tables, a `piece`
//! at a time, and corrects the totals. That is done once by itself, and again for `tally rebuild`.

mod build;
mod piece;
mod progress;
mod write;

pub use build::{
    build_after_flush, build_in_housekeeping, is_build_due, is_to_be_used, rebuild, report_a_build,
};
pub use progress::interrupt;
pub use write::{add, correct, if_usable};
