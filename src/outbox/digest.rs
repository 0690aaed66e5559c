//! A digest in the store: the count of calls that a notification has held back, and the last one's message.
//!
//! It is a record and a blob under the notification's key, however many calls it stands for. Each new message replaces
//! the last, on the blob's other [`Side`]. When it goes out is up to the notification's limit.

use super::kind::DIGEST;
use super::message::Message;
use super::queue::Contents;
use super::slot;
use crate::error::Result;
use crate::site::{Site, Timer};
use crate::store::{Field, Fields, HasFields, Key, Lifetime, Record, Side, Step};
use crate::time::{Seconds, UnixTime};
use std::collections::BTreeMap;

pub const TIMER: Timer = Timer {
    slot: slot::DIGEST_AT,
    kind: DIGEST,
    longest_pause: Seconds::MINUTE,
};

const TAG: u32 = 0;
const HELD: Field<u64> = Field::at(0);
const SIDE: Field<Side> = Field::at(1);
const LIMIT: Field<u64> = Field::at(2);
const PERIOD: Field<Seconds> = Field::at(3);
const FREE_AT: Field<UnixTime> = Field::at(4);
const CHECK_AT: Field<UnixTime> = Field::at(5);
const IS_SHARED: Field<bool> = Field::at(6);
const HANDED_OVER: Field<u64> = Field::at(7);
const HOST: Field<i64> = Field::at(8);
const SERIAL: Field<u64> = Field::at(9);
const OFFERED: Field<u64> = Field::at(10);
const WORDS: usize = 11;

#[derive(Debug, Clone, Copy, Default)]
pub struct Digest {
    /// The calls that it stands for. This never falls.
    pub held: u64,
    side: Side,
    /// With `period`, the last call's rule.
    pub limit: u32,
    pub period: Seconds,
    /// When the limit was last known to allow the next message.
    pub free_at: UnixTime,
    /// When there is next something to do for it.
    pub check_at: UnixTime,
    /// The cluster decides when it goes. The fields below serve only then.
    pub is_shared: bool,
    /// So many of the calls are known to be counted in the database.
    pub handed_over: u64,
    /// So many have been offered to the database, and may be counted there.
    pub offered: u64,
    /// The host's id at the first hand-over, and 0 before.
    pub host: i64,
    /// A later digest of this store has a higher one.
    pub serial: u64,
}

impl Digest {
    /// One that stands for no call yet. It has to be saved with a message.
    pub fn new(site: &Site) -> Self {
        Self {
            check_at: UnixTime(i64::MAX),
            serial: site.store.draw(slot::DIGEST_SERIAL),
            ..Self::default()
        }
    }

    pub fn find(step: &Step, key: Key) -> Result<Option<Self>> {
        Ok(step.find(DIGEST, key, TAG)?.map(Self::read))
    }

    /// The calls that only this store knows of.
    pub fn pending(self) -> u64 {
        self.held.saturating_sub(self.handed_over)
    }

    /// Whether only the database can say which calls are still pending.
    pub fn is_in_doubt(self) -> bool {
        self.is_shared && self.offered > self.handed_over
    }

    pub fn message(self, step: &Step, key: Key) -> Result<Contents> {
        let Some(bytes) = step.blob_on(self.side, DIGEST, key)? else {
            return Ok(Contents::Missing);
        };
        Ok(Message::decode_whole(&bytes).map_or(Contents::Unknown, Contents::Message))
    }

    /// Keeps the message that it has.
    pub fn save(self, site: &Site, step: &mut Step, key: Key) -> Result<()> {
        match step.find(DIGEST, key, TAG)? {
            // Field by field, which leaves a record that a power cut does not drop.
            Some(record) => {
                for (position, &word) in self.value().iter().enumerate() {
                    step.set(record, HELD.nth(position), word);
                }
            }
            None => drop(step.insert(DIGEST, key, TAG, Lifetime::Kept, &self.value())?),
        }
        TIMER.bring_forward(site, self.check_at);
        Ok(())
    }

