//! What a member's deltas add up to.

use super::field::MemberField;
use super::record::{self, HITS, SEEN};
use super::seen;
use crate::store::{HasFields, RecordCopy};
use crate::time::UnixTime;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Change {
    pub hits: i64,
    /// When the member was last seen, or [`seen::NEVER`].
    pub seen: UnixTime,
    /// By column.
    pub fields: BTreeMap<String, MemberField>,
}

impl Change {
    /// Of two values for a field, the one added last stays.
    pub fn add(&mut self, delta: &RecordCopy, now: UnixTime) {
        if !record::is_field(delta) {
            self.hits = self.hits.saturating_add(delta.get(HITS));
            self.seen = seen::latest(self.seen, delta.get(SEEN), now);
        } else if let Some(field) = MemberField::of(delta) {
            self.fields.insert(field.column.clone(), field);
        }
    }

    /// Merges the changes for two ids that the database holds equal, as `Bob` and `bob`. The fields of the one seen
    /// last win.
    pub fn absorb(&mut self, mut other: Self, now: UnixTime) {
        if other.seen < self.seen {
            std::mem::swap(self, &mut other);
        }
        self.hits = self.hits.saturating_add(other.hits);
        self.seen = seen::latest(self.seen, other.seen, now);
        self.fields.extend(other.fields);
    }
}
