//! Limits under a flood of keys.
//!
//! Keys fall into a [`Group`], by their name or period, and each group has a [`Share`] of the room in each shard. A key
//! that finds its group's share used up is decided by the group's `sketch`, which can only count too much. So no limit is
//! exceeded, newcomers still pass, and other groups keep their room.
//!
//! None of this is reckoned while limits take little of the store. Its records are of the flooded kind, and pass for
//! segments, so the first release leaves them alone and a flood changes no store's format.

mod group;
mod share;
mod sketch;
#[cfg(test)]
mod tests;
mod warning;

pub use group::{Group, Members};
pub use share::{Share, within_share};
pub use warning::{check_health, report};
