//! When the outbox is looked at, when a server that has failed is tried again, and when a mail that was put off is.

use super::{kind, slot};
use crate::error::Error;
use crate::site::{Site, Timer};
use crate::time::{Seconds, UnixTime};

/// The longest that the outbox goes unlooked at, should a deliverer die. Also the longest back-off of a server.
const MAX_PAUSE: Seconds = Seconds::minutes(5);
const FIRST_BACK_OFF: Seconds = Seconds(5);
/// It is doubled for each attempt, the first one too.
const BASE_DEFERRAL: Seconds = Seconds(15);
const MAX_DEFERRAL: Seconds = Seconds::HOUR;
/// More than any pause needs to reach its longest, and too few to overflow.
const MAX_DOUBLINGS: u64 = 16;

pub const TIMER: Timer = Timer {
    slot: slot::DELIVER_AT,
    kind: kind::MAIL,
    longest_pause: MAX_PAUSE,
};

/// Whether there is mail to deliver.
#[inline]
pub fn is_due(site: &Site) -> bool {
    TIMER.has_run_out(site) && !is_backing_off(site) && TIMER.finds_records(site)
}

/// Whether a mail has been queued since the timer was last paused, or waits for its first try.
pub fn is_pause_cancelled(site: &Site) -> bool {
    site.store.get(slot::DELIVER_AT).if_set().is_none()
}

pub fn is_backing_off(site: &Site) -> bool {
    // The back-off runs from the end of an attempt, which may be well after `site.now()`.
    let longest = MAX_PAUSE + Seconds::MINUTE;
    site.store.get(slot::FAILURES) != 0 && !site.store.is_due(slot::RETRY_AT, site.now(), longest)
}

/// Whether it is known that no mail can leave as things stand.
pub fn is_mail_stuck(site: &Site) -> bool {
    site.settings.smtp.is_err()
        || site.store.get(slot::FAILURES) != 0
        || site.store.get(slot::HAS_PROBE_FAILED)
}

/// Notes that the server could not be used at all.
pub fn back_off(site: &Site, error: &Error) {
    let store = &site.store;
    let earlier_failures = store.get(slot::FAILURES).min(MAX_DOUBLINGS);
    let retry_at = site.clock().now() + back_off_after(earlier_failures);
    // Queueing a mail clears the first timer, and not the second.
    store.set(slot::DELIVER_AT, retry_at);
    store.set(slot::RETRY_AT, retry_at);
    store.set(slot::FAILURES, earlier_failures + 1);
    store.set_text(slot::ERROR, &error.to_string());
    site.fault(error);
}

/// How long a server is left alone that has just failed.
pub fn back_off_after(earlier_failures: u64) -> Seconds {
    doubled(FIRST_BACK_OFF, earlier_failures).min(MAX_PAUSE)
}

/// How long a mail waits that has been put off or turned away.
pub fn deferral_after(attempts: u64) -> Seconds {
    doubled(BASE_DEFERRAL, attempts).min(MAX_DEFERRAL)
}

fn doubled(period: Seconds, times: u64) -> Seconds {
    period * (1 << times.min(MAX_DOUBLINGS))
}

/// A try that is further ahead than any deferral shows that the clock has stepped back, and is due too.
pub fn is_try_due(next_try: UnixTime, now: UnixTime) -> bool {
    // For a process that read the clock just before another put the mail off.
    const SLACK: Seconds = Seconds(1);
    next_try <= now || next_try > now + MAX_DEFERRAL + SLACK
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_their_longest() {
        let back_offs = [0, 1, 5, 6, u64::MAX].map(back_off_after);
        assert_eq!(back_offs, [5, 10, 160, 300, 300].map(Seconds));
        let deferrals = [1, 2, 7, 8, u64::MAX].map(deferral_after);
        assert_eq!(deferrals, [30, 60, 1920, 3600, 3600].map(Seconds));
    }

    #[test]
    fn a_try_is_due_at_its_time_or_when_the_clock_has_stepped_back() {
        let is_due_at = |now| is_try_due(UnixTime(10_000), UnixTime(now));
        assert_eq!(
            [6398, 6399, 9999, 10_000].map(is_due_at),
            [true, false, false, true]
        );
    }
}
