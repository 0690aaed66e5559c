//! Reading the site's own hits, which are kept in `site_hits` by the day.
//!
//! Each minute has a delta of its own, in some shard. The board notes which shards, so that a read need not go through
//! them all.

use super::counts::{Counts, Total};
use super::day_table::days_in;
use super::days::Days;
use super::record::{COUNT, SiteKey};
use super::tables::{self, DAYS_OF_SITE};
use super::{kind, slot};
use crate::cache::{Header, Word, per_key};
use crate::db::{Db, Table, TableName, WaitBudget};
use crate::error::Result;
use crate::settings::Settings;
use crate::site::{FiledDay, Site};
use crate::store::{Glance, HasFields, Kind, RecordCopy};
use crate::time::Day;
use crate::values;

#[derive(Clone, PartialEq)]
pub struct SiteHits;

impl Counts for SiteHits {
    const DELTAS: Kind = kind::SITE_HITS;
    const TABLE: TableName = DAYS_OF_SITE;
    const IS_SITE_WIDE: bool = true;

    fn tables(_: &Settings) -> Vec<Table> {
        tables::of_site_hits()
    }

    fn day_of(delta: &RecordCopy) -> FiledDay {
        SiteKey::of(delta).day
    }

    fn totals_in_database(db: &mut Db, _: &[&[u8]], days: Days) -> Result<Vec<i64>> {
        let sum = db.dialect().sum_of("`count`");
        let table = db.name(DAYS_OF_SITE);
        let sql = format!("SELECT {sum} FROM `{table}` WHERE `date` BETWEEN ? AND ?");
        let range = values![days.first.compact(), days.last.compact()];
        Ok(vec![db.number(&sql, range)?])
    }

    fn stored_days(db: &mut Db, _: &[u8], days: Days) -> Result<Vec<(Day, i64)>> {
        let table = db.name(DAYS_OF_SITE);
        let sql = format!(
            "SELECT `date`, `count` FROM `{table}` WHERE `date` BETWEEN ? AND ? ORDER BY `date`"
        );
        let range = values![days.first.compact(), days.last.compact()];
        Ok(days_in(db.query(&sql, range)?))
    }
}

pub fn total(site: &Site, budget: WaitBudget, days: Days) -> Result<i64> {
    // A power cut may have left the board behind the records. It ends a cache generation too, so the next read comes here.
    for shard in site.store.shards_with(kind::SITE_HITS) {
        note_delta_in(site, shard);
    }
    let Word(total) = per_key::get(site, budget, &Total::<SiteHits>::on(days), b"")?;
    Ok(total)
}

/// To be called under the shard's lock, before a delta is put there.
pub fn note_delta_in(site: &Site, shard: usize) {
    if site.store.get(slot::SHARDS_WITH_SITE_HITS) & 1 << shard == 0 {
        site.store.set_bits(slot::SHARDS_WITH_SITE_HITS, 1 << shard);
    }
}

/// The fast path. None if the total takes more than a glance at a few shards.
#[inline(always)]
pub fn total_if_fresh(site: &Site, days: Days) -> Option<i64> {
    let store = &site.store;
    let sequence = store.flush_sequence(kind::SITE_HITS);
    let query = Total::<SiteHits>::on(days);
    let address = per_key::address(site, &query, b"");
    let (mut total, header) = store.glance(
        address.shard,
        #[inline(always)]
        |glance| query.flushed(address.fresh_words(glance)?),
    )?;
    let mut shards = store.get(slot::SHARDS_WITH_SITE_HITS);
    while shards != 0 {
        let shard = shards.trailing_zeros() as usize;
        shards &= shards - 1;
        let unflushed = store.glance(
            shard,
            #[inline(always)]
            |glance| unflushed_in(site, (shard, glance), days, header),
        )?;
        total = total.saturating_add(unflushed);
    }
    (store.flush_sequence(kind::SITE_HITS) == sequence).then_some(total)
}

/// The hits in one shard that the entry with this header lacks.
#[inline(always)]
fn unflushed_in(
    site: &Site,
    (shard, glance): (usize, Glance),
    days: Days,
    header: Header,
) -> Option<i64> {
    let mut hits: i64 = 0;
    let mut is_empty = true;
    glance.all(
        kind::SITE_HITS,
        #[inline(always)]
        |delta| {
            is_empty = false;
            let day = SiteKey::from_bytes(delta.start_of_key()).day;
            if days.contains(day) && !header.includes(delta.lifetime().batch()) {
                hits = hits.saturating_add(delta.get(COUNT));
            }
        },
    )?;
    if is_empty {
        site.store
            .clear_bits(slot::SHARDS_WITH_SITE_HITS, 1 << shard);
    }
    Some(hits)
}
