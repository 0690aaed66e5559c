//! The outbox in the store, and its delivery by mail and to webhooks.
//!
//! A feature queues a [`Message`] in the same step in which it decides to send it. Later, one process at a time
//! delivers the mail that is due, through a [`Transport`], and notes each message's [`Progress`]. [`webhook`] does the
//! same for the other [`Channel`].
//!
//! - A message leaves the outbox only after a server has taken it, so a kill can repeat it but never lose it.
//! - Time never gives a message up. Only a refusal that is certainly its own does, and even then it is kept to be
//!   shown.
//! - What a newer release has queued, and this one cannot read, is left as it is.

mod backlog;
mod carry;
mod channel;
mod copies;
mod cut;
mod delivery;
pub mod digest;
pub mod kind;
mod message;
mod outcome;
mod progress;
pub mod queue;
mod recipients;
mod round;
mod schedule;
mod sendmail;
pub mod slot;
mod smtp;
#[cfg(test)]
pub(crate) mod tests;
mod transport;
mod trial;
mod wait;
pub mod webhook;
mod wire;

pub use backlog::Backlog;
pub use carry::carry_messages;
pub use channel::Channel;
pub use delivery::{deliver, wait_for_another};
pub use message::{MAX_BODY_BYTES, Message, Origin, shown_id};
pub use outcome::Outcome;
pub use progress::Progress;
pub use recipients::Recipients;
pub use round::{Delivery, Occasion};
pub use schedule::{is_due, is_mail_stuck};
pub use transport::Transport;
pub use trial::send_trial;
pub use wait::Wait;
