//! Who flushes a store: a daemon (`tally flush --every`), web requests, or neither.

use super::slot;
use crate::site::Site;
use crate::sys::clock::Clock;
use crate::time::Seconds;

/// How long requests go on leaving the work to a daemon that has fallen silent.
const DAEMON_SILENCE: Seconds = Seconds(5);

pub(super) fn note_that_the_daemon_is_alive(site: &Site) {
    site.store
        .set(slot::DAEMON_UNTIL, Clock::REAL.now() + DAEMON_SILENCE);
}

pub(super) fn is_daemon_alive(site: &Site) -> bool {
    !site
        .store
        .is_due(slot::DAEMON_UNTIL, Clock::REAL.now(), DAEMON_SILENCE)
}

/// Whether a daemon or web requests will flush what a script leaves in the store.
pub(super) fn are_others_flushing(site: &Site) -> bool {
    // The interval of web requests may be longer than the script's own.
    let longest = Seconds::days(1);
    let have_requests_ended = site
        .store
        .is_due(slot::REQUESTS_FLUSH_UNTIL, site.now(), longest);
    !have_requests_ended || is_daemon_alive(site)
}

/// To be called before the last flush, so that a script that ends after it makes its own.
pub(super) fn note_that_requests_have_ended(site: &Site) {
    site.store.make_due(slot::REQUESTS_FLUSH_UNTIL);
}

pub(super) fn note_that_the_daemon_has_ended(site: &Site) {
    site.store.make_due(slot::DAEMON_UNTIL);
}
