//! A further column of a member's row, and the value that waits for it in the store.

use super::id::Id;
use super::record::{self, FIELD_BYTES, SEEN};
use super::{kind, seen};
use crate::db::Value;
use crate::error::{Error, Result, quoted};
use crate::settings::Settings;
use crate::site::Site;
use crate::store::{Fields, HasFields, Lifetime, RecordCopy};
use crate::time::UnixTime;

const MAX_BYTES: usize = 3500;

/// Stored with postcard, in this order. A stored field may end after the value.
pub struct MemberField {
    pub(super) column: String,
    pub(super) value: Value,
    /// For a value from a session, when that session was last used.
    as_of: Option<UnixTime>,
}

impl MemberField {
    pub fn new(settings: &Settings, name: &[u8], value: Value) -> Result<Self> {
        let is_named = |column: &&String| column.as_bytes().eq_ignore_ascii_case(name);
        match settings.members.fields.iter().find(is_named) {
            Some(column) => Ok(Self::of_column(column, value)),
            None => Err(Error::Argument(format!(
                "$fields has {}, which tally.members_fields does not list",
                quoted(name)
            ))),
        }
    }

    /// Of a text that is too long to keep, it copies only enough to tell that.
    pub fn text(text: &[u8]) -> Value {
        Value::Text(text[..text.len().min(MAX_BYTES + 1)].to_vec())
    }

    pub(super) fn of_column(column: &str, value: Value) -> Self {
        Self {
            column: column.into(),
            value,
            as_of: None,
        }
    }

    pub(super) fn dated(self, time: UnixTime) -> Self {
        Self {
            as_of: Some(time),
            ..self
        }
    }

    /// A session that was left long ago says nothing about a member who has been seen since.
    pub(super) fn is_outdated(&self, last_seen: UnixTime, now: UnixTime) -> bool {
        self.as_of
            .is_some_and(|time| seen::replaces(last_seen, time, now))
    }

    /// None for a delta of visits, and for a field that cannot be read.
    pub(super) fn of(delta: &RecordCopy) -> Option<Self> {
        if !record::is_field(delta) {
            return None;
        }
        let bytes = delta.tail(FIELD_BYTES);
        let ((column, value), rest) = postcard::take_from_bytes(&bytes).ok()?;
        Some(Self {
            column,
            value,
            as_of: postcard::from_bytes(rest).unwrap_or(None),
        })
    }

    /// The value of its delta.
    pub(super) fn encode(&self) -> Vec<u64> {
        let parts = (&self.column, &self.value, self.as_of);
        let bytes = postcard::to_stdvec(&parts).unwrap_or_default();
        Fields::<0>::ZEROES.with_tail(FIELD_BYTES, &bytes)
    }

    /// Puts it in the store, in place of any value that waits for the same column.
    pub(super) fn keep(&self, site: &Site, id: &Id) -> Result<()> {
        if matches!(&self.value, Value::Text(text) if text.len() > MAX_BYTES) {
            return Err(Error::Loss(format!(
                "a value over {MAX_BYTES} bytes for the field {} was not kept",
                self.column
            )));
        }
        let key = site.store.key(id.key());
        let tag = record::field_tag(id, site.store.fingerprint(self.column.as_bytes()));
        let value = self.encode();
        site.store.step(key.shard(), |step| {
            if self.as_of.is_some()
                && let Some(visits) = step.find(kind::MEMBER, key, record::visits_tag(id))?
                && self.is_outdated(visits.get(SEEN), site.now())
            {
                return Ok(());
            }
            step.replace(kind::MEMBER, key, tag, Lifetime::Kept, &value)?;
            Ok(())
        })
    }
}
