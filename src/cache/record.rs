//! The layout of a cached entry.
//!
//! | Part | Holds |
//! | --- | --- |
//! | Key | The kind of delta, a topic, and a digest of the name. With a digest, reading a forgotten key does not store it |
//! | Tag | Which query of that key it is, such as over which days |
//! | Value | A [`Header`], and then the query and its answer, encoded with postcard |
//!
//! What is too long for the record goes into a blob beside it.

use super::header::{Header, KEPT_FOR};
use crate::error::Result;
use crate::store::{Field, FitsWord, HasFields, Kind, Lifetime, Record, Step, Tail};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub type EntryKey = [u8; 16];

const BODY: Tail = Tail::at(Header::WORDS);
const MAX_BYTES_IN_THE_RECORD: usize = 3400;
/// A longer answer is not cached, since it is copied under a shard's lock.
const MAX_BYTES: usize = 2 << 20;

/// A value that is encoded as one word, so that a fast path can read it in place.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Word<T>(pub T);

impl<T: FitsWord> Serialize for Word<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.0.to_word().to_le_bytes().serialize(serializer)
    }
}

impl<'de, T: FitsWord> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let word = u64::from_le_bytes(Deserialize::deserialize(deserializer)?);
        Ok(Self(T::from_word(word)))
    }
}

/// The length of the value of an entry whose body is this many [`Word`]s.
#[inline(always)]
pub const fn value_words(body_words: usize) -> usize {
    BODY.value_words(8 * body_words)
}

/// The body of such an entry.
#[inline(always)]
pub fn words<const COUNT: usize>(record: Record) -> [u64; COUNT] {
    std::array::from_fn(|position| record.get(Field::at(value_words(position))))
}

#[inline(always)]
pub fn key(deltas: Kind, topic: u8, digest: u128) -> EntryKey {
    // Setting the first two in the array would send the digest through memory, byte by byte.
    (digest << 16 | u128::from(topic) << 8 | u128::from(deltas.number())).to_le_bytes()
}

/// None for a part of a blob, and for a note, whose key begins with 0.
pub fn key_of(record: Record) -> Option<EntryKey> {
    let key = EntryKey::try_from(record.key()).ok()?;
    (key[0] != 0).then_some(key)
}

/// None if its blob is not whole.
pub fn body(step: &Step, kind: Kind, key: &EntryKey, record: Record) -> Result<Option<Vec<u8>>> {
    let body = record.tail(BODY);
    if !body.is_empty() {
        return Ok(Some(body));
    }
    step.blob(kind, step.key(&blob_key(key, record.tag())))
}

/// The room that an entry takes, with its blob.
pub fn bytes(step: &Step, key: &EntryKey, record: Record) -> Result<usize> {
    let parts = step.with_key(step.key(&blob_key(key, record.tag())))?;
    Ok(record.bytes() + parts.iter().map(|part| part.bytes()).sum::<usize>())
}

/// It commits. A kill or an error leaves the old entry, the new one or none.
pub fn write(
    step: &mut Step,
    (kind, key, tag): (Kind, &EntryKey, u32),
    header: Header,
    mut body: &[u8],
) -> Result<()> {
    let lifetime = Lifetime::Expires(header.confirmed_at.max(header.retry_at) + KEPT_FOR);
    if let Some(old) = step.find(kind, step.key(key), tag)?
        && (old.length() != BODY.value_words(body.len()))
    {
        remove(step, kind, key, old)?;
    }
    if body.len() > MAX_BYTES {
        return Ok(());
    }
    if body.len() > MAX_BYTES_IN_THE_RECORD {
        let blob_key = blob_key(key, tag);
        // A kill may have left some parts.
        step.remove_all(kind, step.key(&blob_key))?;
        step.insert_long_blob(kind, step.key(&blob_key), lifetime, body)?;
        body = &[];
    }
    let value = header.to_fields().with_tail(BODY, body);
    step.replace(kind, step.key(key), tag, lifetime, &value)?;
    step.commit()
}

/// It commits.
pub fn remove(step: &mut Step, kind: Kind, key: &EntryKey, record: Record) -> Result<()> {
    let blob_key = blob_key(key, record.tag());
    step.remove(record);
    step.commit()?;
    step.remove_all(kind, step.key(&blob_key))
}

fn blob_key(key: &EntryKey, tag: u32) -> Vec<u8> {
    [&key[..], &tag.to_le_bytes()].concat()
}
