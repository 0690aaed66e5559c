//! The recheck: fetches each page of the queue, and saves its verdict.
//!
//! Transactions and fetches take turns, so that no lock is held while a web server answers. Each transaction saves
//! the verdicts so far, renews this host's lease and takes more pages. A run that is killed loses only a few fetches.

use super::fetch::{Fetcher, page_timeout};
use super::queue::{self, Queued};
use super::report::Report;
use super::runner::{Progress, Runner};
use super::slot;
use super::stage::Stage;
use super::state::{Lease, Phase, State};
use super::timeout_streak::TimeoutStreak;
use super::verdict::Checked;
use crate::crash_point;
use crate::db::Db;
use crate::error::{Error, Result, quoted};
use crate::site::Site;
use crate::sys::clock::{Clock, Deadline};
use crate::time::Seconds;
use std::time::Duration;

/// The pause after a run that has failed, or in which a fetch timed out.
pub const RETRY_AFTER: Seconds = Seconds::MINUTE;
const SAVE_EVERY: Duration = Duration::from_secs(5);

struct Recheck<'a> {
    runner: &'a Runner<'a>,
    host: i64,
    fetcher: Fetcher<'a>,
    /// The pages that have been fetched since verdicts were last saved.
    judged: Vec<Judged>,
}

struct Judged {
    /// Of the page's row in the queue.
    id: i64,
    checked: Checked,
}

enum Next {
    /// If the list is empty, the next transaction searches the queue from its start.
    Fetch(Vec<Queued>),
    Ended,
    /// Another host holds the lease, or has finished the recheck.
    LeftToAnother,
}

pub fn recheck(runner: &Runner, report: &mut Report) -> Result<Progress> {
    let site = runner.site;
    let mut recheck = Recheck::new(runner);
    loop {
        let next = runner.change_state(|db, state| recheck.save_and_take_more(db, state))?;
        let pages = match next {
            Next::Fetch(pages) => pages,
            Next::LeftToAnother => return Ok(Progress::Unfinished),
            Next::Ended => {
                site.store.set(slot::TIMEOUT_STREAK, TimeoutStreak::NONE);
                report.stages.push(Stage::Recheck);
                return Ok(Progress::Done);
            }
        };
        if recheck.must_pause() {
            let retry_at = site.clock().now() + RETRY_AFTER;
            site.store.set(slot::RUN_AT, retry_at);
            return Ok(Progress::Unfinished);
        }
        // However short the time budget is, one page is judged, so that the recheck comes to an end.
        let has_judged_some = !recheck.judged.is_empty();
        if has_judged_some && !pages.is_empty() && runner.is_out_of_time() {
            site.store.make_due(slot::RUN_AT);
            return Ok(Progress::Unfinished);
        }
        recheck.judge_some(pages, report);
    }
}

impl<'a> Recheck<'a> {
    fn new(runner: &'a Runner) -> Self {
        let site = runner.site;
        let fetcher = Fetcher::new(&site.settings.expiry, timeout(runner));
        if runner.has_time_budget() {
            fetcher.timeouts.set(site.store.get(slot::TIMEOUT_STREAK));
        }
        Self {
            runner,
            host: site.host_id(),
            fetcher,
            judged: Vec::new(),
        }
    }

    fn save_and_take_more(&self, db: &mut Db, state: &mut State) -> Result<Next> {
        let now = Clock::REAL.now();
        if state.phase != Phase::Rechecking || state.lease.keeps_out(self.host, now) {
            return Ok(Next::LeftToAnother);
        }
        for judged in &self.judged {
            queue::save_verdict(db, judged.id, &judged.checked)?;
        }
        state.lease = Lease::taken_by(self.host, now);

        let last_id = self.judged.last().map_or(0, |judged| judged.id);
        let pages = queue::without_verdict(db, last_id)?;
        if pages.is_empty() && self.judged.is_empty() {
            queue::end_recheck(self.runner.site, db)?;
            *state = Stage::Recheck.state_after(*state, self.runner.now);
            return Ok(Next::Ended);
        }
        Ok(Next::Fetch(pages))
    }

    /// Judges pages until it is time to save their verdicts.
    fn judge_some(&mut self, pages: Vec<Queued>, report: &mut Report) {
        let site = self.runner.site;
        let save_by = Deadline::after(SAVE_EVERY);
        self.judged.clear();
        for Queued { id, page } in pages {
            let checked = Checked::fetch(site, &self.fetcher, page);
            site.store
                .set(slot::TIMEOUT_STREAK, self.fetcher.timeouts.get());
            crash_point!("expiry-page-fetched");
            if checked.is_problem() {
                log_problem(site, &checked);
            }
            report.add(&checked);
            self.judged.push(Judged { id, checked });
            if save_by.passed() || self.must_pause() || self.runner.is_out_of_time() {
                return;
            }
        }
    }

    /// Housekeeping stops at its first timeout. Its worker is needed for requests, and the fetch may even have been
    /// waiting for this very worker.
    fn must_pause(&self) -> bool {
        self.runner.has_time_budget() && self.fetcher.has_timed_out.get()
    }
}

/// The timeout for one page. It is at most two thirds of the time budget that is left, so that the verdicts can be
/// saved.
fn timeout(runner: &Runner) -> Duration {
    let usual = page_timeout(runner.budget);
    let left = runner.site.deadline_after(2 * usual).left();
    usual.min(left * 2 / 3)
}

fn log_problem(site: &Site, checked: &Checked) {
    let problem = format!("{}: {}", checked.page.url, checked.reason);
    site.fault(&Error::Notice(format!(
        "a page could not be rechecked, and `tally expiry list` shows all such: {}",
        quoted(problem.as_bytes())
    )));
}
