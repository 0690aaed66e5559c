//! A copy of a record, which outlives the lock.

use super::record::{Lifetime, Place, Record};
use super::words::Word;
use super::{HasFields, Kind, Store};
use crate::error::Result;

#[derive(Debug, Clone)]
pub struct RecordCopy {
    pub key: Vec<u8>,
    pub tag: u32,
    pub lifetime: Lifetime,
    pub value: Vec<u64>,
    pub(super) place: Place,
}

impl RecordCopy {
    /// A delta that comes from somewhere other than the store.
    pub fn new(key: Vec<u8>, tag: u32, value: Vec<u64>) -> Self {
        Self {
            key,
            tag,
            lifetime: Lifetime::Kept,
            value,
            place: Place(0),
        }
    }

    /// The batch that it is sealed in.
    pub fn batch(&self) -> Option<u64> {
        self.lifetime.batch()
    }
}

impl HasFields for RecordCopy {
    fn length(&self) -> usize {
        self.value.len()
    }

    fn word(&self, index: usize) -> u64 {
        self.value.get(index).copied().unwrap_or(0)
    }
}

impl Record<'_> {
    pub fn copy(self) -> RecordCopy {
        RecordCopy {
            key: self.key(),
            tag: self.tag(),
            lifetime: self.lifetime(),
            value: self.value.iter().map(Word::get).collect(),
            place: self.place,
        }
    }
}

impl Store {
    /// Copies of all records of a kind. Each shard is seen at one instant, but not all at the same one.
    pub fn copies(&self, kind: Kind) -> Result<Vec<RecordCopy>> {
        let mut copies = Vec::new();
        for shard in self.shards_with(kind) {
            let mut of_the_shard = self.step(shard, |step| {
                let records = step.all(kind)?;
                Ok(records.into_iter().map(Record::copy).collect())
            })?;
            copies.append(&mut of_the_shard);
        }
        Ok(copies)
    }

    /// Like `copies_of`, for several keys.
    pub fn copies_of_all(&self, kind: Kind, keys: &[&[u8]]) -> Result<Vec<RecordCopy>> {
        let mut copies = Vec::new();
        for key in keys {
            copies.extend(self.copies_of(kind, key)?);
        }
        Ok(copies)
    }

    /// Copies of the records of a kind that have this key, sealed ones too.
    pub fn copies_of(&self, kind: Kind, key: &[u8]) -> Result<Vec<RecordCopy>> {
        let key = self.key(key);
        self.step(key.shard(), |step| {
            let mut records = step.with_key(key)?;
            records.retain(|record| record.is(kind));
            Ok(records.into_iter().map(Record::copy).collect())
        })
    }
}
