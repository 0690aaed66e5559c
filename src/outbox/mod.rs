//! Mail: the outbox in the store, and its delivery.

mod backlog;
mod delivery;
pub mod kind;
mod message;
pub mod slot;

mod progress;
pub mod queue;
mod sendmail;
mod smtp;
mod transport;
mod trial;
mod wire;

pub use backlog::Backlog;
pub use delivery::{Delivery, Occasion, deliver, is_due};
pub use message::{MOST_BODY_BYTES, Mail};
pub use progress::Progress;
pub use transport::{Transport, Wait};
pub use trial::send_trial;

/// What became of one attempt to hand a mail to one recipient.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// With what the server answered.
    Sent(String),
    /// The server asks for another try.
    Deferred(String),
    /// The server will not take it as things stand, but the fault may be in the site's set-up or the server's own.
    Blocked(String),
    /// For good, and for a fault of the mail itself.
    Refused(String),
}

impl Outcome {
    pub fn answer(&self) -> &str {
        match self {
            Self::Sent(said) | Self::Deferred(said) | Self::Blocked(said) | Self::Refused(said) => {
                said
            }
        }
    }

    pub fn is_sent(&self) -> bool {
        matches!(self, Self::Sent(_))
    }
}
