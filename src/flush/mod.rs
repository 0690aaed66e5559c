//! The flush: seal, write, acknowledge. It knows no feature by name.
//!
//! Every hit is in exactly one place: a live delta, a sealed batch, or the database. A batch's id is written
//! in the same transaction as its rows, so a batch that is tried again lands once.

mod batch;
pub mod read;
pub mod rejected;
pub mod slot;
mod write;

pub use write::{batches_table, weakness, write_once};

use crate::db::{Db, Patience, Table};
use crate::error::{Error, Failure, Result, unless_it_panics};
use crate::settings::Settings;
use crate::site::Site;
use crate::store;
use crate::store::Field;
use crate::store::{Entry, Kind};
use crate::sys::clock::Deadline;
use crate::sys::lock::Held;
use crate::time::{Seconds, UnixTime};
use crate::{crash_point, trusted_time};
use batch::{Batch, Sealer};
use std::time::Duration;

const PRUNE_INTERVAL: Seconds = Seconds::HOUR;
pub const EXPORT_ROWS: usize = 10_000;

/// One kind of delta, and how it goes to the database. A feature may have several, or none.
pub struct Deltas {
    /// Stands in reports and in `tally_rejected`.
    pub name: &'static str,
    pub kind: Kind,
    /// The field that the status adds up as unflushed hits, if there is one.
    pub hits: Option<Field<i64>>,
    pub tables: fn(&Settings) -> Vec<Table>,
    /// Applies deltas, given in key order, inside the batch's transaction. Returns how many had no row to go to.
    pub write: fn(&Site, &mut Db, &[Entry]) -> Result<u64>,
    /// A delta in words.
    pub describe: fn(&Entry) -> String,
    /// Reads up to `EXPORT_ROWS` rows of an SQLite database, from an offset on, as the deltas that would make them.
    pub export: fn(&Site, &mut Db, usize) -> Result<Vec<Entry>>,
    /// Deletes rows that are too old to keep.
    pub prune: fn(&Site, &mut Db, Pruning) -> Result<()>,
}

/// One round of deleting old rows.
#[derive(Clone, Copy)]
pub struct Pruning {
    /// The trusted time. A row's age is reckoned from this, and never from the host's clock.
    pub now: UnixTime,
    pub deadline: Deadline,
}

impl Deltas {
    /// Its own tables and those of the flush.
    pub fn all_tables(&self, settings: &Settings) -> Vec<Table> {
        [
            (self.tables)(settings),
            vec![batches_table(), rejected::table()],
        ]
        .concat()
    }
}

/// One stretch of an SQLite table, for `Deltas::export`.
pub fn export_rows(
    db: &mut Db,
    table: &str,
    columns: &str,
    offset: usize,
) -> Result<Vec<crate::db::Row>> {
    let sql = format!(
        "SELECT {columns} FROM `{table}` ORDER BY rowid LIMIT {EXPORT_ROWS} OFFSET {offset}"
    );
    if db.has_table(table)? {
        db.query(&sql, Vec::new())
    } else {
        Ok(Vec::new())
    }
}

pub fn prune_nothing(_: &Site, _: &mut Db, _: Pruning) -> Result<()> {
    Ok(())
}

#[derive(Debug, Default)]
pub struct Report {
    /// Deltas written, by feature.
    pub written: Vec<(&'static str, u64)>,
    pub batches: u64,
    pub rejected: u64,
    pub dropped: u64,
    pub warnings: Vec<String>,
    /// Time ran out before everything was written.
    pub is_partial: bool,
}

/// The one flusher of a store.
pub struct Flusher<'a> {
    site: &'a Site,
    patience: Patience,
    _duty: Held<'a>,
}

impl<'a> Flusher<'a> {
    pub fn new(site: &'a Site, patience: Patience) -> Result<Self> {
        let wait = Duration::from_secs(if patience == Patience::Full { 10 } else { 0 });
        let duty = site
            .store
            .hold(slot::FLUSHING, wait)
            .ok_or(Error::Busy("flushing"))?;
        Ok(Self {
            site,
            patience,
            _duty: duty,
        })
    }

    /// Writes all that was recorded before the call. With a deadline, starts no second batch of a feature after it.
    /// A feature that fails holds back only itself; the first failure is returned.
    pub fn flush(&self, features: &[&Deltas], deadline: Option<Deadline>) -> Result<Report> {
        let (site, store) = (self.site, &self.site.store);
        // A store's first trusted time is that of its last flush, which this one is about to replace.
        trusted_time::on_this_host(site);
        store.set(slot::TRIED_AT, Some(site.now()));
        let mut report = Report::default();
        let mut outcome = self.flush_in_turn(features, deadline, &mut report);
        store.tidy();
        // Even after a failure: limits, mail and the backlog then survive a power cut.
        outcome = outcome.and(store.sync());
        crash_point!("flush-finished");
        site.log_notices();
        if let Err(error) = outcome {
            store.add(slot::FAILURES, 1);
            store.set_text(slot::ERROR, &error.to_string());
            return Err(error);
        }
        store.set(slot::FAILURES, 0);
        if !report.is_partial {
            store.set(store::slot::FLUSHED_AT, Some(site.now()));
            store.set(store::slot::BACKLOG_SINCE, None);
            if features
                .iter()
                .any(|feature| store.shards_with(feature.kind).next().is_some())
            {
                store.set(store::slot::BACKLOG_SINCE, Some(site.now())); // What is there came during the flush.
            }
        }
        Ok(report)
    }

