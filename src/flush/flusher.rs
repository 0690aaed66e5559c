//! The order of a flush: which kind of delta goes next, how many batches it gets, and when a failure ends it all.

use super::batch::{Batch, Sealer};
use super::deltas::{Deltas, Pruning};
use super::land::land;
use super::prune::{self, BatchIds};
use super::report::Report;
use super::slot;
use crate::db::{Db, WaitBudget};
use crate::error::{Error, Failure, Result, unless_it_panics};
use crate::site::Site;
use crate::sys::clock::Deadline;
use crate::sys::lock::Held;
use crate::{crash_point, store, trusted_time};
use std::time::Duration;

/// How long a caller with full wait budget waits for another flusher to finish.
const WAIT_FOR_ANOTHER: Duration = Duration::from_secs(10);
const MAX_DELTAS_A_BATCH: usize = 100_000;
/// A housekeeping run holds up a worker, so its batches are smaller.
const MAX_DELTAS_A_BATCH_IN_HOUSEKEEPING: usize = 10_000;

/// The one flusher of a store.
pub struct Flusher<'a> {
    site: &'a Site,
    budget: WaitBudget,
    _job_lock: Held<'a>,
}

impl<'a> Flusher<'a> {
    /// Fails if another process is flushing.
    pub fn new(site: &'a Site, budget: WaitBudget) -> Result<Self> {
        let wait = match budget {
            WaitBudget::Full => WAIT_FOR_ANOTHER,
            _ => Duration::ZERO,
        };
        Self::waiting(site, budget, wait)
    }

    /// Like [`Self::new`], and says how long to wait for another.
    pub fn waiting(site: &'a Site, budget: WaitBudget, wait: Duration) -> Result<Self> {
        let Some(job_lock) = site.store.hold(slot::FLUSHING, wait) else {
            return Err(Error::Busy("flushing"));
        };
        Ok(Self {
            site,
            budget,
            _job_lock: job_lock,
        })
    }

    /// Writes all that was recorded before the call. A housekeeping run gives a deadline, after which no kind
    /// starts a second batch. A kind that fails holds back only itself, and the first error is returned.
    pub fn flush(&self, kinds: &[&Deltas], deadline: Option<Deadline>) -> Result<Report> {
        let site = self.site;
        let store = &site.store;
        // A store's first trusted time is that of its last flush, which this one is about to replace.
        trusted_time::on_this_host(site);
        store.set(slot::TRIED_AT, Some(site.now()));

        let mut report = Report::default();
        let flushed = self.flush_in_turn(kinds, deadline, &mut report);
        store.tidy();
        // Even after a failure: limits, mail and the backlog then survive a power cut.
        let synced = store.sync();
        crash_point!("flush-finished");
        site.log_notices();

        if let Err(error) = flushed.and(synced) {
            store.add(slot::FAILURES, 1);
            store.set_text(slot::ERROR, &error.to_string());
            return Err(error);
        }
        store.set(slot::FAILURES, 0);
        if !report.is_partial {
            self.note_whole_flush(kinds);
        }
        Ok(report)
    }

    /// Writes one kind of delta, for a caller that is about to work on its tables.
    pub fn flush_only(&self, deltas: &Deltas) -> Result<()> {
        self.flush_kind(deltas, None, &mut Report::default())
    }

    /// Once an hour, deletes old rows, and then has `more` do the same.
    ///
    /// `is_whole` says that this flusher has just written everything. Only then may the ids of batches go.
    pub fn prune(
        &self,
        kinds: &[&Deltas],
        is_whole: bool,
        more: impl Fn(&mut Db, Pruning) -> Result<()>,
    ) -> Result<()> {
        let ids = if is_whole {
            BatchIds::Prune
        } else {
            BatchIds::Keep
        };
        prune::if_due(self.site, self.budget, kinds, ids, more)
    }

    fn note_whole_flush(&self, kinds: &[&Deltas]) {
        let store = &self.site.store;
        let now = self.site.now();
        store.set(store::slot::FLUSHED_AT, Some(now));
        store.set(store::slot::BACKLOG_SINCE, None);
        // Whatever is there now came during the flush.
        if kinds.iter().any(|deltas| self.may_have(deltas)) {
            store.set(store::slot::BACKLOG_SINCE, Some(now));
        }
    }

    fn may_have(&self, deltas: &Deltas) -> bool {
        self.site.store.shards_with(deltas.kind).next().is_some()
    }

    /// A housekeeping run stops at the first locked table, and the next run starts with the kind after it, so each gets its
    /// turn. Any other flush goes on to a second locked table, which shows that the whole database is held.
    fn flush_in_turn(
        &self,
        kinds: &[&Deltas],
        deadline: Option<Deadline>,
        report: &mut Report,
    ) -> Result<()> {
        let store = &self.site.store;
        let has_time_budget = deadline.is_some();
        let first = if has_time_budget {
            store.get(slot::FIRST_KIND_TO_FLUSH) as usize % kinds.len()
        } else {
            0
        };
        let mut may_pass_a_lock = !has_time_budget;
        let mut first_error = None;
        for position in (first..kinds.len()).chain(0..first) {
            let deltas = kinds[position];
            report.begin_turn(deltas.name);
            let outcome = unless_it_panics(|| self.flush_kind(deltas, deadline, report));
            let Err(error) = outcome.flatten() else {
                continue;
            };
            let failure = error.failure();
            first_error.get_or_insert(error);
            match failure {
                Some(Failure::Locked) if may_pass_a_lock => may_pass_a_lock = false,
                Some(Failure::Locked | Failure::OutOfTime) => {
                    store.set(slot::FIRST_KIND_TO_FLUSH, position as u64 + 1);
                    break;
                }
                Some(Failure::Away) => break,
                _ => {}
            }
        }
        first_error.map_or(Ok(()), Err)
    }

    fn flush_kind(
        &self,
        deltas: &Deltas,
        deadline: Option<Deadline>,
        report: &mut Report,
    ) -> Result<()> {
        if !self.may_have(deltas) {
            return Ok(());
        }
        let max_deltas = match deadline {
            Some(_) => MAX_DELTAS_A_BATCH_IN_HOUSEKEEPING,
            None => MAX_DELTAS_A_BATCH,
        };
        let mut sealer = Sealer::new(&self.site.store, deltas.kind, max_deltas);
        for unfinished in sealer.begin()? {
            self.land(deltas, unfinished, report)?;
        }
        if sealer.has_more() {
            // Nothing is sealed during an outage, so new hits go on adding to the records that are there.
            self.site.database(self.budget, |_| Ok(()))?;
        }
        let earlier_batches = report.batches;
        while sealer.has_more() {
            // Each kind gets one batch however late it is, or a busy one would starve those after it.
            let has_had_one = report.batches > earlier_batches;
            if has_had_one && deadline.is_some_and(Deadline::passed) {
                report.is_partial = true;
                break;
            }
            self.land(deltas, sealer.seal(), report)?;
        }
        // A shard that was passed over may hold part of an earlier batch, and a cached entry notes only the last.
        let invalidate = |_: &Error| self.site.store.invalidate_cache(deltas.kind);
        sealer.finish().inspect_err(invalidate)
    }

    fn land(&self, deltas: &Deltas, batch: Batch, report: &mut Report) -> Result<()> {
        if !batch.copies.is_empty() {
            report.add(land(self.site, self.budget, deltas, batch)?);
        }
        Ok(())
    }
}
