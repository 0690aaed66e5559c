//! Mail: the outbox in the store, and its delivery.

mod delivery;
mod message;
pub mod outbox;
mod sendmail;
mod smtp;
mod transport;
mod wire;

pub use delivery::{Delivery, deliver, is_due};
pub use message::{MOST_BODY_BYTES, Mail};
pub use transport::{Transport, Wait};

/// What became of one attempt to hand a mail to one recipient.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// With what the server answered.
    Sent(String),
    Deferred(String),
    /// For good.
    Refused(String),
}

impl Outcome {
    pub fn is_sent(&self) -> bool {
        matches!(self, Self::Sent(_))
    }
}
