//! The roster decides which pages and referring hosts are counted, since anyone can make up new ones without end.
//!
//! 1. A name that has been counted lately is always counted.
//! 2. So is a new one, up to a quota for each day.
//! 3. Past that, each doubling of a new name's hits opens one more quota to it. So a flood must double in size for each
//!    quota that it uses up, and a name that is asked for more often than the flood's is always counted.
//!
//! It is asked only when a name needs a new delta. Each shard keeps its own, in a fixed number of buckets that hold
//! fingerprints. A full bucket forgets the name that was counted longest ago.

use super::kind::{REFERRERS, ROSTER};
use super::slot;
use crate::error::Result;
use crate::site::Site;
use crate::store::{
    Fate, Field, Fields, FitsWord, HasFields, Kind, Record, SHARDS, Step, halves, pair,
};
use crate::time::{Day, Seconds};

// A bucket. Its key is its number.
const BUCKET_TAG: u32 = 0;
const KNOWN: Field<Sighting> = Field::at(0);
const KNOWN_A_BUCKET: usize = 12;
/// Names that have been left out.
const WAITING: Field<Waiting> = Field::at(KNOWN_A_BUCKET);
const WAITING_A_BUCKET: usize = 4;
const BUCKET_WORDS: usize = KNOWN_A_BUCKET + WAITING_A_BUCKET;

// How many new names a day has had. Its key is the number of their kind of delta.
const QUOTA_TAG: u32 = 1;
const DAY: Field<Day> = Field::at(0);
const NEW_NAMES: Field<u64> = Field::at(1);

const KEPT_FOR: Seconds = Seconds::days(35);

// As parts of `tally.max_size`. The buckets come to about a fiftieth of it.
const BYTES_FOR_EACH_BUCKET: u64 = 8192;
const BYTES_FOR_EACH_NEW_PAGE: u64 = 4096;
const BYTES_FOR_EACH_NEW_REFERRER: u64 = 32_768;
/// While deltas take more, as in a long outage, a name needs a second hit. Past twice as much, none is new.
const PART_FOR_DELTAS: u64 = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entrance {
    Counted,
    /// So many earlier hits were left out, and are now to be counted too.
    CountedWithEarlier(u16),
    LeftOut,
}

impl Entrance {
    pub fn hits(self) -> u64 {
        match self {
            Self::Counted => 1,
            Self::CountedWithEarlier(earlier) => u64::from(earlier) + 1,
            Self::LeftOut => 0,
        }
    }
}

/// A name's fingerprint, and the day on which it was last seen.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Sighting {
    fingerprint: u32,
    day: Day,
}

impl FitsWord for Sighting {
    fn from_word(word: u64) -> Self {
        let (fingerprint, day) = halves(word);
        Self {
            fingerprint,
            day: Day(day as i32),
        }
    }

    fn to_word(self) -> u64 {
        pair(self.fingerprint, self.day.0 as u32)
    }
}

/// A name that has been left out, and how often on one day.
#[derive(Clone, Copy)]
struct Waiting {
    fingerprint: u32,
    /// Its lower half, which is enough to tell today from the days before.
    day: u16,
    hits: u16,
}

impl FitsWord for Waiting {
    fn from_word(word: u64) -> Self {
        let (fingerprint, rest) = halves(word);
        Self {
            fingerprint,
            day: (rest >> u16::BITS) as u16,
            hits: rest as u16,
        }
    }

    fn to_word(self) -> u64 {
        pair(
            self.fingerprint,
            u32::from(self.day) << u16::BITS | u32::from(self.hits),
        )
    }
}

/// One page or host. Its methods take a step in the shard of its deltas.
pub struct Name<'a> {
    site: &'a Site,
    /// Of its deltas.
    kind: Kind,
    bucket: [u8; 4],
    today: Sighting,
}

impl<'a> Name<'a> {
    pub fn new(site: &'a Site, kind: Kind, name: &[u8]) -> Self {
        let (fingerprint, rest) = halves(site.store.fingerprint(name));
        let buckets = site.settings.max_size / BYTES_FOR_EACH_BUCKET / SHARDS as u64;
        Self {
            site,
            kind,
            // The topmost bits chose the shard, and so are alike for all names here.
            bucket: (rest % (buckets as u32 | 1)).to_le_bytes(),
            today: Sighting {
                fingerprint: fingerprint ^ u32::from(kind.number()),
                day: site.filed_today().roughly(),
            },
        }
    }

