//! Named limits against a plain model, on a host and as the cluster keeps them.

mod ledger;
mod model;
mod on_host;
mod reservation;
