//! Which webhooks have used up their room, as `room` last found. It reads only the board, so a step may ask.

use crate::outbox::slot;
use crate::settings::WEBHOOK_SIGN;
use crate::site::Site;
use crate::store::halves;

/// Whether `recipient`, as a message has it, is a webhook that has used up its room.
pub fn is_full(site: &Site, recipient: &str) -> bool {
    let (of_names, full) = halves(site.store.get(slot::FULL_WEBHOOKS));
    if full == 0 || of_names != fingerprint_of_names(site) {
        return false;
    }
    let position = recipients(site).position(|other| other == recipient);
    position.is_some_and(|position| full & (1 << position) != 0)
}

pub(super) fn recipients(site: &Site) -> impl Iterator<Item = String> {
    let names = site.settings.webhooks.names();
    names.map(|name| format!("{WEBHOOK_SIGN}{name}"))
}

/// The positions mean nothing to a process that has other webhooks. It is never 0, which stands for no count.
pub(super) fn fingerprint_of_names(site: &Site) -> u32 {
    let names: String = recipients(site).collect();
    site.store.fingerprint(names.as_bytes()) as u32 | 1
}