    pub fn is_known(&self, step: &Step) -> Result<bool> {
        let bucket = step.find(ROSTER, step.key(&self.bucket), BUCKET_TAG)?;
        Ok(bucket.is_some_and(|bucket| self.own_place(bucket).is_some()))
    }

    /// Decides whether the name is counted, and remembers that.
    pub fn enter(&self, step: &mut Step) -> Result<Entrance> {
        let bucket = self.bucket(step)?;
        if let Some(place) = self.own_place(bucket) {
            step.set(bucket, place, self.today);
            return Ok(Entrance::Counted);
        }

        let waiting_place = WAITING.nth(self.today.fingerprint as usize % WAITING_A_BUCKET);
        let mut waiting = self.own_or_new(bucket.get(waiting_place));
        let earlier = waiting.hits;
        waiting.hits = earlier.saturating_add(1);
        if !self.take_from_quota(step, u64::from(waiting.hits.ilog2()) + 1)? {
            step.set(bucket, waiting_place, waiting);
            self.site.store.add(slot::LEFT_OUT, 1);
            self.site.store.set(slot::LEFT_OUT_AT, self.site.now());
            return Ok(Entrance::LeftOut);
        }
        let stalest = places().min_by_key(|&place| bucket.get(place).day);
        step.set(bucket, stalest.unwrap_or(KNOWN), self.today);
        if earlier == 0 {
            return Ok(Entrance::Counted);
        }
        step.set(bucket, waiting_place, Waiting::from_word(0));
        Ok(Entrance::CountedWithEarlier(earlier))
    }

    /// `found` may be another name's, or another day's.
    fn own_or_new(&self, found: Waiting) -> Waiting {
        let fingerprint = self.today.fingerprint;
        let day = self.today.day.0 as u16;
        let is_own = found.fingerprint == fingerprint && found.day == day;
        Waiting {
            fingerprint,
            day,
            hits: if is_own { found.hits } else { 0 },
        }
    }

    fn bucket<'s>(&self, step: &mut Step<'s>) -> Result<Record<'s>> {
        let key = step.key(&self.bucket);
        let lapses_at = self.site.now() + KEPT_FOR;
        let Some(bucket) = step.find(ROSTER, key, BUCKET_TAG)? else {
            let empty = Fields::<BUCKET_WORDS>::ZEROES;
            return step.insert(ROSTER, key, BUCKET_TAG, Fate::Lapses(lapses_at), &empty);
        };
        step.extend(bucket, lapses_at);
        Ok(bucket)
    }

    fn own_place(&self, bucket: Record) -> Option<Field<Sighting>> {
        places().find(|&place| bucket.get(place).fingerprint == self.today.fingerprint)
    }

    /// False if today has had as many new names as `quotas` allow.
    fn take_from_quota(&self, step: &mut Step, quotas: u64) -> Result<bool> {
        let bytes = self.site.settings.max_size / SHARDS as u64;
        let bytes_for_each = match self.kind {
            REFERRERS => BYTES_FOR_EACH_NEW_REFERRER,
            _ => BYTES_FOR_EACH_NEW_PAGE,
        };
        let key = [self.kind.number()];
        let key = step.key(&key);
        let record = step.find(ROSTER, key, QUOTA_TAG)?;
        // Workers in two zones differ by a day, and must not keep starting each other's count afresh.
        let is_current =
            |record: &Record| (0..=1).contains(&record.get(DAY).0.wrapping_sub(self.today.day.0));
        let (day, taken) = match record.filter(is_current) {
            Some(record) => (record.get(DAY), record.get(NEW_NAMES)),
            None => (self.today.day, 0),
        };
        if taken >= quotas * bytes / bytes_for_each
            || step.bytes_of(self.kind) as u64 > quotas.min(2) * bytes / PART_FOR_DELTAS
        {
            return Ok(false);
        }
        let value = Fields::<2>::ZEROES
            .with(DAY, day)
            .with(NEW_NAMES, taken + 1);
        step.replace(
            ROSTER,
            key,
            QUOTA_TAG,
            Fate::Lapses(self.site.now() + KEPT_FOR),
            &value,
        )?;
        Ok(true)
    }
}

fn places() -> impl Iterator<Item = Field<Sighting>> {
    (0..KNOWN_A_BUCKET).map(|position| KNOWN.nth(position))
}
