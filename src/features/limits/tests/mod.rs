//! The sliding log against a plain model of it, in the store and as the cluster keeps it.

mod cluster;
mod model;
mod store;
