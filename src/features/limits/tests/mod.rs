//! Limits against plain models of them, in the store and as the cluster keeps them.

mod cached_refusal;
mod changed_limit;
mod cluster;
mod ledger;
mod model;
mod named;
mod named_model;
mod reservation;
mod store;
