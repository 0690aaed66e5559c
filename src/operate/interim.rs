//! Empties the interim store, which this release uses until the site's own store can be migrated.

use super::backlog;
use crate::db::WaitBudget;
use crate::declaration::Features;
use crate::error::Result;
use crate::flush::Flusher;
use crate::outbox;
use crate::site::{IfMissing, Site, last_start};
use crate::store::{INTERIM_FILE_NAME, Text};
use std::time::Duration;

/// Flushes its deltas, and moves its messages to the site's store. The file goes once no process has it open.
pub(super) fn empty(site: &Site, features: &Features, budget: WaitBudget) -> Result<()> {
    let Some(store) = site.store.open_leftover_interim(&site.folder)? else {
        return Ok(());
    };
    // Asked first, since a worker may record something and then leave.
    let is_unused = store.is_alone();
    // The site's store may have been moved to another database since.
    store.set_text(Text::DATABASE, &site.store.text(Text::DATABASE));
    let mut interim = Site::open_own(site.settings.clone(), site.runtime, IfMissing::Fail)?;
    interim.store = store;
    interim.set_clock(site.clock());
    let time_left = site.deadline_after(Duration::from_secs(600)).left();
    let _time_budget = interim.begin_time_budget(time_left);

    outbox::carry_messages(&interim, site, Duration::ZERO)?;
    let flusher = Flusher::new(&interim, budget)?;
    let flushed = flusher.flush(features.deltas(), Some(last_start(budget)))?;
    let is_finished = is_unused && !backlog::exists_in(&interim.store, features);
    // These are this host's own hits, which must not show as late as another host's.
    if flushed.batches > 0 || is_finished {
        site.store.invalidate_whole_cache();
    }
    if is_finished {
        site.folder.remove(INTERIM_FILE_NAME)?;
    }
    Ok(())
}