    /// A slice stops at a lock, and the next one starts with the feature after it, so each gets its turn. A caller that
    /// asked goes on to a second lock, which shows that the whole database is held.
    fn flush_in_turn(
        &self,
        features: &[&Deltas],
        deadline: Option<Deadline>,
        report: &mut Report,
    ) -> Result<()> {
        let store = &self.site.store;
        let is_a_slice = deadline.is_some();
        let first = if is_a_slice {
            store.get(slot::FIRST_IN_SLICE) as usize % features.len()
        } else {
            0
        };
        let mut locks_to_outlast = u32::from(!is_a_slice);
        let mut outcome = Ok(());
        for position in (first..features.len()).chain(0..first) {
            let feature = features[position];
            report.written.push((feature.name, 0));
            let result =
                unless_it_panics(|| self.flush_feature(feature, deadline, report)).flatten();
            let failure = result.as_ref().err().and_then(Error::failure);
            outcome = outcome.and(result);
            match failure {
                Some(Failure::Locked) if locks_to_outlast > 0 => locks_to_outlast -= 1,
                Some(Failure::Locked | Failure::OutOfTime) => {
                    store.set(slot::FIRST_IN_SLICE, position as u64 + 1);
                    break;
                }
                Some(Failure::Away) => break,
                _ => {}
            }
        }
        outcome
    }

    /// Writes one feature's deltas, for a caller that is about to work on its tables.
    pub fn flush_only(&self, feature: &Deltas) -> Result<()> {
        self.flush_feature(feature, None, &mut Report::default())
    }

    /// Once an hour, deletes old rows. Batch ids go only after a whole flush, when this store needs none of them.
    pub fn prune(
        &self,
        features: &[&Deltas],
        is_whole: bool,
        more: impl Fn(&mut Db, Pruning) -> Result<()>,
    ) -> Result<()> {
        if !self
            .site
            .store
            .claim(slot::PRUNE_AT, self.site.now(), PRUNE_INTERVAL)
        {
            return Ok(());
        }
        let deadline = Deadline::after(self.patience.timeout(Duration::from_millis(200)) / 2);
        self.site.database(self.patience, |db| {
            trusted_time::check_creation(self.site, |time| write::last_batch_before(db, time))?;
            let pruning = Pruning {
                now: trusted_time::for_pruning(self.site, db)?,
                deadline,
            };
            if is_whole {
                write::prune_batches(self.site, db, pruning)?;
            }
            for feature in features {
                (feature.prune)(self.site, db, pruning)?;
            }
            more(db, pruning)
        })
    }

    fn flush_feature(
        &self,
        feature: &Deltas,
        deadline: Option<Deadline>,
        report: &mut Report,
    ) -> Result<()> {
        let site = self.site;
        if site.store.shards_with(feature.kind).next().is_none() {
            return Ok(());
        }
        let mut sealer = Sealer::new(
            &site.store,
            feature.kind,
            if deadline.is_some() { 10_000 } else { 100_000 },
        );
        for batch in sealer.unfinished()? {
            self.land(feature, batch, report)?;
        }
        if sealer.has_more() {
            // Nothing is sealed during an outage, so new hits go on adding to the records that are there.
            site.database(self.patience, |_| Ok(()))?;
        }
        let earlier_batches = report.batches;
        while sealer.has_more() {
            // Each feature gets one batch however late it is, or a busy one would starve those after it.
            if report.batches > earlier_batches && deadline.is_some_and(Deadline::passed) {
                report.is_partial = true;
                break;
            }
            self.land(feature, sealer.seal(), report)?;
        }
        sealer.finish()
    }

    fn land(&self, feature: &Deltas, mut batch: Batch, report: &mut Report) -> Result<()> {
        let (site, store) = (self.site, &self.site.store);
        if batch.entries.is_empty() {
            return Ok(());
        }
        crash_point!("flush-sealed");
        // A power cut must not bring these deltas back unsealed once the database may have them.
        store.sync()?;
        crash_point!("flush-synced");
        batch.sort();
        store.change_flush_mark(feature.kind);
        let write = || {
            site.database(self.patience, |db| {
                write_once(
                    site,
                    db,
                    feature,
                    (batch.id, site.host_id()),
                    &batch.entries,
                )
            })
        };
        let landing = match write() {
            // With several addresses, the next may well take it.
            Err(error) if error.failure() == Some(Failure::Away) && site.has_spare_address() => {
                write()
            }
            outcome => outcome,
        }?;
        crash_point!("flush-written");
        store.change_flush_mark(feature.kind);
        batch.acknowledge(store)?;
        crash_point!("flush-acknowledged");

        report.batches += 1;
        if let Some(written) = report.written.last_mut() {
            written.1 += landing.written;
        }
        report.rejected += landing.rejections.len() as u64;
        report.dropped += landing.dropped;
        store.add(slot::ROWS_REJECTED, landing.rejections.len() as u64);
        store.add(slot::DELTAS_DROPPED, landing.dropped);
        if let Some(reason) = landing.rejections.first() {
            site.fault(&Error::Notice(format!(
                "a row is set aside, and `tally rejected` shows it: \"{reason}\""
            )));
        }
        if landing.dropped > 0 {
            site.fault(&Error::Loss(format!(
                "some changes to {} had no row to go to, and were dropped; the status counts them",
                feature.name
            )));
        }
        for warning in landing.warnings {
            site.log(&warning);
            report.warnings.push(warning);
        }
        Ok(())
    }
}
