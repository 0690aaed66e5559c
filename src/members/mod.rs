//! Member statistics: hits, last-seen and further fields, gathered in the store and written once a flush.
//!
//! A member has one delta for hits and last-seen, and one for each field, so a value that its column rejects
//! is set aside alone.

mod id;
mod read;
pub mod session;
mod table;
mod write;

pub use id::Id;
pub use read::{Member, member, online};
pub use table::{MembersTable, definition};
pub use write::MEMBERS;

use crate::db::Value;
use crate::error::{Error, Result, quoted};
use crate::settings::Settings;
use crate::site::Site;
use crate::store::{Entry, Fate, Key, Kind, Record, Step, with_bytes};

const HITS: usize = 0;
const SEEN: usize = 1;
/// In a tag, beside the bit that `Id` sets. The rest of a field's tag is a hash of its column.
const FIELD: u32 = 2;
const MOST_FIELD_BYTES: usize = 3500;

/// Stored with postcard.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Field {
    column: String,
    value: Value,
}

impl Field {
    pub fn new(settings: &Settings, name: &[u8], value: Value) -> Result<Self> {
        match settings
            .members
            .fields
            .iter()
            .find(|column| column.as_bytes().eq_ignore_ascii_case(name))
        {
            Some(column) => Ok(Self {
                column: column.clone(),
                value,
            }),
            None => Err(Error::Argument(format!(
                "$fields has {}, which tally.members_fields does not list",
                quoted(name)
            ))),
        }
    }

    fn of(entry: &Entry) -> Option<Self> {
        if entry.tag & FIELD == 0 {
            None
        } else {
            postcard::from_bytes(&entry.bytes(0)).ok()
        }
    }

    fn words(&self) -> Vec<u64> {
        with_bytes(&[], &postcard::to_stdvec(self).unwrap_or_default())
    }

    fn keep(&self, site: &Site, id: &Id) -> Result<()> {
        if matches!(&self.value, Value::Text(text) if text.len() > MOST_FIELD_BYTES) {
            return Err(Error::Notice(format!(
                "a value over {MOST_FIELD_BYTES} bytes for the field {} was not kept",
                self.column
            )));
        }
        let (key, value) = (site.store.key(id.key()), self.words());
        let tag = (site.store.fingerprint(self.column.as_bytes()) as u32) << 2 | FIELD | id.tag();
        site.store.step(key.shard(), |step| {
            step.replace(Kind::Member, key, tag, Fate::Kept, &value)
                .map(drop)
        })
    }
}

/// A field that cannot be kept is reported, and never costs the hit.
#[inline(always)]
pub fn hit(site: &Site, id: &Id, fields: &[Field]) -> Result<()> {
    let key = site.store.key(id.key());
    if site
        .store
        .quick(
            (Kind::Member, id.tag(), SEEN + 1),
            key,
            #[inline(always)]
            |step, record| add_to(step, record, 1, site.now()),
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
    site.store
        .step(key.shard(), |step| add(step, key, id, 1, site.now()))
}

fn add(step: &mut Step, key: Key, id: &Id, hits: u64, seen: i64) -> Result<()> {
    if step
        .find(Kind::Member, key, id.tag())?
        .and_then(|record| add_to(step, record, hits, seen))
        .is_none()
    {
        step.insert(
            Kind::Member,
            key,
            id.tag(),
            Fate::Kept,
            &[hits, seen as u64],
        )?;
    }
    Ok(())
}

#[inline(always)]
fn add_to(step: &mut Step, record: Record, hits: u64, seen: i64) -> Option<()> {
    // The time comes first, so that after a power cut no hit counts without it.
    step.set(record, SEEN, record.get(SEEN).max(seen as u64));
    step.set(
        record,
        HITS,
        record.get(HITS).saturating_add(hits).min(i64::MAX as u64),
    );
    Some(())
}
