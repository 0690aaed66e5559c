//! Hit counters: the site total by the minute, and any other key by the day.
//!
//! A delta exists only while it has hits to flush. Its one word of value is their number.

pub mod kind;
mod operations;
mod read;
mod sql;
mod top;

pub use read::{Days, by_day, by_minute, hits, recent_hits};
pub use sql::{HIT_DELTAS, SITE_HIT_DELTAS};
pub use top::top;

use crate::day::Day;
use crate::db::{Db, Patience};
use crate::declaration::Feature;
use crate::error::{Error, Result, quoted, require};
use crate::flush::Flusher;
use crate::flush::read::erase_cached;
use crate::settings::Database;
use crate::site::Site;
use crate::store::HasFields;
use crate::store::{Entry, Fate, Kind, Record, Step, halves, pair};

pub static FEATURE: Feature = Feature {
    kinds: kind::ALL,
    deltas: &[&SITE_HIT_DELTAS, &HIT_DELTAS],
    operations: operations::ALL,
    ..Feature::named("counters")
};

pub const MOST_KEY_BYTES: usize = 512;

#[inline(always)]
pub fn check(by: i64) -> Result<()> {
    require(by >= 0, "$by must be 0 or more")
}

pub fn hit(site: &Site, key: &[u8], by: u64) -> Result<()> {
    match key.len() {
        0 => add_or_insert(
            site,
            kind::SITE_HITS,
            &site_key(site.minute(), site.today()),
            0,
            by,
        ),
        1..=MOST_KEY_BYTES => add_or_insert(site, kind::HITS, key, site.today().0 as u32, by),
        _ => Err(too_long(key)),
    }
}

/// None if it takes `hit`.
#[inline(always)]
pub fn hit_quickly(site: &Site, key: &[u8], by: u64) -> Option<()> {
    match key.len() {
        0 => site.store.quick_at(
            kind::SITE_HITS,
            site_key(site.minute(), site.today()),
            #[inline(always)]
            |step, record| add_to(step, record, by),
        ),
        1..=MOST_KEY_BYTES => site.store.quick(
            (kind::HITS, site.today().0 as u32, 1),
            site.store.key(key),
            #[inline(always)]
            |step, record| add_to(step, record, by),
        ),
        _ => None,
    }
}

#[cold]
fn too_long(key: &[u8]) -> Error {
    Error::Loss(format!(
        "a counter key over {MOST_KEY_BYTES} bytes was not counted: {}",
        quoted(key)
    ))
}

#[inline(always)]
fn add_to(step: &mut Step, record: Record, by: u64) -> Option<()> {
    let sum = record.word(0).checked_add(by)?;
    (sum <= i64::MAX as u64).then(|| step.set_word(record, 0, sum))
}

fn add_or_insert(site: &Site, kind: Kind, key: &[u8], tag: u32, by: u64) -> Result<()> {
    let key = site.store.key(key);
    site.store.step(key.shard(), |step| {
        let record = match step.find(kind, key, tag)? {
            Some(record) => add_to(step, record, by)
                .map(|()| record)
                .ok_or_else(|| Error::full("a count past 2^63", "count in larger units"))?,
            None if by == 0 => return Ok(()),
            None => step.insert(kind, key, tag, Fate::Kept, &[by])?,
        };
        if kind == kind::SITE_HITS {
            step.bookmark(kind, record);
        }
        Ok(())
    })
}

/// The day is kept beside the minute, since the flusher's time zone may not be the page's.
#[inline(always)]
fn site_key(minute: i64, day: Day) -> [u8; 8] {
    pair(minute as u32, day.0 as u32).to_be_bytes()
}

fn minute_and_day(entry: &Entry) -> (i64, Day) {
    let (minute, day) = halves(
        entry
            .key
            .first_chunk()
            .map_or(0, |key| u64::from_be_bytes(*key)),
    );
    (minute.into(), Day(day as i32))
}

fn count(entry: &Entry) -> i64 {
    entry.word(0) as i64
}

/// The hits of a kind that wait for a flush.
pub fn unflushed(entries: &[Entry]) -> i64 {
    entries.iter().map(count).fold(0, i64::saturating_add)
}

/// Deletes a key's counts, and leaves no trace of them in Tally's files. It flushes first, so that no batch still
/// under way can bring them back.
pub fn forget(site: &Site, key: &[u8]) -> Result<()> {
    let feature = if key.is_empty() {
        &SITE_HIT_DELTAS
    } else {
        &HIT_DELTAS
    };
    let flusher = Flusher::new(site, Patience::Full)?;
    flusher.flush_only(feature)?;
    let tables = || feature.all_tables(&site.settings);
    site.database(Patience::Full, |db| {
        db.with_tables(tables, |db| db.transaction(|db| sql::delete(db, key)))
    })?;
    erase_cached(site, feature)?;
    site.forget_in_messages(key);
    site.store.erase_free_room()?;
    site.store.sync()?;
    // The log of an application's own SQLite is the application's to empty.
    if matches!(site.settings.database, Ok(Database::Embedded)) {
        site.database(Patience::Full, Db::empty_the_log)?;
    }
    Ok(())
}
