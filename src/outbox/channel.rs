//! The two ways by which a message leaves. Each has a queue of its own, so that neither holds up the other.

use super::{kind, slot};
use crate::settings::WEBHOOK_SIGN;
use crate::store::{Kind, Slot};
use crate::time::UnixTime;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Mail,
    Webhooks,
}

impl Channel {
    pub const ALL: [Self; 2] = [Self::Mail, Self::Webhooks];

    /// For a recipient as a message has it.
    pub fn to(recipient: &str) -> Self {
        if recipient.starts_with(WEBHOOK_SIGN) {
            Self::Webhooks
        } else {
            Self::Mail
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Mail => kind::MAIL,
            Self::Webhooks => kind::WEBHOOK,
        }
    }

    /// Says when its queue is next looked at.
    pub(super) fn timer(self) -> Slot<UnixTime> {
        match self {
            Self::Mail => slot::DELIVER_AT,
            Self::Webhooks => slot::POST_AT,
        }
    }
}
