//! Member statistics: hits, last-seen and further fields, gathered in the store and written once a flush.
//!
//! A member has one delta for hits and last-seen, and one for each field, so a value that its column rejects
//! is set aside alone.

mod change;
mod field;
mod health;
mod id;
mod id_column;
pub mod kind;
mod operations;
mod read;
mod rows;
mod seen;
pub mod session;
mod table;
mod update;
mod write;

pub use field::Field;
pub use id::Id;
pub use read::{Member, member, online};
pub use table::{MembersTable, definition};
pub use write::DELTAS;

use crate::declaration::Feature;
use crate::error::Result;
use crate::site::Site;
use crate::store::HasFields;
use crate::store::{Fate, Key, Record, Step};

pub static FEATURE: Feature = Feature {
    kinds: kind::ALL,
    deltas: &[&DELTAS],
    operations: operations::ALL,
    health: health::look,
    ..Feature::named("members")
};

const HITS: usize = 0;
const SEEN: usize = 1;
/// In a tag, beside the bit that `Id` sets. The rest of a field's tag is a hash of its column.
const FIELD: u32 = 2;

/// A field that cannot be kept is reported, and never costs the hit.
#[inline(always)]
pub fn hit(site: &Site, id: &Id, fields: &[Field]) -> Result<()> {
    let key = site.store.key(id.key());
    if site
        .store
        .quick(
            (kind::MEMBER, id.tag(), SEEN + 1),
            key,
            #[inline(always)]
            |step, record| {
                add_to(step, record, 1, site.now().0, site.now().0);
                Some(())
            },
        )
        .is_none()
    {
        first_hit(site, id)?;
    }
    for field in fields {
        field
            .keep(site, id)
            .unwrap_or_else(|error| site.degrade(&error));
    }
    Ok(())
}

#[inline(never)]
fn first_hit(site: &Site, id: &Id) -> Result<()> {
    let key = site.store.key(id.key());
    let now = site.now().0;
    site.store
        .step(key.shard(), |step| add(step, key, id, 1, now, now))
}

fn add(step: &mut Step, key: Key, id: &Id, hits: u64, seen: i64, now: i64) -> Result<()> {
    match step.find(kind::MEMBER, key, id.tag())? {
        Some(record) => add_to(step, record, hits, seen, now),
        None => {
            let value = [hits, seen as u64];
            step.insert(kind::MEMBER, key, id.tag(), Fate::Kept, &value)?;
        }
    }
    Ok(())
}

#[inline(always)]
fn add_to(step: &mut Step, record: Record, hits: u64, seen: i64, now: i64) {
    // The time comes first, so that after a power cut no hit counts without it.
    if seen::replaces(seen, record.word(SEEN) as i64, now) {
        step.set_word(record, SEEN, seen as u64);
    }
    let total = record.word(HITS).saturating_add(hits).min(i64::MAX as u64);
    step.set_word(record, HITS, total);
}
