//! A step: the changes made under one hold of a shard's lock.
//!
//! Before a word of a record changes, its old value goes into the shard's undo list. Emptying the list is the
//! commit. Whoever takes the lock from a dead holder plays the list backwards. A power cut may take the list with
//! it; `torn` says what is then left of a record.

mod changes;
mod ending;

use super::record::{Key, Lifetime, Record, Shape};
use super::shard::Shard;
use super::{Kind, RecordCopy, Store};
use crate::error::Result;
use crate::sys::lock::Taken;
use crate::sys::mapping::PAGE_BYTES;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Retry {
    IfItMayHelp,
    Never,
}

/// Holding one is holding the lock.
pub struct Step<'a> {
    pub(super) shard: Shard<'a>,
    /// The length of the undo list.
    undos: usize,
    /// There are removed records to free, or a new page to pay for with a sweep.
    must_tidy: bool,
    is_modest: bool,
}

impl Store {
    /// Runs `change` under the shard's lock. If it fails, or the process dies, nothing has changed.
    ///
    /// It may run twice, after room was reclaimed or damage repaired. It must not call PHP, wait for the
    /// network or start another step.
    #[inline(always)]
    pub fn step<'s, T>(
        &'s self,
        shard: usize,
        mut change: impl FnMut(&mut Step<'s>) -> Result<T>,
    ) -> Result<T> {
        let shard = self.shard(shard)?;
        let taken = self.token.lock(shard.lock_word())?;
        let mut step = Step::holding(shard);
        if taken == Taken::FromTheDead || shard.needs_repair() {
            shard.take_over()?;
        }
        let mut retry = Retry::IfItMayHelp;
        loop {
            match change(&mut step) {
                Ok(value) => return step.finish().map(|()| value),
                Err(error) => step.fail(error, retry)?,
            }
            retry = Retry::Never;
        }
    }
}

impl<'a> Step<'a> {
    #[inline(always)]
    fn holding(shard: Shard<'a>) -> Self {
        Self {
            shard,
            undos: 0,
            must_tidy: false,
            is_modest: false,
        }
    }

    /// None if the lock is not free. The caller has to see whether the shard needs repair.
    #[inline(always)]
    pub(super) fn try_begin(shard: Shard<'a>) -> Option<Self> {
        if shard.store.token.try_lock(shard.lock_word()) {
            Some(Self::holding(shard))
        } else {
            None
        }
    }

    #[inline(always)]
    pub fn key<'k>(&self, bytes: &'k [u8]) -> Key<'k> {
        self.shard.store.key(bytes)
    }

    /// The record of this kind, key and tag that is not sealed. It may have expired.
    #[inline(always)]
    pub fn find(&self, kind: Kind, key: Key, tag: u32) -> Result<Option<Record<'a>>> {
        let wanted = Shape::new(kind, key.bytes.len(), 0, tag);
        self.shard.probe(
            key,
            |shape| shape.without_value() == wanted,
            |record| !matches!(record.lifetime(), Lifetime::Sealed(_)),
        )
    }

    /// Every record with this key, of any kind, tag and lifetime.
    pub fn with_key(&self, key: Key) -> Result<Vec<Record<'a>>> {
        let mut records = Vec::new();
        self.each_with_key(key, |record| records.push(record))?;
        Ok(records)
    }

    /// Like `with_key`, with no allocation.
    #[inline(always)]
    pub fn each_with_key(&self, key: Key, mut visit: impl FnMut(Record<'a>)) -> Result<()> {
        self.shard.probe(
            key,
            #[inline(always)]
            |shape| shape.key_bytes() == key.bytes.len(),
            #[inline(always)]
            |record| {
                visit(record);
                false
            },
        )?;
        Ok(())
    }

    /// Runs `change`. With `is_modest`, what it inserts may have room though its kind has had its share, so the caller
    /// must keep that small.
    #[inline]
    pub fn claiming<T>(&mut self, is_modest: bool, change: impl FnOnce(&mut Self) -> T) -> T {
        let earlier = std::mem::replace(&mut self.is_modest, is_modest);
        let outcome = change(self);
        self.is_modest = earlier;
        outcome
    }

    /// The room that this shard's pages of a kind take, gaps included.
    pub fn bytes_of(&self, kind: Kind) -> usize {
        self.shard.chain(kind).pages().unwrap_or(0) as usize * PAGE_BYTES
    }

    /// Every record of a kind in this shard, each checked. Call it before changing anything.
    pub fn all(&self, kind: Kind) -> Result<Vec<Record<'a>>> {
        let mut records = Vec::new();
        for page in self.shard.chain_pages(kind)? {
            self.shard.visit(page, |record, _| {
                records.push(record);
                Ok(())
            })?;
        }
        Ok(records)
    }

    /// The record of which this is a copy, if it is still there with the same lifetime.
    pub fn original(&self, copy: &RecordCopy) -> Result<Option<Record<'a>>> {
        let page = self.shard.store.page(copy.place.page())?;
        let is_the_same =
            |record: &Record| record.lifetime() == copy.lifetime && record.has_key(&copy.key);
        Ok(Record::at(page, copy.place).filter(is_the_same))
    }
}
