//! Values too large for one record, kept as numbered parts.

use super::{Field, Fields, FitsWord, HasFields, Key, Kind, Lifetime, Record, Step, Tail};
use crate::error::{Error, Result};
use std::cmp::Reverse;
use std::ops::RangeInclusive;

/// Each part holds a hash of the whole, since after a power cut the parts may not belong together.
const HASH_OF_WHOLE: Field<u64> = Field::at(0);
const PART: Tail = Tail::at(1);

const PART_BYTES: usize = 3400;
/// As many parts as leave a step room for its other changes.
pub const MAX_BLOB_BYTES: usize = 42 * PART_BYTES;
/// Parts have tags from here on. The lower ones are free for the blob's user.
const FIRST_PART: u32 = 1 << 31;
const TAGS_OF_A_SIDE: u32 = 1 << 30;

/// One of the two blobs that a key can have. A step is too small to remove one long blob and insert another. So the new
/// one goes on the other side, a record of the user's says which side counts, and the old one is removed afterwards.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Side {
    #[default]
    First,
    Second,
}

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::First => Self::Second,
            Self::Second => Self::First,
        }
    }

    fn tags(self) -> RangeInclusive<u32> {
        let first = FIRST_PART + self as u32 * TAGS_OF_A_SIDE;
        first..=first + (TAGS_OF_A_SIDE - 1)
    }
}

impl FitsWord for Side {
    fn from_word(word: u64) -> Self {
        if word == 0 { Self::First } else { Self::Second }
    }

    fn to_word(self) -> u64 {
        self as u64
    }
}

impl Step<'_> {
    pub fn insert_blob(
        &mut self,
        kind: Kind,
        key: Key,
        lifetime: Lifetime,
        bytes: &[u8],
    ) -> Result<()> {
        self.insert_blob_on(Side::First, kind, key, lifetime, bytes)
    }

    pub fn insert_blob_on(
        &mut self,
        side: Side,
        kind: Kind,
        key: Key,
        lifetime: Lifetime,
        bytes: &[u8],
    ) -> Result<()> {
        if bytes.len() > MAX_BLOB_BYTES {
            return Err(Error::full("a record this large", "make it shorter"));
        }
        for (tag, part) in side.tags().zip(self.parts_of(bytes)) {
            self.insert(kind, key, tag, lifetime, &part)?;
        }
        Ok(())
    }

    /// Like `insert_blob`, for any length. It commits as it goes, so a kill or an error leaves a blob that is not whole.
    pub fn insert_long_blob(
        &mut self,
        kind: Kind,
        key: Key,
        lifetime: Lifetime,
        bytes: &[u8],
    ) -> Result<()> {
        for (tag, part) in Side::First.tags().zip(self.parts_of(bytes)) {
            self.insert(kind, key, tag, lifetime, &part)?;
            self.commit()?;
        }
        Ok(())
    }

    /// The value of each part.
    fn parts_of<'b>(&self, bytes: &'b [u8]) -> impl Iterator<Item = Vec<u64>> + use<'b> {
        let fields = Fields::<1>::ZEROES.with(HASH_OF_WHOLE, self.key(bytes).hash);
        bytes
            .chunks(PART_BYTES)
            .map(move |part| fields.with_tail(PART, part))
    }

    /// None if there is none, or if it is not whole.
    pub fn blob(&self, kind: Kind, key: Key) -> Result<Option<Vec<u8>>> {
        self.blob_on(Side::First, kind, key)
    }

    pub fn blob_on(&self, side: Side, kind: Kind, key: Key) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let mut hash = None;
        for tag in side.tags() {
            let Some(part) = self.find(kind, key, tag)? else {
                break;
            };
            hash = Some(part.get(HASH_OF_WHOLE));
            part.append_tail(PART, &mut bytes);
        }
        let is_whole = hash == Some(self.key(&bytes).hash);
        Ok(is_whole.then_some(bytes))
    }

    /// Removes every record of a kind with this key, committing as it goes. The highest tag goes first, so a blob is
    /// broken at once.
    pub fn remove_all(&mut self, kind: Kind, key: Key) -> Result<()> {
        self.remove_each(key, |record| record.is(kind))
    }

    /// Like `remove_all`, for one blob alone.
    pub fn remove_blob_on(&mut self, side: Side, kind: Kind, key: Key) -> Result<()> {
        self.remove_each(key, |record| {
            record.is(kind) && side.tags().contains(&record.tag())
        })
    }

    fn remove_each(&mut self, key: Key, is_wanted: impl Fn(Record) -> bool) -> Result<()> {
        let mut records = Vec::new();
        self.each_with_key(key, |record| {
            records.extend(is_wanted(record).then_some(record))
        })?;
        records.sort_by_key(|record| Reverse(record.tag()));
        for record in records {
            self.remove(record);
            self.commit()?;
        }
        Ok(())
    }
}
