//! What a member's deltas add up to.

use super::{FIELD, Field, HITS, SEEN, seen};
use crate::store::Entry;
use crate::store::HasFields;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Change {
    pub hits: i64,
    /// 0 for none.
    pub seen: i64,
    /// By column.
    pub fields: BTreeMap<String, Field>,
}

impl Change {
    /// Of two values for a field, the one added last stays.
    pub fn add(&mut self, entry: &Entry, now: i64) {
        if entry.tag & FIELD == 0 {
            self.hits = self.hits.saturating_add(entry.word(HITS) as i64);
            self.seen = seen::latest(self.seen, entry.word(SEEN) as i64, now);
        } else if let Some(field) = Field::of(entry) {
            self.fields.insert(field.column.clone(), field);
        }
    }

    /// Joins the changes for two spellings of one id. The fields of the one seen last win.
    pub fn absorb(&mut self, mut other: Self, now: i64) {
        if other.seen < self.seen {
            std::mem::swap(self, &mut other);
        }
        self.hits = self.hits.saturating_add(other.hits);
        self.seen = seen::latest(self.seen, other.seen, now);
        self.fields.extend(other.fields);
    }
}
