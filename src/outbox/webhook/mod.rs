//! Delivery to webhooks.
//!
//! [`dispatch`] starts a sender, on a thread of its own, for each webhook that may be tried, and returns at once. One
//! sender at a time, in any process, serves a webhook. It notes each answer in the message's progress and in the
//! webhook's [`BackOff`].

mod back_off;
mod backlog;
pub(super) mod full;
mod payload;
mod post;
mod reply;
pub mod room;
mod sender;
mod threads;
mod waiting;

pub use back_off::BackOff;
pub use backlog::Backlog;
pub use payload::payload;
pub use post::{Poster, reach};
pub use threads::wait_for_senders;

use super::{Message, Occasion};
use crate::error::Result;
use crate::settings::WEBHOOK_SIGN;
use crate::site::Site;
use crate::sys::clock::Deadline;
use std::time::Duration;
use waiting::TIMER;

/// How long a sender goes on starting requests, unless a person has asked for it.
const SENDING_TIME: Duration = Duration::from_secs(10);
const SENDING_TIME_WHEN_ASKED: Duration = Duration::from_secs(600);
/// Every sender has ended by then.
pub const UNTIL_DONE: Duration =
    SENDING_TIME_WHEN_ASKED.saturating_add(post::MAX_REQUEST.saturating_mul(2));

/// A process that has no webhooks leaves the timer to those that have.
#[inline]
pub fn is_due(site: &Site) -> bool {
    !site.settings.webhooks.is_empty() && TIMER.is_due(site)
}

pub fn dispatch(site: &Site, occasion: Occasion) {
    // Nobody asks what earlier senders have done, but their lines are logged.
    wait_for_senders(Duration::ZERO);
    let is_time = occasion != Occasion::Due || TIMER.has_run_out(site);
    if site.settings.webhooks.is_empty() || !is_time {
        return;
    }
    room::recount(site);
    if !TIMER.has_records(site) {
        return;
    }
    TIMER.pause(site);
    let sending_time = if occasion == Occasion::Asked {
        SENDING_TIME_WHEN_ASKED
    } else {
        SENDING_TIME
    };
    for (name, target) in site.settings.webhooks.usable() {
        let started = BackOff::read(site, name, target).and_then(|back_off| {
            // Whoever has asked is told by the sender that messages still wait.
            if occasion != Occasion::Asked && back_off.is_left_alone(occasion, site.now()) {
                back_off.set_the_timer(site);
                return Ok(());
            }
            threads::start(site, name, target, occasion, Deadline::after(sending_time))
        });
        if let Err(error) = started {
            site.fault(&error);
        }
    }
}

/// Whether it is known that one of a message's webhooks takes nothing until a person has seen to it.
pub fn is_any_stuck(site: &Site, message: &Message) -> bool {
    let is_stuck = |name: &str| match site
        .settings
        .webhooks
        .get(name)
        .map(|webhook| &webhook.target)
    {
        Some(Ok(target)) => {
            BackOff::read(site, name, target).is_ok_and(|back_off| back_off.is_blocked)
        }
        Some(Err(_)) | None => true,
    };
    let mut names = message
        .to
        .iter()
        .filter_map(|to| to.strip_prefix(WEBHOOK_SIGN));
    names.any(is_stuck)
}

/// Has those of the webhooks that are gone tried again. `is_wanted` is given each as `@name`.
pub fn revive(site: &Site, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
    for (name, target) in site.settings.webhooks.usable() {
        let recipient = format!("{WEBHOOK_SIGN}{name}");
        if is_wanted(&recipient) && BackOff::read(site, name, target)?.is_gone() {
            BackOff::default().write(site, name, target)?;
            site.store.make_due(TIMER.slot);
        }
    }
    Ok(())
}
