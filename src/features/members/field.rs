//! A further column of a member's row, and the value that waits for it in the store.

use super::kind;
use super::{FIELD, Id, SEEN, seen};
use crate::db::Value;
use crate::error::{Error, Result, quoted};
use crate::settings::Settings;
use crate::site::Site;
use crate::store::HasFields;
use crate::store::{Entry, Fate, with_bytes};

const MOST_BYTES: usize = 3500;

/// Stored with postcard, in this order. The first release stops reading after the value.
pub struct Field {
    pub(super) column: String,
    pub(super) value: Value,
    /// For a value from a session, when that session was last used.
    as_of: Option<i64>,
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
        Ok(Self::of_column(column, value))
    }

    pub(super) fn of_column(column: &str, value: Value) -> Self {
        Self {
            column: column.into(),
            value,
            as_of: None,
        }
    }

    pub(super) fn dated(self, time: i64) -> Self {
        Self {
            as_of: Some(time),
            ..self
        }
    }

    /// A session that was left long ago says nothing about a member who has been seen since.
    pub(super) fn is_outdated(&self, last_seen: i64, now: i64) -> bool {
        self.as_of
            .is_some_and(|time| seen::replaces(last_seen, time, now))
    }

    pub(super) fn of(entry: &Entry) -> Option<Self> {
        if entry.tag & FIELD == 0 {
            return None;
        }
        let bytes = entry.bytes(0);
        let ((column, value), rest) = postcard::take_from_bytes(&bytes).ok()?;
        Some(Self {
            column,
            value,
            as_of: postcard::from_bytes(rest).ok().flatten(),
        })
    }

    pub(super) fn words(&self) -> Vec<u64> {
        let parts = (&self.column, &self.value, self.as_of);
        with_bytes(&[], &postcard::to_stdvec(&parts).unwrap_or_default())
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
            if self.as_of.is_some()
                && let Some(hits) = step.find(kind::MEMBER, key, id.tag())?
                && self.is_outdated(hits.word(SEEN) as i64, site.now().0)
            {
                return Ok(());
            }
            step.replace(kind::MEMBER, key, tag, Fate::Kept, &value)
                .map(drop)
        })
    }
}
