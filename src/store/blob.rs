//! Values too large for one record, kept as numbered parts.

use super::{Fate, Field, Fields, HasFields, Key, Kind, Step, Tail};
use crate::error::{Error, Result};
use std::cmp::Reverse;

/// Each part holds a hash of the whole, since after a power cut the parts may not belong together.
const HASH_OF_WHOLE: Field<u64> = Field::at(0);
const PART: Tail = Tail::at(1);

const PART_BYTES: usize = 3400;
/// As many parts as leave a step room for its other changes.
pub const MOST_BLOB_BYTES: usize = 42 * PART_BYTES;
/// Parts have tags from here on. The lower ones are free for the blob's user.
const FIRST_PART: u32 = 1 << 31;

impl Step<'_> {
    pub fn insert_blob(&mut self, kind: Kind, key: Key, fate: Fate, bytes: &[u8]) -> Result<()> {
        if bytes.len() > MOST_BLOB_BYTES {
            return Err(Error::full("a record this large", "make it shorter"));
        }
        for (tag, part) in self.parts_of(bytes) {
            self.insert(kind, key, tag, fate, &part)?;
        }
        Ok(())
    }

    /// Like `insert_blob`, for any length. It commits as it goes, so a kill or an error leaves a blob that is not whole.
    pub fn insert_long_blob(
        &mut self,
        kind: Kind,
        key: Key,
        fate: Fate,
        bytes: &[u8],
    ) -> Result<()> {
        for (tag, part) in self.parts_of(bytes) {
            self.insert(kind, key, tag, fate, &part)?;
            self.commit()?;
        }
        Ok(())
    }

    /// The tag and the value of each part.
    fn parts_of(&self, bytes: &[u8]) -> Vec<(u32, Vec<u64>)> {
        let fields = Fields::<1>::ZEROES.with(HASH_OF_WHOLE, self.key(bytes).hash);
        let values = bytes
            .chunks(PART_BYTES)
            .map(|part| fields.with_tail(PART, part));
        (FIRST_PART..).zip(values).collect()
    }

    /// None if there is none, or if it is not whole.
    pub fn blob(&self, kind: Kind, key: Key) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let mut hash = None;
        for tag in FIRST_PART.. {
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
        let mut records = self.with_key(key)?;
        records.retain(|record| record.is(kind));
        records.sort_by_key(|record| Reverse(record.tag()));
        for record in records {
            self.remove(record);
            self.commit()?;
        }
        Ok(())
    }
}
