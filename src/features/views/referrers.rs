//! Referrers: the hits that each other host has sent on each day. A delta is laid out as a counter's is.

use super::quota::Asker;
use super::recent_names::{self, Entrance};
use super::{kind, tables};
use crate::cache::{list, per_key};
use crate::db::{Db, Table, TableName, WaitBudget};
use crate::error::{Result, quoted};
use crate::features::counters::top::{self, Leader, Ranked, Scope, Top};
use crate::features::counters::{self, COUNT, Counts, Days, Search, Total, day_of, tag_of};
use crate::flush::{Deltas, Pruning};
use crate::settings::Settings;
use crate::site::Site;
use crate::store::{Fields, HasFields, Kind, Lifetime, RecordCopy, Step};

pub static DELTAS: Deltas = Deltas {
    name: "referrers",
    kind: kind::REFERRERS,
    hits: None,
    tables: Referrers::tables,
    write: |site, db, deltas| {
        counters::add_to_days(site, db, kind::REFERRERS, tables::REFERRERS, deltas)?;
        Ok(0)
    },
    describe,
    export: |_, db, offset| counters::export_days(db, tables::REFERRERS, offset),
    prune,
    write_through: &[
        per_key::write_through::<Total<Referrers>>,
        list::write_through::<Top<Referrers>>,
    ],
};

#[derive(Clone, PartialEq)]
struct Referrers;

impl Counts for Referrers {
    const DELTAS: Kind = kind::REFERRERS;
    const TABLE: TableName = tables::REFERRERS;

    fn tables(_: &Settings) -> Vec<Table> {
        tables::of_referrers()
    }
}

impl Ranked for Referrers {}

/// The hosts that have sent most hits.
pub fn top_referrers(site: &Site, length: i64, days: Days, search: Search) -> Result<Vec<Leader>> {
    top::list::<Referrers>(
        site,
        WaitBudget::Page,
        length,
        Scope::of_search(days, search),
    )
}

/// Counts a hit from a host, unless the host is new and past the asker's quota.
pub fn add(site: &Site, host: &[u8], asker: Asker) -> Result<Entrance> {
    site.note_own_key(kind::REFERRERS, host);
    let key = site.store.key(host);
    let tag = tag_of(site.filed_today());
    let add_to_delta = |step: &mut Step| {
        let record = step.find(kind::REFERRERS, key, tag)?;
        if let Some(record) = record {
            step.set(record, COUNT, record.get(COUNT).saturating_add(1));
        }
        Ok(record.is_some())
    };
    if site.store.step(key.shard(), add_to_delta)? {
        return Ok(Entrance::Counted);
    }
    recent_names::enter(site, kind::REFERRERS, key, asker, |step| {
        // Another process may have begun it meanwhile.
        if !add_to_delta(step)? {
            let value = Fields::<1>::ZEROES.with(COUNT, 1);
            step.insert(kind::REFERRERS, key, tag, Lifetime::Kept, &value)?;
        }
        Ok(())
    })
}

fn describe(delta: &RecordCopy) -> String {
    format!(
        "{} hits from {} on {}",
        delta.get(COUNT),
        quoted(&delta.key),
        day_of(delta).roughly()
    )
}

fn prune(site: &Site, db: &mut Db, pruning: Pruning) -> Result<()> {
    if site.settings.keep_days == 0 || !tables::is_in_use(site, db, tables::REFERRERS)? {
        return Ok(());
    }
    counters::prune_old_days(
        site,
        db,
        pruning,
        (kind::REFERRERS, tables::REFERRERS),
        |_, _| Ok(()),
    )
}
