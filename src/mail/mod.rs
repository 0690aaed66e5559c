//! Mail: the outbox in the store, and its delivery.

mod delivery;
mod message;
pub mod outbox;
mod sendmail;
mod smtp;
mod wire;

pub use delivery::{Delivery, check_transport, deliver, is_due};
pub use message::{MOST_BODY_BYTES, Mail};

/// What became of one attempt to hand a mail to one recipient.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Outcome {
    Sent,
    Deferred(String),
    /// For good.
    Refused(String),
}
