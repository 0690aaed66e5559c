//! The reader's side: it shows the cached answer if it may, and otherwise asks the database.

use super::Question;
use super::kept::{Kept, cache_of, update};
use super::refresh::{Refreshed, refresh};
use crate::db::WaitBudget;
use crate::error::{Error, Failure, Result};
use crate::flush::read::cache::{Cache, KEPT_FOR};
use crate::flush::read::others;
use crate::flush::read::snapshot::View;
use crate::flush::read::standing::{Freshness, RETRY_AFTER};
use crate::flush::slot;
use crate::site::Site;
use crate::sys::lock::Held;

/// A copy of the deltas and of the answer takes microseconds, so flushes seldom come between even once.
const MAX_TRIES: u32 = 16;

/// A page gets what is known, and is degraded, if the database cannot answer. Others get a fresh answer, or the error.
pub fn ask<Q: Question>(site: &Site, budget: WaitBudget, question: &Q) -> Result<View<Q::Stored>> {
    let asker = Asker {
        site,
        budget,
        question,
        cache: cache_of(site, question),
    };
    if budget == WaitBudget::Page {
        return asker.ask_for_a_page();
    }
    let _turn = asker.take_a_turn()?;
    Ok(asker.refresh()?.answer())
}

/// Notes that the cached answer has turned out not to be enough, so that it is read again.
pub fn outdate<Q: Question>(site: &Site, question: &Q) -> Result<()> {
    update(&cache_of(site, question), |kept: Option<Kept<Q>>| {
        let mut kept = kept.filter(|kept| kept.outdated_at.is_none())?;
        kept.outdated_at = Some(site.now());
        Some(kept)
    })
}

struct Asker<'a, Q: Question> {
    site: &'a Site,
    budget: WaitBudget,
    question: &'a Q,
    cache: Cache<'a>,
}

impl<'a, Q: Question> Asker<'a, Q> {
    fn ask_for_a_page(&self) -> Result<View<Q::Stored>> {
        let site = self.site;
        let mut known = self.known()?;
        if known.kept.freshness(site) == Freshness::Unvouched
            && let Err(error) = others::look_if_due(site, WaitBudget::Page, Q::about().kind)
        {
            site.degrade(&error);
            return Ok(known.stale_answer());
        }
        if !self.must_ask(&known.kept) {
            return self.without_asking(known);
        }
        let turn = self.take_a_turn();
        if Q::IS_HEAVY {
            known = self.known()?;
            if !self.must_ask(&known.kept) {
                return self.without_asking(known);
            }
        }
        let error = match turn {
            Ok(_turn) => match self.refresh() {
                Ok(refreshed) => return Ok(refreshed.answer()),
                Err(error) => error,
            },
            Err(error) => {
                self.leave_to_a_worker()?;
                error
            }
        };
        site.degrade(&error);
        Ok(self.known()?.stale_answer())
    }

    fn must_ask(&self, kept: &Kept<Q>) -> bool {
        let site = self.site;
        let can_be_shown = matches!(kept.freshness(site), Freshness::Fresh | Freshness::Due);
        let is_hopeless = site.runtime.is_web && kept.is_too_slow_for_pages(site);
        !can_be_shown && !is_hopeless && !kept.is_resting_after_a_failure(site)
    }

    fn without_asking(&self, known: Refreshed<Q>) -> Result<View<Q::Stored>> {
        let site = self.site;
        let freshness = known.kept.freshness(site);
        if freshness != Freshness::Fresh && !known.kept.is_resting_after_a_failure(site) {
            self.want(&known.kept)?;
        }
        if matches!(freshness, Freshness::Fresh | Freshness::Due) {
            return Ok(known.answer());
        }
        site.is_degraded.set(true);
        Ok(known.stale_answer())
    }

    fn want(&self, kept: &Kept<Q>) -> Result<()> {
        if !kept.is_wanted {
            update(&self.cache, |latest: Option<Kept<Q>>| {
                let mut latest = latest
                    .filter(|latest| !latest.is_wanted && latest.standing == kept.standing)?;
                latest.is_wanted = true;
                latest.expires_at = self.site.now() + KEPT_FOR;
                Some(latest)
            })?;
        }
        // Each time, since the worker that cleared this may have died.
        self.site.store.set(slot::HAS_WANTED_ANSWERS, true);
        Ok(())
    }

    /// For a page that has waited in vain, so that the next ones need not.
    fn leave_to_a_worker(&self) -> Result<()> {
        let site = self.site;
        update(&self.cache, |kept| {
            let mut kept = kept.unwrap_or_else(|| Kept::never_read(site, self.question));
            kept.is_wanted = true;
            kept.retry_at = Some(site.clock().now() + RETRY_AFTER);
            Some(kept)
        })?;
        site.store.set(slot::HAS_WANTED_ANSWERS, true);
        Ok(())
    }

    /// What is cached, with the deltas of the same moment.
    fn known(&self) -> Result<Refreshed<Q>> {
        let mark = || self.site.store.flush_sequence(Q::about().kind);
        for _ in 0..MAX_TRIES {
            let mark_before = mark();
            let deltas = self.question.deltas(self.site)?;
            let kept = self.cache.load()?;
            if mark() == mark_before {
                let kept = kept.unwrap_or_else(|| Kept::never_read(self.site, self.question));
                return Ok(Refreshed { kept, deltas });
            }
        }
        Err(Error::Busy("flushing"))
    }

    /// None for a question that is not heavy, and so needs no turn.
    fn take_a_turn(&self) -> Result<Option<Held<'a>>> {
        if !Q::IS_HEAVY {
            return Ok(None);
        }
        let turn = self.site.wait_for_job_lock(slot::READING, self.budget)?;
        let why =
            "another process is still at a long read of the database, and this one waits its turn";
        turn.map(Some)
            .ok_or_else(|| Error::database(Failure::OutOfTime, why))
    }

    fn refresh(&self) -> Result<Refreshed<Q>> {
        refresh(self.site, self.budget, self.question, &self.cache)
    }
}

impl<Q: Question> Refreshed<Q> {
    fn answer(self) -> View<Q::Stored> {
        let Self { kept, mut deltas } = self;
        deltas.retain(|delta| delta.batch().is_none_or(|id| !kept.landed.contains(&id)));
        View {
            stored: kept.stored,
            unflushed: deltas,
            is_stale: false,
        }
    }

    fn stale_answer(self) -> View<Q::Stored> {
        View {
            is_stale: true,
            ..self.answer()
        }
    }
}
