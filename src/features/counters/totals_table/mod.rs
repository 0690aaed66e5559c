//! `tally_totals`: each key's hits of all time, for the list of all time and for an application to join on.
//!
//! It is derived from `tally_hits`, and changes in the same transactions. The first release and people write to
//! `tally_hits` alone, so a `check` goes round and round both tables, a piece at a time, and corrects the totals. Its first
//! lap builds the table.

mod check;
mod piece;
mod upkeep;
mod write;

pub use check::{Fitness, fitness, interrupt};
pub use upkeep::{build_in_housekeeping, check_after_flush, doubt, is_build_due, look, rebuild};
pub use write::{add, correct, if_usable};
