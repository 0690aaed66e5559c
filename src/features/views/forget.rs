//! Erasing visitors and referrers.

use super::tables::{self, REFERRERS, SKETCHES, VISITORS};
use super::{referrers, visitors};
use crate::cache::erase_rows;
use crate::db::{Db, TableName, WaitBudget};
use crate::declaration::Keys;
use crate::error::Result;
use crate::features::counters::KeyRange;
use crate::flush::{Deltas, batch_ids};
use crate::site::Site;

/// The referrers belong to the site as a whole, and go with its visitors.
pub fn forget(site: &Site, keys: Keys) -> Result<u64> {
    let mut rows = erase(site, &visitors::DELTAS, &[VISITORS, SKETCHES], keys)?;
    if matches!(keys, Keys::Only([])) {
        rows += forget_referrers(site, Keys::BeginningWith(b""))?;
    }
    Ok(rows)
}

pub fn forget_referrers(site: &Site, hosts: Keys) -> Result<u64> {
    erase(site, &referrers::DELTAS, &[REFERRERS], hosts)
}

/// Returns how many rows the first of the tables has lost.
fn erase(site: &Site, deltas: &Deltas, tables: &[TableName], names: Keys) -> Result<u64> {
    let is_in_use = |db: &mut Db| tables::is_in_use(site, db, tables[0]);
    if !site.store.holds(deltas.kind) && !site.database(WaitBudget::Full, is_in_use)? {
        return Ok(0);
    }
    let delete = |db: &mut Db, piece: &KeyRange| {
        batch_ids::announce(db)?;
        piece.delete_set_aside(db, deltas)?;
        for &table in &tables[1..] {
            piece.delete_from(db, table)?;
        }
        piece.delete_from(db, tables[0])
    };
    erase_rows(site, deltas, |db| {
        KeyRange::delete_all(names, db, tables[0], delete)
    })
}
