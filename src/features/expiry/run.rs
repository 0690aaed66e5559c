//! Runs whichever of the week's steps are due: once, across processes and hosts, resuming where a killed run stopped.

use super::fetch::Fetcher;
use super::record::DELTAS;
use super::report::Report;
use super::silence::Silence;
use super::slot;
use super::steps;
use super::tables::{self, Phase, State};
use super::verdict::Checked;
use super::week::Week;
use crate::cluster;
use crate::cluster::outbox;
use crate::crash_point;
use crate::day::DAY;
use crate::db::{Db, Patience};
use crate::error::{Error, Result, quoted};
use crate::flush::Flusher;
use crate::site::Site;
use crate::sys::clock::{Clock, Deadline};
use crate::time::Seconds;
use std::time::Duration;

/// The state is looked at this often in any case, since another host may have left a step unfinished.
const LONGEST_PAUSE: Seconds = Seconds::HOUR;
const RETRY_AFTER: Seconds = Seconds::MINUTE;
const LEASE: i64 = 120;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Move,
    Recheck,
    Mail,
}

impl Step {
    pub fn name(self) -> &'static str {
        ["move", "recheck", "mail"][self as usize]
    }

    /// The state after this step.
    pub fn done(self, state: State, local_now: i64) -> State {
        match self {
            Self::Move => State {
                phase: Phase::Rechecking,
                ..State::finished(Week::of(local_now))
            },
            Self::Recheck => State {
                phase: Phase::Rechecked,
                ..state
            },
            Self::Mail => State::finished(state.week),
        }
    }

    pub fn due(state: State, local_now: i64) -> Option<Self> {
        match state.phase {
            // A missed Monday is caught up, unless a new Monday has come too: its mail then covers both weeks.
            Phase::Rechecked
                if state.week < Week::of(local_now) && local_now < Week::of(local_now).monday() =>
            {
                Some(Self::Mail)
            }
            _ if state.week < Week::of(local_now) => Some(Self::Move),
            Phase::Rechecking => Some(Self::Recheck),
            Phase::Rechecked if local_now >= state.week.monday() => Some(Self::Mail),
            _ => None,
        }
    }
}

/// For a site that has no state yet. Arriving after Monday, it waits for Sunday.
pub fn first_state(local_now: i64) -> State {
    let week = Week::of(local_now);
    State::finished(if local_now < week.monday() + DAY {
        Week(week.0 - 1)
    } else {
        week
    })
}

pub fn page_timeout(patience: Patience) -> Duration {
    Duration::from_secs(if patience == Patience::Page { 2 } else { 10 })
}

#[inline]
pub fn is_due(site: &Site) -> bool {
    !site.settings.expiry.hosts.is_empty()
        && site.store.is_due(slot::RUN_AT, site.now(), LONGEST_PAUSE)
}

/// With a deadline, stops after the page in hand once it has passed.
pub fn run(site: &Site, patience: Patience, deadline: Option<Deadline>) -> Result<Report> {
    if site.settings.expiry.hosts.is_empty() {
        return Err(Error::Setting(
            "tally.expiry_hosts is empty, so no page can be rechecked; list the site's hosts there"
                .into(),
        ));
    }
    let wait = Duration::from_secs(if deadline.is_none() { 10 } else { 0 });
    let _duty = site
        .store
        .hold(slot::CHECKING, wait)
        .ok_or(Error::Busy("running the expiry checker"))?;
    site.store.set(slot::RUN_AT, site.now() + RETRY_AFTER);
    Flusher::new(site, patience)?.flush_only(&DELTAS)?;
    site.database(patience, |db| {
        db.with_tables(all_tables, |db| super::wrong_clock::guard(site, db))
    })?;
    if deadline.is_some() {
        super::wrong_clock::refuse_a_leap(site)?;
    }
    let mut run = Run {
        site,
        patience,
        deadline,
        local_now: site.local_now().0,
        report: Report::default(),
    };
    let read = |db: &mut Db| db.with_tables(all_tables, State::read);
    loop {
        let state = site
            .database(patience, read)?
            .map_or_else(|| run.change(|_, state| Ok(*state)), Ok)?;
        site.store.set(slot::MOVED_WEEK, state.week.0);
        let Some(step) = Step::due(state, run.local_now) else {
            let next = if state.phase == Phase::Rechecked {
                state.week.monday()
            } else {
                state.week.end()
            };
            site.store.set(
                slot::RUN_AT,
                site.now() + Seconds(next - run.local_now).min(LONGEST_PAUSE),
            );
            return Ok(run.report);
        };
        if !if step == Step::Recheck {
            run.recheck()?
        } else {
            run.switch(step)?
        } {
            run.report.is_unfinished = true;
            return Ok(run.report);
        }
        crash_point!("expiry-step-done");
    }
}

fn all_tables() -> Vec<crate::db::Table> {
    [tables::all(), vec![outbox::table()]].concat()
}

