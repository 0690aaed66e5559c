//! The flusher's side: it adds a batch that has landed to each cached answer.

use super::kept::{Kept, update};
use super::{Absorbed, Question};
use crate::error::Result;
use crate::flush::read::cache::Cache;
use crate::site::Site;
use crate::store::Entry;

/// Only the batch in hand, and any that a flusher died in, can still have deltas in the store.
const MAX_BATCHES_REMEMBERED: usize = 16;

pub fn absorb<Q: Question>(site: &Site, batch_id: u64, batch: &[Entry]) -> Result<()> {
    for cache in Cache::all_followed(site, Q::about(), Q::TOPIC)? {
        update(&cache, |kept: Option<Kept<Q>>| {
            let mut kept = kept?;
            kept.absorb(site, batch_id, batch);
            Some(kept)
        })?;
    }
    Ok(())
}

impl<Q: Question> Kept<Q> {
    fn absorb(&mut self, site: &Site, batch_id: u64, batch: &[Entry]) {
        if let Some(meanwhile) = &mut self.meanwhile {
            self.question.absorb(site, meanwhile, batch);
        }
        if self.landed.contains(&batch_id) {
            return;
        }
        if self.question.absorb(site, &mut self.stored, batch) == Absorbed::Roughly {
            self.outdated_at.get_or_insert(site.now());
        }
        self.landed.insert(0, batch_id);
        self.landed.truncate(MAX_BATCHES_REMEMBERED);
    }
}
