//! The store's side of a move: parts 1 and 3 of the protocol in `mod.rs`.

use super::serialized::Scalar;
use super::statistics::Statistics;
use crate::crash_point;
use crate::db::Value;
use crate::error::{Error, Result};
use crate::features::members::hit::{self, Visits};
use crate::features::members::{Id, MemberField, kind};
use crate::site::Site;
use crate::store::{Field, Fields, HasFields, Lifetime, Record, Step};
use crate::time::{Seconds, UnixTime};
use sha2::{Digest, Sha256};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

// The record of a move. Its key is a hash of the session's id, which is a secret and so is not stored.
const TAG: u32 = 0;
const MOVED: Field<u64> = Field::at(0);
const RECEIPT: Field<i64> = Field::at(1);
const FILE: Field<u64> = Field::at(2);
const KEY_BYTES: usize = 16;
const KEPT_FOR: Seconds = Seconds::days(30);

/// Tells a session's file from a later one of the same name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FileIdentity(u64);

impl FileIdentity {
    /// For a session that has no file.
    pub const NONE: Self = Self(0);

    /// A file system gives an inode's number out again, so the time of birth is mixed in where there is one.
    pub(super) fn of(file: &Metadata) -> Self {
        let born = file.created().unwrap_or(std::time::UNIX_EPOCH);
        let born = born
            .duration_since(std::time::UNIX_EPOCH)
            .unwrap_or_default();
        Self(file.ino().rotate_left(40) ^ born.as_nanos() as u64)
    }
}

/// The session that a move empties.
pub struct Source<'a> {
    pub id: &'a [u8],
    pub file: FileIdentity,
    pub statistics: &'a Statistics<'a>,
    pub last_used: UnixTime,
}

/// A move whose first part is done.
pub struct Move {
    /// The hits that this move has added to the store.
    pub hits: u64,
    pub receipt: i64,
    /// How many of the stored session's hits this move and earlier ones have added.
    moved_in_all: u64,
    key: Vec<u8>,
    /// The member's shard, so that the hits and the move's record change in one step.
    shard: usize,
}

impl Move {
    /// `unsaved` is an earlier move of this request, which has zeroed the session in memory only.
    pub fn begin(site: &Site, source: &Source, unsaved: Option<&Self>) -> Result<Self> {
        let statistics = source.statistics;
        let now = site.now();
        let seen = statistics.seen.unwrap_or(source.last_used).min(now);
        let mut this = Self {
            hits: 0,
            receipt: new_receipt(),
            moved_in_all: 0,
            key: Sha256::digest(source.id)[..KEY_BYTES].to_vec(),
            shard: site.store.key(statistics.member.key()).shard(),
        };
        let unsaved = unsaved.filter(|earlier| earlier.shard == this.shard);
        crash_point!("session-read");

        site.store.step(this.shard, |step| {
            let moved_before;
            if let Some(earlier) = unsaved {
                moved_before = earlier.moved_in_all;
                this.hits = statistics.hits;
            } else {
                moved_before = this.moved_but_not_zeroed(step, source)?;
                this.hits = statistics.hits.saturating_sub(moved_before);
            }
            this.moved_in_all = moved_before.saturating_add(this.hits);
            let hits = this.hits;
            hit::add(step, &statistics.member, Visits { hits, seen }, now)?;
            this.write_record(step, source.file, now)
        })?;
        crash_point!("session-marked");

        for (column, value) in &statistics.fields {
            if let Err(error) = keep_field(site, &statistics.member, column, *value, seen) {
                site.degrade(&error);
            }
        }
        Ok(this)
    }

    /// To be called once the session is known to be zeroed or gone.
    pub fn finish(&self, site: &Site) -> Result<()> {
        crash_point!("session-unmarking");
        site.store.step(self.shard, |step| {
            if let Some(record) = self.find_record(step)?
                && record.get(RECEIPT) == self.receipt
            {
                step.remove(record);
            }
            Ok(())
        })
    }

    fn find_record<'a>(&self, step: &Step<'a>) -> Result<Option<Record<'a>>> {
        step.find(kind::SESSION_MOVE, step.key(&self.key), TAG)
    }

    /// How many of the session's hits an earlier move has added to the store, but never zeroed in the session.
    fn moved_but_not_zeroed(&self, step: &Step, source: &Source) -> Result<u64> {
        let Some(record) = self.find_record(step)? else {
            return Ok(0);
        };
        let was_zeroed = source.statistics.receipt == Some(record.get(RECEIPT));
        let is_of_this_file = FileIdentity(record.get(FILE)) == source.file;
        if was_zeroed || !is_of_this_file {
            return Ok(0);
        }
        Ok(record.get(MOVED))
    }

    fn write_record(&self, step: &mut Step, file: FileIdentity, now: UnixTime) -> Result<()> {
        let lifetime = Lifetime::Expires(now + KEPT_FOR);
        let Some(earlier) = self.find_record(step)? else {
            let value = Fields::<3>::ZEROES
                .with(MOVED, self.moved_in_all)
                .with(RECEIPT, self.receipt)
                .with(FILE, file.0);
            step.insert(
                kind::SESSION_MOVE,
                step.key(&self.key),
                TAG,
                lifetime,
                &value,
            )?;
            return Ok(());
        };
        // A power cut must not drop an earlier record, so it changes field by field. The number of hits comes first:
        // an earlier move's receipt or another session's file keeps it from being misread until the rest follows.
        step.set(earlier, MOVED, self.moved_in_all);
        step.set(earlier, RECEIPT, self.receipt);
        step.set(earlier, FILE, file.0);
        step.set_lifetime(earlier, lifetime)
    }
}

/// From 2^30 to just below 2^31, so that it always has ten digits and is an int in any PHP.
fn new_receipt() -> i64 {
    const LEAST: u64 = 1 << 30;
    (LEAST + crate::sys::random() % LEAST) as i64
}

/// Keeping a field twice does no harm, so the record of the move says nothing of fields.
fn keep_field(site: &Site, member: &Id, column: &str, value: Scalar, seen: UnixTime) -> Result<()> {
    let value = match value {
        Scalar::Bool(flag) => Value::Int(flag.into()),
        Scalar::Int(number) => Value::Int(number),
        Scalar::Float(number) => number.to_string().into(),
        Scalar::Text(text) => Value::Text(text.into()),
        Scalar::Nothing | Scalar::Other => {
            return Err(Error::Loss(format!(
                "a session's {column} is no scalar, so it was not kept as a field"
            )));
        }
    };
    let field = MemberField::new(&site.settings, column.as_bytes(), value)?;
    field.dated(seen).keep(site, member)
}
