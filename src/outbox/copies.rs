//! Splits a message into a copy for each channel.

use super::channel::Channel;
use super::message::{Message, Origin};
use super::webhook::full::is_full;
use super::{cut, kind};
use crate::error::{Error, Result};
use crate::site::Site;

/// One step has to hold a message's copies for both channels. With a longer body than this, it cannot.
const MAX_BYTES_TWICE: usize = 60_000;
/// What the webhooks then get of the body. It is as much as the roomiest chat takes.
const BYTES_BESIDE_A_LONG_MAIL: usize = 4096;

impl Message {
    pub fn goes_by(&self, channel: Channel) -> bool {
        self.to.iter().any(|to| Channel::to(to) == channel)
    }

    /// Fails if it would reach nobody, since all its recipients are webhooks that have used up their room.
    pub fn require_room(&self, site: &Site) -> Result<()> {
        if self.to.iter().all(|to| is_full(site, to)) {
            let what = format!("messages to {}", self.to.join(", "));
            return Err(Error::full(&what, kind::REMEDY));
        }
        Ok(())
    }

    /// They leave out a webhook that has used up its room. A test's sandbox only notes its messages, and so sends none.
    pub fn copies_to_queue(&self, site: &Site) -> Vec<(Channel, Self)> {
        if site.settings.is_sandbox {
            return Vec::new();
        }
        let mut message = self.clone();
        for full in message.to.extract_if(.., |to| is_full(site, to)) {
            site.store.notice(&format!(
                "has no room left for messages to {full}, which missed one"
            ));
            site.is_degraded.set(true);
        }
        message.by_channel()
    }

    /// A copy for each channel that it has recipients in, with only those. The copies have the same id.
    pub fn by_channel(&self) -> Vec<(Channel, Self)> {
        let mut copies = Vec::new();
        for channel in Channel::ALL {
            let mut copy = self.clone();
            copy.to
                .retain(|recipient| Channel::to(recipient) == channel);
            if copy.to.is_empty() {
                continue;
            }
            if channel == Channel::Mail {
                // A refused mail is kept for good, and must not keep a key that has been erased.
                copy.origin = Origin::default();
            }
            let is_second = !copies.is_empty();
            if is_second && copy.body.len() > MAX_BYTES_TWICE {
                copy.body = cut::to_bytes(&copy.body, BYTES_BESIDE_A_LONG_MAIL);
            }
            copies.push((channel, copy));
        }
        copies
    }
}
