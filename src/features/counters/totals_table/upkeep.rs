//! When the totals are checked: a piece after a flush, twice an interval at most, and
//! slice after slice while they are being built.

use super::check::{self, Lap};
use super::write::if_usable;
use crate::data;
use crate::data::Data;
use crate::db::{Db, WaitBudget};
use crate::declaration::{Findings, Topic};
use crate::error::{Error, Result};
use crate::features::counters::deltas::{HIT_DELTAS, SITE_HIT_DELTAS};
use crate::features::counters::slot;
use crate::features::counters::tables::{self, HITS};
use crate::flush::batches_table;
use crate::flush::read::{erase_cached, others};
use crate::site::{Site, last_start};
use crate::sys::clock::Deadline;
use crate::sys::progress::Progress;
use crate::time::Seconds;
use std::time::Duration;

const TOTALS: Topic = Topic::new(145, "tables", "Totals being built");
/// After a slice of the build has failed, or has been killed.
const RETRY_AFTER: Seconds = Seconds::MINUTE;
/// A flush that somebody has asked for goes on with the build for this long.
const MAX_BUILD_IN_A_FLUSH: Duration = Duration::from_secs(30);
/// A list goes on doubting until its survey is repeated, which must not keep the build from ending.
const DOUBT_EVERY: Seconds = Seconds::minutes(10);
const WAIT_FOR_ANOTHER: Duration = Duration::from_secs(40);

pub fn check_after_flush(site: &Site, budget: WaitBudget) -> Result<()> {
    let store = &site.store;
    let is_asked_by_a_script = budget == WaitBudget::Full && !site.runtime.is_web;
    let every = Seconds(site.settings.flush_interval().0 / 2);
    let is_to_finish_the_build = is_asked_by_a_script && store.get(slot::BUILD_TOTALS_AT).is_some();
    if !store.get(slot::USES_KEYS)
        || !(store.claim(slot::CHECK_TOTALS_AT, site.now(), every) || is_to_finish_the_build)
    {
        return Ok(());
    }
    let building_time = if is_asked_by_a_script {
        MAX_BUILD_IN_A_FLUSH
    } else {
        Duration::ZERO
    };
    check_until_built(site, budget, last_start(budget).within(building_time))
}

/// Has the totals built anew, as after a person has deleted the leading keys' rows.
pub fn doubt(site: &Site) {
    let store = &site.store;
    if store.claim(slot::DOUBT_TOTALS_AT, site.now(), DOUBT_EVERY) {
        store.set(slot::ARE_TOTALS_DOUBTED, true);
        store.set(slot::BUILD_TOTALS_AT, Some(site.now()));
    }
}

#[inline]
pub fn is_build_due(site: &Site) -> bool {
    let due_at = site.store.get(slot::BUILD_TOTALS_AT);
    due_at.is_some_and(|time| time <= site.now() || time > site.now() + RETRY_AFTER * 2)
}

pub fn build_in_housekeeping(site: &Site, budget: WaitBudget, last_start: Deadline) -> Result<()> {
    // This stands if the slice fails or is killed, and keeps other requests away meanwhile.
    site.store
        .set(slot::BUILD_TOTALS_AT, Some(site.now() + RETRY_AFTER));
    if site.is_backing_off() {
        return Ok(());
    }
    check_until_built(site, budget, last_start)
}

/// Checks one piece, and more until `last_start` if the table is not built.
fn check_until_built(site: &Site, budget: WaitBudget, last_start: Deadline) -> Result<()> {
    let Some(_job_lock) = site.store.hold(slot::CHECKING_TOTALS, Duration::ZERO) else {
        return Ok(());
    };
    let is_unfinished = site.database(budget, |db| {
        // An account that may not have the tables is told so by `tally check`.
        if !db.has_table(&db.name(HITS))? || if_usable(create_tables(db))?.is_none() {
            return Ok(false);
        }
        if site.store.get(slot::ARE_TOTALS_DOUBTED) {
            if_usable(check::count_as_unbuilt(db))?;
            site.store.set(slot::ARE_TOTALS_DOUBTED, false);
        }
        loop {
            let Some(checked) = if_usable(check::next_piece(site, db))? else {
                return Ok(false);
            };
            if checked.is_some_and(|checked| checked.lap.checked_since.is_some()) {
                return Ok(false);
            }
            if last_start.passed() {
                return Ok(true);
            }
        }
    })?;
    site.store
        .set(slot::BUILD_TOTALS_AT, is_unfinished.then(|| site.now()));
    Ok(())
}

fn create_tables(db: &mut Db) -> Result<()> {
    db.create(&tables::totals())?;
    db.create(&tables::totals_check())
}

/// `tally rebuild`: one whole lap, after which nothing that was cached counts. Pages go on meanwhile.
pub fn rebuild(site: &Site) -> Result<Data> {
    let Some(_job_lock) = site.store.hold(slot::CHECKING_TOTALS, WAIT_FOR_ANOTHER) else {
        return Err(Error::Busy("checking the totals"));
    };
    let (rows, corrected) = site.database(WaitBudget::Full, |db| {
        db.create(&tables::hits())?;
        create_tables(db)?;
        check::begin_anew(db)?;
        let counts = one_lap(site, db)?;
        db.with_tables(|| vec![batches_table()], others::announce)?;
        Ok(counts)
    })?;
    site.store.set(slot::USES_KEYS, true);
    site.store.set(slot::BUILD_TOTALS_AT, None);
    for deltas in [&HIT_DELTAS, &SITE_HIT_DELTAS] {
        erase_cached(site, deltas)?;
    }
    Ok(data! { "rows" => rows, "corrected" => corrected })
}

/// Returns how many rows it has read, and how many totals it has corrected.
fn one_lap(site: &Site, db: &mut Db) -> Result<(u64, u64)> {
    let mut progress = Progress::of("rows checked");
    let mut rows = 0;
    let mut corrected = 0;
    loop {
        let Some(checked) = check::next_piece(site, db)? else {
            continue;
        };
        rows += checked.rows;
        corrected += checked.corrected;
        progress.show(rows);
        if checked.lap.is_at_its_start() && checked.lap.checked_since.is_some() {
            return Ok((rows, corrected));
        }
    }
}

pub fn look(site: &Site, db: &mut Db, findings: &mut Findings) -> Result<()> {
    if site.store.get(slot::BUILD_TOTALS_AT).is_none() {
        return Ok(());
    }
    let lap = if_usable(Lap::read(db))?.unwrap_or_default();
    if lap.checked_since.is_none() {
        findings.warn(
            TOTALS,
            "tally_totals is being built in the background, and the list of all time may be degraded until then; \
             `tally rebuild` finishes it now",
        );
    }
    Ok(())
}
