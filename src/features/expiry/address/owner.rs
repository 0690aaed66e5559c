//! Which of the owners that pages name may be mailed.

use crate::settings::Expiry;
use lettre::message::Mailbox;

/// Some servers would route `a%b@c` or `b!a@c` on to b, which need not be a listed domain.
const ROUTING_SIGNS: [char; 4] = ['%', '!', '@', '"'];

/// The owner's address in lower case, if it is one and may be mailed.
pub fn usable_owner(settings: &Expiry, owner: &str) -> Option<Mailbox> {
    let written = without_comment(owner).trim().to_lowercase();
    let email = written.parse::<Mailbox>().ok()?.email;
    if !is_listed(settings, email.domain()) || email.user().contains(ROUTING_SIGNS) {
        return None;
    }
    Some(email.into())
}

/// The address in `ann@example.org (Ann Lee)`.
fn without_comment(owner: &str) -> &str {
    match owner.split_once(" (") {
        Some((address, _)) if address.contains('@') => address,
        _ => owner,
    }
}

/// A listed domain that starts with a dot covers all its subdomains.
fn is_listed(settings: &Expiry, domain: &str) -> bool {
    let covers =
        |listed: &String| domain == listed || (listed.starts_with('.') && domain.ends_with(listed));
    settings.owner_domains.iter().any(covers)
}
