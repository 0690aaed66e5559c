//! Values too large for one record, kept as numbered parts.

use super::HasFields;
use super::Kind;
use super::record::{Fate, Key, with_bytes};
use super::step::Step;
use crate::error::{Error, Result};

const PART_BYTES: usize = 3400;
/// As many parts as leave a step room for its other changes.
pub const MOST_BLOB_BYTES: usize = 42 * PART_BYTES;
/// Parts have tags from here on. The lower ones are free for the blob's user.
const FIRST_PART: u32 = 1 << 31;

impl Step<'_> {
    /// Each part holds a hash of the whole, since after a power cut the parts may not belong together.
    pub fn insert_blob(&mut self, kind: Kind, key: Key, fate: Fate, bytes: &[u8]) -> Result<()> {
        if bytes.len() > MOST_BLOB_BYTES {
            return Err(Error::full("a record this large", "make it shorter"));
        }
        let hash = self.key(bytes).hash;
        for (tag, part) in (FIRST_PART..).zip(bytes.chunks(PART_BYTES)) {
            self.insert(kind, key, tag, fate, &with_bytes(&[hash], part))?;
        }
        Ok(())
    }

    pub fn blob(&self, kind: Kind, key: Key) -> Result<Option<Vec<u8>>> {
        let (mut bytes, mut hash) = (Vec::new(), None);
        for tag in FIRST_PART.. {
            let Some(part) = self.find(kind, key, tag)? else {
                break;
            };
            hash = Some(part.word(0));
            part.append_bytes(1, &mut bytes);
        }
        Ok((hash == Some(self.key(&bytes).hash)).then_some(bytes))
    }

    /// Removes every record of a kind with this key, committing as it goes, highest tag first: a blob is broken at once.
    pub fn remove_all(&mut self, kind: Kind, key: Key) -> Result<()> {
        let mut records = self.with_key(key)?;
        records.sort_by_key(|record| std::cmp::Reverse(record.tag()));
        for record in records.into_iter().filter(|record| record.is(kind)) {
            self.remove(record);
            self.commit()?;
        }
        Ok(())
    }
}
