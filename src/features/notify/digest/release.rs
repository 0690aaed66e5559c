//! When digests are released: by housekeeping as they fall due, and by any flush.

use super::{Notification, in_cluster, on_host};
use crate::cluster::{self, shared_digest};
use crate::db::WaitBudget;
use crate::declaration::Task;
use crate::error::Result;
use crate::features::limits::Rule;
use crate::outbox::digest::{self, Digest, TIMER};
use crate::site::{Site, last_start};
use crate::sys::clock::Deadline;
use crate::time::{Seconds, UnixTime};

/// After the database could not decide.
const TRY_AGAIN_AFTER: Seconds = Seconds(5);
/// A digest's times are rounded up to a second, and the limit's are not.
const ROUNDING: Seconds = Seconds(1);

pub const TASK: Task = Task {
    is_due: |site| TIMER.is_due(site),
    run: |site, _, last_start| {
        release_each(site, last_start, |digest| is_due(digest, site.now()));
        Ok(())
    },
};

/// Also hands over what this host holds for the cluster, since no request may come to do that.
pub fn release_before_sending(site: &Site) {
    if TIMER.has_records(site) {
        let is_to_hand_over = |digest: Digest| digest.is_shared && digest.pending() > 0;
        let is_wanted = |digest| is_to_hand_over(digest) || is_due(digest, site.now() + ROUNDING);
        release_each(site, last_start(WaitBudget::Full), is_wanted);
    }
}

/// The host that held a shared digest may be gone, or have no visitors.
pub fn release_for_other_hosts(site: &Site, budget: WaitBudget) -> Result<()> {
    if !cluster::is_in_use(site) || !cluster::is_possible(site) {
        return Ok(());
    }
    let last_start = last_start(budget);
    for due in site.database(budget, shared_digest::due)? {
        let Ok(rule) = Rule::new(due.limit.into(), due.period.0, 1) else {
            continue;
        };
        if !last_start.passed() {
            in_cluster::hand_over_and_decide(&Notification::new(site, &due.key, rule, true), None)?;
        }
    }
    Ok(())
}

/// One that waits for longer than its period was held before the clock stepped back.
fn is_due(digest: Digest, now: UnixTime) -> bool {
    digest.check_at <= now || digest.check_at > now + digest.period + TRY_AGAIN_AFTER + ROUNDING
}

/// One digest's trouble does not keep the others waiting.
fn release_each(site: &Site, last_start: Deadline, is_wanted: impl Fn(Digest) -> bool) {
    TIMER.pause(site);
    for (key, digest) in digest::list(site) {
        if !is_wanted(digest) || last_start.passed() {
            TIMER.bring_forward(site, digest.check_at);
        } else if let Err(error) = release(site, &key, digest) {
            site.fault(&error);
        }
    }
}

fn release(site: &Site, key: &[u8], digest: Digest) -> Result<()> {
    let rule = Rule::new(digest.limit.into(), digest.period.0, 1)?;
    let notification = Notification::new(
        site,
        key,
        rule,
        digest.is_shared && cluster::is_possible(site),
    );
    if !notification.is_shared {
        return on_host::release(&notification);
    }
    if in_cluster::hand_over_and_decide(&notification, None)?.is_some() {
        return Ok(());
    }
    put_off(&notification)?;
    // With the database away, this host decides alone on what only it knows of, as it does for a call.
    if site.was_database_away() && digest.pending() > 0 && digest.free_at <= site.now() {
        on_host::release(&notification)?;
    }
    Ok(())
}

fn put_off(notification: &Notification) -> Result<()> {
    let (site, key) = (notification.site, notification.log.key);
    notification.step(|step| match Digest::find(step, key)? {
        Some(mut digest) => {
            digest.check_at = site.now() + TRY_AGAIN_AFTER;
            digest.save(site, step, key)
        }
        None => Ok(()),
    })
}
