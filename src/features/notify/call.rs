//! What an application's call does around the decision about its message.

use crate::error::Result;
use crate::outbox::webhook::{self, room};
use crate::outbox::{self, Channel, Message};
use crate::site::Site;

/// `decide` returns whether the message was queued, and so does this. The call is degraded if the message is known
/// to have no way out for now. Whoever found that out has logged it.
pub fn call(site: &Site, message: &Message, decide: impl FnOnce() -> Result<bool>) -> Result<bool> {
    // The room may have been freed since a webhook was found to be full.
    if message.to.iter().any(|to| room::is_full(site, to)) {
        room::recount(site);
    }
    let is_queued = decide()?;
    if is_queued && message.goes_by(Channel::Webhooks) {
        room::recount(site);
    }
    let is_mail_stuck = outbox::is_mail_stuck(site) && message.goes_by(Channel::Mail);
    let is_stuck = is_mail_stuck || (is_queued && webhook::is_any_stuck(site, message));
    if is_stuck && !site.settings.is_sandbox {
        site.is_degraded.set(true);
    }
    Ok(is_queued)
}
