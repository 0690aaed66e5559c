//! Finding out whether other hosts have changed the tables, and telling them that this one has.

use super::cache::KEPT_FOR;
use crate::db::{Db, WaitBudget};
use crate::error::Result;
use crate::flush::{batch_ids, slot};
use crate::site::Site;
use crate::store::{BackOffScope, Kind};
use crate::sys;
use crate::time::{Seconds, UnixTime};

/// A batch is dated as its transaction begins, and can be seen only once that has ended.
const MAX_TRANSACTION: Seconds = Seconds::minutes(2);

/// Whether pages have cached answers that a look would vouch for, and none has been taken for a while.
pub fn is_look_due(site: &Site) -> bool {
    let store = &site.store;
    let since_a_read = site.now().since(store.get(slot::PAGES_READ_AT));
    let since_a_look = site.now().since(store.get(slot::LOOKED_AT));
    let recently = Seconds::ZERO..Seconds(site.settings.flush_interval().0 / 2).max(Seconds(1));
    since_a_read.abs() < KEPT_FOR && !recently.contains(&since_a_look)
}

/// Vouches for every followed answer, or raises the revision. `kind` says which back-off scope backs off if that fails.
pub fn look_if_due(site: &Site, budget: WaitBudget, kind: Kind) -> Result<()> {
    if !is_look_due(site) || !site.store.claim(slot::NEXT_LOOK_AT, site.now(), Seconds(1)) {
        return Ok(());
    }
    site.with_back_off(BackOffScope::Reads(kind), budget, || {
        site.database(budget, |db| look(site, db))
    })
}

pub fn look(site: &Site, db: &mut Db) -> Result<()> {
    let now = site.now();
    let since_the_last = match now.since(site.store.get(slot::LOOKED_AT)) {
        // No answer is older than this.
        period if period < Seconds::ZERO || period > KEPT_FOR => KEPT_FOR,
        period => period,
    };
    let period = since_the_last + MAX_TRANSACTION;
    let others = batch_ids::hash_of_others(db, batch_ids::writer(site), period)?;
    // The periods of two looks overlap, and batches that the last one saw are no news.
    if others != 0 && others != site.store.get(slot::OTHERS_AT_LAST_LOOK) {
        revise(site);
    }
    site.store.set(slot::OTHERS_AT_LAST_LOOK, others);
    site.store.set(slot::LOOKED_AT, now);
    Ok(())
}

/// Has every followed answer read again: by a script at once, and for pages within two intervals.
pub fn revise(site: &Site) {
    let store = &site.store;
    store.set(slot::LOOKED_BEFORE_REVISION, store.get(slot::LOOKED_AT));
    store.add(slot::REVISION, 1);
}

/// Has every host read its answers again, after a change that is no flush. It belongs in that change's transaction, so
/// that a kill cannot come between the two.
pub fn announce(db: &mut Db) -> Result<()> {
    batch_ids::insert(db, sys::random() >> 1, batch_ids::NO_WRITER)
}

/// When the first release, on any host, first wrote a batch from `time` on. It keeps no derived table.
pub fn first_release_wrote(db: &mut Db, time: UnixTime) -> Result<Option<UnixTime>> {
    batch_ids::first_of_the_first_release(db, time)
}