    /// `message` is as [`Message::encode_whole`] gives it. This commits the step, before and after.
    pub fn save_with(
        mut self,
        site: &Site,
        step: &mut Step,
        key: Key,
        message: &[u8],
    ) -> Result<()> {
        let old_side = self.side;
        self.side = old_side.other();
        step.remove_blob_on(self.side, DIGEST, key)?; // A kill, or an earlier digest, may have left something here.
        step.insert_blob_on(self.side, DIGEST, key, Lifetime::Kept, message)?;
        self.save(site, step, key)?;
        step.commit()?;
        step.remove_blob_on(old_side, DIGEST, key)
    }

    fn read(record: Record) -> Self {
        Self {
            held: record.get(HELD),
            side: record.get(SIDE),
            limit: record.get(LIMIT) as u32,
            period: record.get(PERIOD),
            free_at: record.get(FREE_AT),
            check_at: record.get(CHECK_AT),
            is_shared: record.get(IS_SHARED),
            handed_over: record.get(HANDED_OVER),
            offered: record.get(OFFERED),
            host: record.get(HOST),
            serial: record.get(SERIAL),
        }
    }

    fn value(self) -> Fields<WORDS> {
        Fields::ZEROES
            .with(HELD, self.held)
            .with(SIDE, self.side)
            .with(LIMIT, self.limit.into())
            .with(PERIOD, self.period)
            .with(FREE_AT, self.free_at)
            .with(CHECK_AT, self.check_at)
            .with(IS_SHARED, self.is_shared)
            .with(HANDED_OVER, self.handed_over)
            .with(OFFERED, self.offered)
            .with(HOST, self.host)
            .with(SERIAL, self.serial)
    }
}

/// Ends the key's digest in one change, and returns its pending calls. The next [`list`] clears its message away.
pub fn take(step: &mut Step, key: Key) -> Result<u64> {
    let Some(record) = step.find(DIGEST, key, TAG)? else {
        return Ok(0);
    };
    let pending = Digest::read(record).pending();
    step.remove(record);
    Ok(pending)
}

/// Removes the key's digest and its message, committing as it goes.
pub fn discard(step: &mut Step, key: Key) -> Result<()> {
    take(step, key)?;
    step.commit()?;
    step.remove_all(DIGEST, key)
}

/// Every digest with its key, from the shards that can be locked.
pub fn list(site: &Site) -> Vec<(Vec<u8>, Digest)> {
    let mut digests = Vec::new();
    for shard in site.store.shards_with(DIGEST) {
        match site.store.step(shard, list_shard) {
            Ok(found) => digests.extend(found),
            Err(error) => site.fault(&error),
        }
    }
    digests
}

/// Also clears away the messages of digests that have ended.
fn list_shard(step: &mut Step) -> Result<Vec<(Vec<u8>, Digest)>> {
    let mut by_key: BTreeMap<Vec<u8>, Option<Digest>> = BTreeMap::new();
    for record in step.all(DIGEST)? {
        let digest = by_key.entry(record.key()).or_default();
        if record.tag() == TAG {
            *digest = Some(Digest::read(record));
        }
    }
    let mut digests = Vec::new();
    for (key, digest) in by_key {
        match digest {
            Some(digest) => digests.push((key, digest)),
            None => step.remove_all(DIGEST, step.key(&key))?,
        }
    }
    Ok(digests)
}

/// Moves the digests to another store, and returns their number. One leaves the old store only once
/// it is safe in the new, so a kill in between counts its calls twice.
pub(super) fn carry_all(from: &Site, to: &Site) -> Result<usize> {
    let mut carried = Vec::new();
    for (key, old) in list(from) {
        let (old_key, new_key) = (from.store.key(&key), to.store.key(&key));
        let message = from.store.step(old_key.shard(), |step| {
            step.blob_on(old.side, DIGEST, old_key)
        })?;
        let Some(message) = message else {
            continue;
        };
        to.store
            .step(new_key.shard(), |step| match Digest::find(step, new_key)? {
                Some(mut newer) => {
                    newer.held = newer.held.saturating_add(old.pending());
                    newer.save(to, step, new_key)
                }
                None => {
                    let digest = Digest {
                        host: 0,
                        serial: Digest::new(to).serial,
                        ..old
                    };
                    digest.save_with(to, step, new_key, &message)
                }
            })?;
        carried.push(key);
    }
    to.store.sync()?;
    for key in &carried {
        let key = from.store.key(key);
        from.store.step(key.shard(), |step| discard(step, key))?;
    }
    Ok(carried.len())
}
