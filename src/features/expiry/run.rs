//! Runs whichever of the week's stages are due: once, across processes and hosts, resuming where a killed run stopped.

use super::recheck::{RETRY_AFTER, recheck};
use super::report::{Report, heading};
use super::runner::{Progress, Runner, needed_tables};
use super::stage::Stage;
use super::timeout_streak::TimeoutStreak;
use super::write::DELTAS;
use super::{queue, slot, wrong_clock};
use crate::cluster::{self, outbox};
use crate::crash_point;
use crate::db::{Db, WaitBudget};
use crate::error::{Error, Result};
use crate::flush::Flusher;
use crate::site::Site;
use crate::sys::clock::Deadline;
use crate::time::Seconds;
use std::time::Duration;

/// The state is polled at least this often, since another host may have left a stage unfinished.
const MAX_PAUSE: Seconds = Seconds::HOUR;
/// How long `tally expiry run` waits for another run to end.
const WAIT_FOR_JOB_LOCK: Duration = Duration::from_secs(10);

#[inline]
pub fn is_due(site: &Site) -> bool {
    !site.settings.expiry.hosts.is_empty() && site.store.is_due(slot::RUN_AT, site.now(), MAX_PAUSE)
}

/// Stops after the current page once the deadline has passed.
pub fn run_in_housekeeping(site: &Site, budget: WaitBudget, deadline: Deadline) -> Result<()> {
    run(site, budget, Some(deadline))?;
    Ok(())
}

pub fn run_to_the_end(site: &Site) -> Result<Report> {
    run(site, WaitBudget::Full, None)
}

fn run(site: &Site, budget: WaitBudget, deadline: Option<Deadline>) -> Result<Report> {
    if site.settings.expiry.hosts.is_empty() {
        return Err(Error::Setting(
            "tally.expiry_hosts is empty, so no page can be rechecked; list the site's hosts there"
                .into(),
        ));
    }
    let has_time_budget = deadline.is_some();
    let wait = if has_time_budget {
        Duration::ZERO
    } else {
        WAIT_FOR_JOB_LOCK
    };
    let Some(_job_lock) = site.store.hold(slot::CHECKING, wait) else {
        return Err(Error::Busy("running the expiry checker"));
    };
    // Set first, so that a run that fails or is killed is retried after this pause.
    site.store.set(slot::RUN_AT, site.now() + RETRY_AFTER);
    site.settings.require_zone()?;

    Flusher::new(site, budget)?.flush_only(&DELTAS)?;
    site.database(budget, |db| {
        db.with_tables(|| needed_tables(site), |db| wrong_clock::guard(site, db))
    })?;
    if has_time_budget {
        wrong_clock::refuse_a_leap(site)?;
    }
    run_due_stages(&Runner {
        site,
        budget,
        deadline,
        now: site.local_now(),
    })
}

fn run_due_stages(runner: &Runner) -> Result<Report> {
    let site = runner.site;
    let mut report = Report::default();
    loop {
        let state = runner.state()?;
        site.store.set(slot::MOVED_WEEK, state.week);
        let Some(stage) = Stage::due(state, runner.now) else {
            let until_next = Stage::next_due_at(state).since(runner.now);
            let pause = until_next.min(MAX_PAUSE);
            site.store.set(slot::RUN_AT, site.now() + pause);
            return Ok(report);
        };
        let progress = match stage {
            Stage::Move => move_pages(runner, &mut report)?,
            Stage::Recheck => recheck(runner, &mut report)?,
            Stage::Mail => mail_owners(runner, &mut report)?,
        };
        if progress == Progress::Unfinished {
            report.is_unfinished = true;
            return Ok(report);
        }
        crash_point!("expiry-step-done");
    }
}

fn move_pages(runner: &Runner, report: &mut Report) -> Result<Progress> {
    let moved = if_still_due(runner, Stage::Move, |db| {
        runner
            .site
            .store
            .set(slot::TIMEOUT_STREAK, TimeoutStreak::NONE);
        queue::move_live(db)
    })?;
    if moved.is_some() {
        report.stages.push(Stage::Move);
    }
    Ok(Progress::Done)
}

fn mail_owners(runner: &Runner, report: &mut Report) -> Result<Progress> {
    let site = runner.site;
    let headings = if_still_due(runner, Stage::Mail, |db| {
        // Should this process die, a flush then finds the mail.
        site.store.set(cluster::slot::IS_USED, true);
        let mut headings = Vec::new();
        queue::queue_mail(site, db, |mail| headings.push(heading(mail)))?;
        Ok(headings)
    })?;
    if let Some(headings) = headings {
        if !headings.is_empty() {
            outbox::announce(site);
        }
        report.mails.extend(headings);
        report.stages.push(Stage::Mail);
    }
    Ok(Progress::Done)
}

/// Does a whole stage in one transaction. None if another host has just done it.
fn if_still_due<T>(
    runner: &Runner,
    stage: Stage,
    mut work: impl FnMut(&mut Db) -> Result<T>,
) -> Result<Option<T>> {
    runner.change_state(|db, state| {
        if Stage::due(*state, runner.now) != Some(stage) {
            return Ok(None);
        }
        let value = work(db)?;
        *state = stage.state_after(*state, runner.now);
        Ok(Some(value))
    })
}
