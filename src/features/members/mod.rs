//! Member statistics: hits, last-seen and further fields, gathered in the store and written once a flush.
//!
//! A member has one delta for hits and last-seen, and one for each field, so a value that its column rejects
//! is set aside alone.

mod change;
mod deltas;
mod export;
mod field;
mod health;
mod hit;
mod id;
mod id_column;
pub mod kind;
mod online;
mod operations;
mod read;
mod record;
mod rows;
mod seen;
pub mod session;
mod table;
mod unsuitable;
mod update;
mod write;

pub use field::MemberField;
pub use hit::{hit, hit_fast};
pub use id::Id;
pub use online::online;
pub use read::{Member, member};

use crate::declaration::Feature;

pub static FEATURE: Feature = Feature {
    kinds: kind::ALL,
    deltas: &[&deltas::DELTAS],
    operations: operations::ALL,
    health: health::look,
    ..Feature::named("members")
};
