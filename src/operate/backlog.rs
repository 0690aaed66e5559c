//! What waits in the store for a flush.

use crate::declaration::Features;
use crate::flush::Deltas;
use crate::outbox;
use crate::site::Site;
use crate::store::{HasFields, Store, slot};
use crate::time::Seconds;

#[derive(Default)]
pub struct Backlog {
    /// For each kind of delta, by its name.
    pub records: Vec<(&'static str, u64)>,
    pub hits: i64,
    /// Why part of the store could not be counted.
    pub error: Option<String>,
}

impl Backlog {
    pub fn of(site: &Site, features: &Features) -> Self {
        let mut backlog = Self::default();
        let interim = site.store.open_leftover_interim(&site.folder);
        backlog.error = interim.as_ref().err().map(ToString::to_string);
        let interim = interim.ok().flatten();
        for deltas in features.deltas() {
            let mut records = backlog.count(&site.store, deltas);
            if let Some(interim) = &interim {
                records += backlog.count(interim, deltas);
            }
            backlog.records.push((deltas.name, records));
        }
        backlog
    }

    /// Adds the hits of one kind of delta, and returns how many records it has.
    fn count(&mut self, store: &Store, deltas: &Deltas) -> u64 {
        let mut records = 0;
        for shard in store.shards_with(deltas.kind) {
            let counted = store.step(shard, |step| {
                for record in step.all(deltas.kind)? {
                    records += 1;
                    if let Some(hits) = deltas.hits {
                        self.hits = self.hits.saturating_add(record.get(hits));
                    }
                }
                Ok(())
            });
            if let Err(error) = counted {
                self.error = Some(error.to_string());
            }
        }
        records
    }

    pub fn total_records(&self) -> u64 {
        self.records.iter().map(|(_, count)| count).sum()
    }
}

/// Whether a store has deltas or messages, which are kept until they have left it. Everything else expires.
pub fn exists_in(store: &Store, features: &Features) -> bool {
    let deltas = features.deltas().iter().map(|deltas| deltas.kind);
    let mut kinds = deltas.chain(outbox::kind::KEPT);
    kinds.any(|kind| store.holds(kind))
}

/// None if no record waits.
pub fn age(site: &Site) -> Option<Seconds> {
    let store = &site.store;
    if !store.has_deltas() {
        return None;
    }
    let since = store
        .get(slot::BACKLOG_SINCE)
        .or(store.get(slot::FLUSHED_AT))
        .unwrap_or(store.get(slot::CREATED_AT));
    Some(site.now().since(since).max(Seconds::ZERO))
}
