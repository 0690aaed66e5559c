//! Work that falls due, done within a time budget at the end of a request by whichever worker wins it.

use super::flushers::{self, is_daemon_alive};
use super::{flushing, health::alerts, slot, time_budget};
use crate::db::WaitBudget;
use crate::declaration::{Features, Findings};
use crate::error::{Error, Failure};
use crate::site::{Site, last_start};
use crate::sys::clock::Deadline;
use crate::time::Seconds;
use crate::{cache, cluster, flush, outbox, sys};
use std::time::Duration;

/// A busy server puts the automatic flush off for this many intervals at most.
const MAX_BUSY_INTERVALS: i64 = 10;
/// For how many intervals after their last turn to flush scripts rely on web requests.
const SILENT_INTERVALS: i64 = 2;

/// The parts of housekeeping that are to be done now.
#[derive(Clone, Copy)]
pub struct Due {
    flush: bool,
    mail: bool,
    alerts: bool,
    refreshes: bool,
    /// One bit for each of the features' tasks, by its position.
    tasks: u64,
}

/// What this request should do, if anything. With nothing due it reads a few shared words and no more.
#[inline]
pub fn claim(site: &Site, features: &Features) -> Option<Due> {
    let mut due = besides_flush(site, features);
    due.flush = is_flush_due(site);
    if !due.is_any() {
        return None;
    }
    claim_what_is_due(site, due)
}

#[cold]
fn claim_what_is_due(site: &Site, mut due: Due) -> Option<Due> {
    if is_daemon_alive(site) {
        // The refreshes that this request has claimed are known to it alone, and so may its webhooks be.
        let mail =
            due.mail && site.store.get(slot::DAEMONS_WEBHOOKS) != fingerprint_of_webhooks(site);
        return Some(Due {
            refreshes: due.refreshes,
            mail,
            ..Due::NOTHING
        })
        .filter(Due::is_any);
    }
    due.flush = due.flush && claim_flush(site);
    due.is_any().then_some(due)
}

/// 0 if there are none.
fn fingerprint_of_webhooks(site: &Site) -> u64 {
    let names = site.settings.webhooks.usable().map(|(name, _)| name);
    names.fold(0, |sum, name| {
        sum.wrapping_add(site.store.fingerprint(name.as_bytes()))
    })
}

#[inline(always)]
fn besides_flush(site: &Site, features: &Features) -> Due {
    let mut tasks = 0;
    for (position, task) in features.tasks().iter().enumerate() {
        if (task.is_due)(site) {
            tasks |= 1 << position;
        }
    }
    Due {
        flush: false,
        mail: outbox::is_due(site)
            || outbox::webhook::is_due(site)
            || cluster::outbox::is_waiting(site),
        alerts: alerts::is_due(site),
        refreshes: site.has_postponed(),
        tasks,
    }
}

#[inline]
fn is_flush_due(site: &Site) -> bool {
    let interval = site.settings.auto_flush;
    interval != 0
        && site
            .store
            .is_due(slot::FLUSH_AT, site.now(), Seconds(interval))
}

/// True for the one request that is to flush now.
#[cold]
fn claim_flush(site: &Site) -> bool {
    let store = &site.store;
    let now = site.now();
    let interval = Seconds(site.settings.auto_flush);
    let was_due_at = store.get(slot::FLUSH_AT);
    if !store.claim(slot::FLUSH_AT, now, interval) {
        return false;
    }
    if site.runtime.is_web {
        store.set(
            slot::REQUESTS_FLUSH_UNTIL,
            now + interval * SILENT_INTERVALS,
        );
    }

    // Each host drifts to a phase of its own, so that hosts started together do not flush together.
    let is_new_store = was_due_at.if_set().is_none();
    let longest_drift = interval.0 as u64 / if is_new_store { 2 } else { 5 };
    let drift = Seconds((sys::random() % (longest_drift + 1)) as i64);
    store.set(slot::FLUSH_AT, now + interval - drift);
    if is_new_store || !super::is_busy(site.settings.busy_load) {
        store.set(slot::BUSY_SINCE, None);
        return !is_new_store;
    }

    let busy_since = match store.get(slot::BUSY_SINCE) {
        Some(since) if since <= now => since,
        _ => was_due_at.min(now),
    };
    let last_moment = busy_since + interval * MAX_BUSY_INTERVALS;
    if now >= last_moment {
        store.set(slot::BUSY_SINCE, None);
        return true;
    }
    store.set(slot::BUSY_SINCE, Some(busy_since));
    store.bring_forward(slot::FLUSH_AT, last_moment);
    false
}

