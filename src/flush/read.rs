//! Reads that add what is flushed to what is not, and count nothing twice while a flush runs.
//!
//! A reader copies its deltas, then takes the rows and the ids of those deltas' batches from one snapshot.
//! The flusher changes a mark before it writes and before it acknowledges. While the mark stands, no other
//! batch can land or vanish, so the snapshot stays right, and can be cached.

use super::slot;
use super::{Deltas, write};
use crate::db::{Db, Patience};
use crate::error::{Error, Result};
use crate::site;
use crate::site::Site;
use crate::store::HasFields;
use crate::store::{Entry, Fate, Lane, SHARDS};
use crate::time::{Seconds, UnixTime};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// How long a cached figure stands in for a database that cannot be read.
const KEPT_FOR: Seconds = Seconds::HOUR;
const RETRY_AFTER: Seconds = Seconds(5);

#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot<S> {
    pub mark: u64,
    fresh_until: UnixTime,
    /// The database could not be read, and `stored` is what was last known.
    is_stale: bool,
    landed: Vec<u64>,
    pub stored: S,
}

impl<S> Snapshot<S> {
    /// Whether `stored` still lacks this delta.
    pub fn lacks(&self, entry: &Entry) -> bool {
        entry
            .batch()
            .is_none_or(|batch| !self.landed.contains(&batch))
    }
}

pub struct View<S> {
    pub stored: S,
    /// The deltas that `stored` lacks.
    pub unflushed: Vec<Entry>,
    pub is_stale: bool,
}

pub struct Read<'a, S> {
    pub site: &'a Site,
    pub feature: &'a Deltas,
    /// Copies the deltas that bear on the answer.
    pub deltas: &'a dyn Fn() -> Result<Vec<Entry>>,
    pub query: &'a dyn Fn(&mut Db, &[Entry]) -> Result<S>,
}

impl<S> Read<'_, S> {
    /// Takes a snapshot, and has `accept` use it if the mark still stands. `accept` returns None if it has not.
    pub fn accepted<T>(
        &self,
        patience: Patience,
        mut accept: impl FnMut(Snapshot<S>, Vec<Entry>) -> Result<Option<T>>,
    ) -> Result<T> {
        let (site, mut duty) = (self.site, None);
        for attempt in 0..8 {
            if attempt >= 4 && duty.is_none() {
                duty = site.store.hold(slot::FLUSHING, Duration::from_millis(250)); // Flushes follow too fast to slip between.
            }
            let mark = site.store.flush_mark(self.feature.kind);
            let deltas = (self.deltas)()?;
            let read = |db: &mut Db| Ok((write::landed(db, &deltas)?, (self.query)(db, &deltas)?));
            let tables = || self.feature.all_tables(&site.settings);
            let ask = || {
                site.database(patience, |db| {
                    db.with_tables(tables, |db| db.snapshot(read))
                })
            };
            let (landed, stored) = site.in_lane(Lane::Reads(self.feature.kind), patience, ask)?;
            let fresh_until = site.now() + Seconds(site.settings.flush_interval());
            if site.store.flush_mark(self.feature.kind) == mark
                && let Some(value) = accept(
                    Snapshot {
                        mark,
                        fresh_until,
                        is_stale: false,
                        landed,
                        stored,
                    },
                    deltas,
                )?
            {
                return Ok(value);
            }
        }
        Err(Error::Busy("flushing"))
    }

    /// Asks the database now.
    pub fn fresh(&self, patience: Patience) -> Result<View<S>> {
        self.accepted(patience, |snapshot, deltas| {
            Ok(Some(view(snapshot, deltas)))
        })
    }
}

