//! Referrers: the hits that each other host has sent on each day. A delta is laid out as a counter's is.

mod top;

pub use top::top_referrers;

use super::quota::Asker;
use super::recent_names::{self, Entrance};
use super::{kind, tables};
use crate::db::Db;
use crate::error::{Result, quoted};
use crate::features::counters::{self, COUNT, day_of, tag_of};
use crate::flush::read::{Follower, Following};
use crate::flush::{Deltas, Pruning};
use crate::site::Site;
use crate::store::{Entry, Fields, HasFields, Lifetime, Step};

pub static DELTAS: Deltas = Deltas {
    name: "referrers",
    kind: kind::REFERRERS,
    hits: None,
    tables: |_| tables::of_referrers(),
    write: |site, db, entries| {
        counters::add_to_days(site, db, kind::REFERRERS, tables::REFERRERS, entries)?;
        Ok(0)
    },
    describe,
    export: |_, db, offset| counters::export_days(db, tables::REFERRERS, offset),
    prune,
    following: Following {
        questions: &[Follower::of::<top::Ranking>()],
        ..Following::NONE
    },
};

/// Counts a hit from a host, unless the host is new and past the asker's quota.
pub fn add(site: &Site, host: &[u8], asker: Asker) -> Result<Entrance> {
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

fn describe(entry: &Entry) -> String {
    format!(
        "{} hits from {} on {}",
        entry.get(COUNT),
        quoted(&entry.key),
        day_of(entry).roughly()
    )
}

fn prune(site: &Site, db: &mut Db, pruning: Pruning) -> Result<()> {
    if site.settings.keep_days == 0 || !tables::is_in_use(site, db, tables::REFERRERS)? {
        return Ok(());
    }
    counters::prune_old_days(site, db, pruning, tables::REFERRERS, |_, _| Ok(()))
}