impl Due {
    const NOTHING: Self = Self {
        flush: false,
        mail: false,
        alerts: false,
        refreshes: false,
        tasks: 0,
    };

    #[inline]
    fn is_any(&self) -> bool {
        self.flush || self.mail || self.alerts || self.refreshes || self.tasks != 0
    }

    /// Never fails: what goes wrong is counted and logged. A part that would start late is left to the next request.
    pub fn run(self, site: &Site, features: &Features, budget: WaitBudget) {
        // A visitor who has just waited for a query in vain is not kept waiting for it again.
        let may_refresh = budget != WaitBudget::Page || site.has_time_to_wait();
        let length = time_budget::length(site, budget);
        let _time_budget = site.begin_time_budget(length);
        let late = Deadline::after(length / 3);
        if self.mail {
            send_mail(site, budget);
        }
        if self.flush && late.passed() {
            site.store.set(slot::FLUSH_AT, site.now());
        } else if self.flush {
            flush(site, features, budget);
        }
        if self.refreshes && may_refresh && !late.passed() {
            refresh(site, budget);
        }
        for (position, task) in features.tasks().iter().enumerate() {
            let is_due = self.tasks & 1 << position != 0;
            if is_due
                && !late.passed()
                && let Err(error) = (task.run)(site, budget, last_start(budget))
            {
                report(site, &error);
            }
        }
        if self.alerts && !self.flush && !late.passed() {
            watch(site, features);
        }
        if site.owes(outbox::slot::DELIVERING) && !late.passed() {
            send_mail(site, budget);
        }
    }
}

fn send_mail(site: &Site, budget: WaitBudget) {
    let delivery = cluster::outbox::fetch_and_deliver(site, budget, outbox::Occasion::Due);
    if delivery.was_slow {
        time_budget::stretch(site);
    }
}

fn flush(site: &Site, features: &Features, budget: WaitBudget) {
    match flushing::write(site, features, budget, Some(last_start(budget))) {
        Ok(written) if written.is_partial => site.store.set(slot::FLUSH_AT, site.now()),
        Ok(_) => {}
        Err(error) => {
            if error.failure() == Some(Failure::OutOfTime) {
                time_budget::stretch(site);
            }
            report(site, &error);
        }
    }
}

fn refresh(site: &Site, budget: WaitBudget) {
    if let Err(error) = cache::refresh::run_postponed(site, budget) {
        if error.failure() == Some(Failure::Slow) {
            time_budget::stretch(site);
        }
        report(site, &error);
    }
}

/// For a script, which has no response to refresh after: runs the queries that were too slow for its calls.
pub fn refresh_for_a_script(site: &Site) {
    let budget = WaitBudget::Housekeeping;
    let _time_budget = site.begin_time_budget(time_budget::length(site, budget));
    refresh(site, budget);
}

/// A flush does this too, so it is left to one that is under way.
fn watch(site: &Site, features: &Features) {
    if let Some(_job_lock) = site.store.hold(flush::slot::FLUSHING, Duration::ZERO)
        && alerts::is_due(site)
    {
        alerts::watch(site, features, Findings::default());
    }
}

/// It is no fault that another process is doing the work.
fn report(site: &Site, error: &Error) {
    if !matches!(error, Error::Busy(_)) {
        site.fault(error);
    }
}

/// One beat of `tally flush --every`, between its flushes.
pub fn serve(site: &Site, features: &Features) {
    flushers::note_that_the_daemon_is_alive(site);
    site.store
        .set(slot::DAEMONS_WEBHOOKS, fingerprint_of_webhooks(site));
    besides_flush(site, features).run(site, features, WaitBudget::Housekeeping);
}
