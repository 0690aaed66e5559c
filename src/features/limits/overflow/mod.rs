//! What happens when there are more keys than the store has room for, as in a flood of addresses.
//!
//! Keys fall into a [`Group`], by their limit's name or period, and each group has a [`Share`] of the room in each shard.
//! A key that finds its group's share used up is decided by the group's `sketch`, which can only count too much. So no
//! limit is exceeded, new keys still pass, and other groups keep their room.
//!
//! None of this runs while limits take under a sixteenth of the store. Shares and sketches are records of their group's
//! kind with the tag of a segment, so whoever lists keys passes over them.

mod group;
mod share;
mod sketch;
#[cfg(test)]
mod tests;
mod warning;

pub use group::{Group, Members};
pub use share::{Share, within_share};
pub use warning::{check_health, report};
