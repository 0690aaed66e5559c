//! A server's answer, as the outbox understands it.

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
