//! Counted events: the rows of `ceventlog`, each with a limit, a period and its five latest times.
//!
//! For each event in use, the store holds a [`Replica`], which is the row with this host's changes applied, and a
//! delta with the changes alone. Both change in one step. Calls are answered from the replica, and a flush merges the
//! delta into the row. In a cluster the database decides instead, and the replica follows what it said.

mod calls;
mod deltas;
mod event;
pub mod in_cluster;
pub mod kind;
mod layout;
mod name;
mod operations;
mod refresh;
mod replica;
pub mod sql;
#[cfg(test)]
mod tests;
mod times;

pub use calls::{init, is_reached, reset, shift};
pub use deltas::DELTAS;
pub use event::Event;
pub use name::Name;
pub use refresh::with_replica;
pub use replica::Replica;
pub use times::Reached;

use crate::declaration::{Feature, Moving};

pub static FEATURE: Feature = Feature {
    kinds: kind::ALL,
    deltas: &[&DELTAS],
    operations: operations::ALL,
    task: Some(in_cluster::TASK),
    moving: Moving {
        after: refresh::outdate_replicas,
        ..Moving::NOTHING
    },
    ..Feature::named("events")
};
