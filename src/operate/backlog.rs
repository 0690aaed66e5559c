//! What waits in the store for a flush.

use crate::declaration::Features;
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
        let store = &site.store;
        let mut backlog = Self::default();
        for deltas in features.deltas() {
            let mut records = 0;
            for shard in store.shards_with(deltas.kind) {
                let counted = store.step(shard, |step| {
                    for record in step.all(deltas.kind)? {
                        records += 1;
                        if let Some(hits) = deltas.hits {
                            backlog.hits = backlog.hits.saturating_add(record.get(hits));
                        }
                    }
                    Ok(())
                });
                if let Err(error) = counted {
                    backlog.error = Some(error.to_string());
                }
            }
            backlog.records.push((deltas.name, records));
        }
        backlog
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
    let mut kinds = store.kinds().iter();
    if !kinds.any(|info| info.is_delta && store.holds(info.kind)) {
        return None;
    }
    let since = store
        .get(slot::BACKLOG_SINCE)
        .or(store.get(slot::FLUSHED_AT))
        .unwrap_or(store.get(slot::CREATED_AT));
    Some(site.now().since(since).max(Seconds::ZERO))
}
