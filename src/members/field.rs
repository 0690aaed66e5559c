//! A further column of a member's row, and the value that waits for it in the store.

use super::{FIELD, Id};
use crate::db::Value;
use crate::error::{Error, Result, quoted};
use crate::settings::Settings;
use crate::site::Site;
use crate::store::{Entry, Fate, Kind, with_bytes};

const MOST_BYTES: usize = 3500;

/// Stored with postcard.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Field {
    pub(super) column: String,
    pub(super) value: Value,
}

impl Field {
    pub fn new(settings: &Settings, name: &[u8], value: Value) -> Result<Self> {
        let mut listed = settings.members.fields.iter();
        let Some(column) = listed.find(|column| column.as_bytes().eq_ignore_ascii_case(name))
        else {
            return Err(Error::Argument(format!(
                "$fields has {}, which tally.members_fields does not list",
                quoted(name)
            )));
        };
        Ok(Self {
            column: column.clone(),
            value,
        })
    }

    pub(super) fn of(entry: &Entry) -> Option<Self> {
        if entry.tag & FIELD == 0 {
            return None;
        }
        postcard::from_bytes(&entry.bytes(0)).ok()
    }

    pub(super) fn words(&self) -> Vec<u64> {
        with_bytes(&[], &postcard::to_stdvec(self).unwrap_or_default())
    }

    pub(super) fn keep(&self, site: &Site, id: &Id) -> Result<()> {
        if matches!(&self.value, Value::Text(text) if text.len() > MOST_BYTES) {
            return Err(Error::Loss(format!(
                "a value over {MOST_BYTES} bytes for the field {} was not kept",
                self.column
            )));
        }
        let key = site.store.key(id.key());
        let tag = (site.store.fingerprint(self.column.as_bytes()) as u32) << 2 | FIELD | id.tag();
        let value = self.words();
        site.store.step(key.shard(), |step| {
            step.replace(Kind::Member, key, tag, Fate::Kept, &value)
                .map(drop)
        })
    }
}