struct Run<'a> {
    site: &'a Site,
    patience: Patience,
    deadline: Option<Deadline>,
    local_now: i64,
    report: Report,
}

impl Run<'_> {
    /// A transaction on the locked state, which is saved as `work` leaves it.
    fn change<T>(&self, mut work: impl FnMut(&mut Db, &mut State) -> Result<T>) -> Result<T> {
        let mut locked = |db: &mut Db| {
            let mut state = State::lock(db, first_state(self.local_now))?;
            let value = work(db, &mut state)?;
            crash_point!("expiry-committing");
            state.save(db).map(|()| value)
        };
        self.site.database(self.patience, |db| {
            all_tables().iter().try_for_each(|table| db.create(table))?;
            let engines =
                [tables::LIVE, tables::TEMP, tables::LAST_WEEK].map(|table| db.weak_engine(table));
            db.exclusively(
                engines.iter().any(|engine| matches!(engine, Ok(Some(_)))),
                &mut locked,
            )
        })
    }

    /// The move or the mail, unless another host has just done it.
    fn switch(&mut self, step: Step) -> Result<bool> {
        let mails = self.change(|db, state| {
            let mut mails = Report::default();
            if Step::due(*state, self.local_now) != Some(step) {
                return Ok(None);
            } else if step == Step::Move {
                self.site.store.set(slot::SILENCE, 0);
                steps::move_live(db)?;
            } else {
                self.site.store.set(cluster::slot::IS_USED, true); // Should this process die, a flush then finds the mail.
                steps::queue_mail(self.site, db, |mail| mails.add_mail(mail))?;
            }
            *state = step.done(*state, self.local_now);
            Ok(Some(mails.mails))
        })?;
        if let Some(mails) = mails {
            if !mails.is_empty() {
                outbox::announce(self.site);
            }
            self.report.mails.extend(mails);
            self.report.steps.push(step);
        }
        Ok(true)
    }

    /// False if time ran out, or another host is at it.
    fn recheck(&mut self) -> Result<bool> {
        let (site, host) = (self.site, self.site.host_id());
        // The rest of a slice is for saving the verdicts.
        let usual = page_timeout(self.patience);
        let timeout = usual.min(site.deadline_after(2 * usual).left() * 2 / 3);
        let fetcher = Fetcher::new(&site.settings.expiry, timeout);
        let is_a_slice = self.deadline.is_some();
        if is_a_slice {
            fetcher
                .silence
                .set(Silence::from_word(site.store.get(slot::SILENCE)));
        }
        let must_pause = || is_a_slice && fetcher.has_timed_out.get();
        let (mut done, mut after) = (Vec::<(i64, Checked)>::new(), 0);
        loop {
            // This host's own lease never stands in its way: holding the duty shows that its last run is over.
            let next = self.change(|db, state| {
                let now = Clock::REAL.now().0;
                if state.phase != Phase::Rechecking
                    || (state.host != host && (now..=now + 2 * LEASE).contains(&state.lease))
                {
                    return Ok(None);
                }
                done.iter()
                    .try_for_each(|(id, checked)| steps::save_verdict(db, *id, checked))?;
                (state.host, state.lease) = (host, now + LEASE);
                let pages = steps::unchecked(db, if done.is_empty() { 0 } else { after })?;
                if pages.is_empty() && done.is_empty() {
                    steps::end_recheck(site, db)?;
                    *state = Step::Recheck.done(*state, self.local_now);
                }
                Ok(Some(pages))
            })?;
            let Some(pages) = next else { return Ok(false) };
            if pages.is_empty() && done.is_empty() {
                site.store.set(slot::SILENCE, 0);
                self.report.steps.push(Step::Recheck);
                return Ok(true);
            }
            if must_pause() {
                // The worker is wanted for pages, and may itself be the one that the fetch was waiting for.
                site.store
                    .set(slot::RUN_AT, site.clock().now() + RETRY_AFTER);
                return Ok(false);
            }
            if !pages.is_empty() && !done.is_empty() && self.deadline.is_some_and(Deadline::passed)
            {
                site.store.make_due(slot::RUN_AT);
                return Ok(false);
            }
            done.clear();
            let save_by = Deadline::after(Duration::from_secs(5));
            for (id, hint) in pages {
                let checked = Checked::fetch(site, &fetcher, hint);
                site.store.set(slot::SILENCE, fetcher.silence.get().word());
                crash_point!("expiry-page-fetched");
                if checked.is_problem() {
                    let what =
                        quoted(format!("{}: {}", checked.page.url, checked.reason).as_bytes());
                    site.fault(&Error::Notice(format!(
                        "a page could not be rechecked, and `tally expiry list` shows all such: {what}"
                    )));
                }
                self.report.add(&checked);
                done.push((id, checked));
                after = id;
                if save_by.passed() || must_pause() || self.deadline.is_some_and(Deadline::passed) {
                    break;
                }
            }
        }
    }
}