impl<S: Serialize + DeserializeOwned + Default> Read<'_, S> {
    /// Asks the database only if no snapshot cached as `name` is fresh and `suffices`. In an outage, returns
    /// what is known. A caller with more patience than a page gets fresh figures, or the error.
    pub fn cached(
        &self,
        patience: Patience,
        name: &[u8],
        suffices: impl Fn(&S, &[Entry]) -> bool,
    ) -> Result<View<S>> {
        if patience != Patience::Page {
            return self.fresh(patience);
        }
        let site = self.site;
        let generation = site.store.get(slot::CACHE_GENERATION);
        let name = cache_name(site, self.feature, generation, name);
        let (key, mark) = (
            site.store.key(&name),
            site.store.flush_mark(self.feature.kind),
        );
        let deltas = (self.deltas)()?;
        let bytes = site
            .store
            .step(key.shard(), |step| step.blob(site::kind::CACHE, key))?;
        let known: Snapshot<S> = bytes
            .and_then(|bytes| postcard::from_bytes(&bytes).ok())
            .unwrap_or_default();
        let left = known.fresh_until.since(site.now()).0;
        if known.mark == mark
            && mark == site.store.flush_mark(self.feature.kind)
            && (1..=site.settings.flush_interval().max(RETRY_AFTER.0) + 1).contains(&left)
            && (known.is_stale || suffices(&known.stored, &deltas))
        {
            if known.is_stale {
                site.is_degraded.set(true);
            }
            return Ok(view(known, deltas));
        }
        let had_time = site.has_time_to_wait();
        let (snapshot, deltas) = match self.accepted(Patience::Page, |snapshot, deltas| {
            Ok(Some((snapshot, deltas)))
        }) {
            Ok(fresh) => fresh,
            Err(error) => {
                site.degrade(&error);
                let mark = site.store.flush_mark(self.feature.kind);
                let deltas = (self.deltas)()?; // The first copy may be older than the cached snapshot.
                (
                    Snapshot {
                        mark,
                        fresh_until: site.now() + RETRY_AFTER,
                        is_stale: true,
                        ..known
                    },
                    deltas,
                )
            }
        };
        crate::crash_point!("read-answered");
        if snapshot.is_stale && !had_time {
            return Ok(view(snapshot, deltas)); // A request with all of its time may well get the answer.
        }
        let (bytes, fate) = (
            postcard::to_stdvec(&snapshot).unwrap_or_default(),
            Fate::Lapses(site.now() + KEPT_FOR),
        );
        // With no room for it, the next read just asks again.
        let _ = site.store.step(key.shard(), |step| {
            if site.store.get(slot::CACHE_GENERATION) != generation {
                return Ok(()); // It may hold a key that has been forgotten meanwhile.
            }
            step.remove_all(site::kind::CACHE, key)?;
            step.insert_blob(site::kind::CACHE, key, fate, &bytes)
        });
        Ok(view(snapshot, deltas))
    }
}

fn view<S>(snapshot: Snapshot<S>, mut deltas: Vec<Entry>) -> View<S> {
    deltas.retain(|entry| snapshot.lacks(entry));
    View {
        stored: snapshot.stored,
        unflushed: deltas,
        is_stale: snapshot.is_stale,
    }
}

/// The name is hashed, so that asking about a forgotten key does not put it back in the file.
fn cache_name(site: &Site, feature: &Deltas, generation: u64, name: &[u8]) -> Vec<u8> {
    [
        &[feature.kind.number()],
        &generation.to_le_bytes()[..4],
        &site.store.digest(name),
    ]
    .concat()
}

/// Outdates every cached read, and removes those of one feature.
pub fn erase_cached(site: &Site, feature: &Deltas) -> Result<()> {
    site.store.add(slot::CACHE_GENERATION, 1);
    // Even shards that seem to have none, since a reader may be putting the first one there.
    (0..SHARDS).try_for_each(|shard| {
        site.store.step(shard, |step| {
            for record in step.all(site::kind::CACHE)? {
                if record.key().first() == Some(&(feature.kind.number())) {
                    step.remove(record);
                    step.commit()?;
                }
            }
            Ok(())
        })
    })
}

/// Keeps a total from falling in an outage, when what was flushed since the last snapshot is in neither the
/// cache nor the store. It then goes on from the figure last shown.
pub fn steady(site: &Site, feature: &Deltas, name: &[u8], total: i64, is_stale: bool) -> i64 {
    let generation = site.store.get(slot::CACHE_GENERATION);
    let name = [&cache_name(site, feature, generation, name)[..], b"="].concat();
    let key = site.store.key(&name);
    let shown = site.store.step(key.shard(), |step| {
        let earlier = step.find(site::kind::CACHE, key, 0)?.filter(|_| is_stale);
        let missing = earlier.map_or(0, |record| {
            (record.word(0) as i64)
                .saturating_sub(total)
                .max(record.word(1) as i64)
        });
        let shown = total.saturating_add(missing);
        step.replace(
            site::kind::CACHE,
            key,
            0,
            Fate::Lapses(site.now() + KEPT_FOR),
            &[shown as u64, missing as u64],
        )?;
        Ok(shown)
    });
    shown.unwrap_or(total)
}
