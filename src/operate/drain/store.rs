//! The drain of one store: messages, then counts, and again while what stands in the way may pass.

use super::{Ending, left_messages, messages};
use crate::cluster;
use crate::db::WaitBudget;
use crate::declaration::Features;
use crate::error::{Error, Failure, Result};
use crate::features::limits;
use crate::flush::Flusher;
use crate::operate::backlog::Backlog;
use crate::operate::{application, flushers, interim};
use crate::outbox::queue;
use crate::site::Site;
use crate::sys::clock::Deadline;
use std::time::Duration;

/// So that a stalled mail server leaves time for the counts.
const MAX_SENDING_TIME: Duration = Duration::from_secs(3);
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(200);

/// An error says what is left, and why.
pub fn drain(site: &Site, features: &Features, ending: Ending, deadline: Deadline) -> Result<()> {
    if ending.is_of_a_script() && flushers::are_others_flushing(site) {
        return Ok(());
    }
    if ending == Ending::Stop {
        flushers::note_that_requests_have_ended(site);
    }
    let _time_budget = site.begin_time_budget(deadline.left());
    let emptied = interim::empty(site, features, WaitBudget::Housekeeping);
    let may_lose_folder = ending.may_lose_folder(site);
    // An SQLite database is no safer than the store, and no other host reads it.
    let is_leaving = may_lose_folder && cluster::is_possible(site);
    let unsent = messages::send(site, features, ending, MAX_SENDING_TIME);
    let save = || {
        let flushed = flush(site, features, deadline);
        if is_leaving {
            return flushed.and(left_messages::hand_over(site));
        }
        flushed
    };

    let mut saved = save();
    while saved.as_ref().is_err_and(|error| may_pass(error, ending))
        && deadline.left() > 2 * PAUSE_BETWEEN_TRIES
    {
        std::thread::sleep(PAUSE_BETWEEN_TRIES);
        // The first error is the cause. Later ones may only say that time is short.
        saved = save().or(saved);
    }
    // A heartbeat that stays costs only speed, so no more time goes on a database that has failed.
    if is_leaving
        && saved.is_ok()
        && let Err(error) = leave_the_cluster(site, deadline)
    {
        site.fault(&error);
    }
    let records = Backlog::of(site, features).total_records();
    let messages = waiting_messages(site);
    let cause = match saved.and(emptied) {
        Err(error) if records > 0 || is_leaving && messages > 0 => error.to_string(),
        _ if messages > 0 && may_lose_folder => unsent,
        _ => return Ok(()),
    };
    Err(Error::Loss(format!(
        "{records} records and {messages} messages are left: {cause}"
    )))
}

/// Its batches are as small as housekeeping's, so that a large backlog is saved in part if it cannot be in full.
fn flush(site: &Site, features: &Features, deadline: Deadline) -> Result<()> {
    let flusher = Flusher::new(site, WaitBudget::Housekeeping)?;
    let report = flusher.flush(features.deltas(), Some(deadline))?;
    if report.is_partial {
        return Err(Error::database(Failure::OutOfTime, "time ran out"));
    }
    application::collect(site, features, WaitBudget::Housekeeping)
}

/// The host that takes this one's place may have started already, and gets what this one has allowed alone.
fn leave_the_cluster(site: &Site, deadline: Deadline) -> Result<()> {
    if cluster::hosts::leave(site)? {
        limits::carry_into_the_cluster(site, deadline)?;
    }
    Ok(())
}

/// No script waits for a database to come back, or an outage would have cron's jobs pile up.
fn may_pass(error: &Error, ending: Ending) -> bool {
    match error.failure() {
        Some(failure) => failure.passes() && !ending.is_of_a_script(),
        None => matches!(error, Error::Busy(_) | Error::Stuck),
    }
}

fn waiting_messages(site: &Site) -> usize {
    let mut all = queue::list_all(site);
    all.retain(|queued| queued.progress.is_waiting());
    all.len()
}
