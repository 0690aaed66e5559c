//! What is in use of the limits in a store, as an operator sees it.

use super::selection::{Selection, listed_key, name_and_key};
use crate::cluster::Admission;
use crate::error::Result;
use crate::features::limits::algorithms::time_buckets;
use crate::features::limits::algorithms::{bucket, log};
use crate::features::limits::key::Parts;
use crate::features::limits::offender;
use crate::features::limits::shared::cached_verdict;
use crate::features::limits::tag::Tag;
use crate::features::limits::window::{self, Attempt};
use crate::features::limits::{fixed, kind, suppressed};
use crate::site::Site;
use crate::store::{HasFields, Kind, Lifetime, Record, RecordCopy, Step};
use crate::time::{Seconds, UnixMillis, UnixTime};

/// One record of a key that is in use.
pub struct Usage {
    pub kind: Kind,
    pub copy: RecordCopy,
    /// For a log or time buckets, the admissions that still count.
    pub admissions: Vec<Admission>,
    /// The cost that counts against the limit, a bucket's missing tokens, the mails that were held back, or an
    /// offender's refusals.
    pub used: i64,
    /// The limit, or the burst, of the last attempt that left a trace.
    pub limit: Option<i64>,
    pub period: Option<Seconds>,
    listed_key: Vec<u8>,
    read_at: UnixMillis,
}

impl Usage {
    /// None for a record that has expired, for a segment, which counts with its log, and for a named limit's cached
    /// verdict.
    fn of(step: &Step, kind: Kind, record: Record, now: UnixMillis) -> Result<Option<Self>> {
        let tag = Tag::numbered(record.tag());
        let listed_key = listed_key(kind, record);
        let period = match tag {
            Tag::Log(period) | Tag::CachedRefusal(period) => Some(period),
            _ if kind::UNNAMED.contains(&kind) => None,
            _ => Parts::of(&listed_key).map(|parts| parts.period),
        };
        let mut is_in_use =
            matches!(record.lifetime(), Lifetime::Expires(time) if time > now.second());
        let mut admissions = Vec::new();
        let (used, limit) = match (tag, period) {
            (Tag::Log(period), _) => {
                admissions = log::admissions(step, kind, record, period)?;
                admissions.retain(|admission| admission.time > now - period.millis());
                is_in_use = !admissions.is_empty();
                let used = admissions.iter().map(|admission| admission.cost).sum();
                (used, Some(log::last_limit(&record)))
            }
            (Tag::TimeBuckets, Some(period)) => {
                admissions = time_buckets::admissions(&record, period, now);
                let used = window::used(admissions.iter().copied(), period, now);
                (used, Some(record.get(time_buckets::LAST_LIMIT)))
            }
            (Tag::Fixed, _) => {
                let window = fixed::record::window_in(&record);
                is_in_use = window.is_open(now);
                let limit = record.get(fixed::record::LAST_LIMIT);
                (window.count, (limit > 0).then_some(limit))
            }
            (Tag::CachedRefusal(_), _) => match cached_verdict::refusal_in(&record, now) {
                Some(refusal) => (
                    refusal.limit.saturating_sub(refusal.remaining),
                    Some(refusal.limit),
                ),
                None => return Ok(None),
            },
            (Tag::Bucket, _) => (
                bucket::missing_tokens(&record, now),
                bucket::last_burst(&record),
            ),
            (Tag::Offender, _) => (record.get(offender::REFUSALS) as i64, None),
            (Tag::Suppressed, _) => (record.get(suppressed::COUNT) as i64, None),
            (Tag::Segment | Tag::CachedVerdict | Tag::TimeBuckets, _) => return Ok(None),
        };
        Ok(is_in_use.then(|| Self {
            kind,
            copy: record.copy(),
            admissions,
            used,
            limit,
            period,
            listed_key,
            read_at: now,
        }))
    }

    pub fn tag(&self) -> Tag {
        Tag::numbered(self.copy.tag)
    }

    /// The limit's name if it has one, and the caller's key.
    pub fn name_and_key(&self) -> (Option<&[u8]>, &[u8]) {
        name_and_key(self.kind, &self.listed_key)
    }

    /// What `tally limits` calls it.
    pub fn name(&self) -> &'static str {
        match self.tag() {
            Tag::Bucket => "bucket",
            Tag::Suppressed => "suppressed",
            Tag::CachedRefusal(_) | Tag::CachedVerdict => "cluster refusal",
            Tag::Offender => "ban",
            _ if self.kind == kind::NOTIFICATION => "notification",
            Tag::Log(_) | Tag::Segment | Tag::TimeBuckets | Tag::Fixed => "limit",
        }
    }

    /// None unless the key is banned now.
    pub fn banned_until(&self) -> Option<UnixTime> {
        let ends_at = self.copy.get(offender::BAN_ENDS_AT);
        (self.tag() == Tag::Offender && ends_at > self.read_at).then(|| ends_at.second_rounded_up())
    }

    /// For a key that has nothing left, when that ends. None if the record does not tell.
    pub fn refused_until(&self) -> Option<UnixTime> {
        let now = self.read_at;
        let wait = match self.tag() {
            Tag::Offender => return self.banned_until(),
            Tag::Bucket => bucket::wait_for_a_token(&self.copy, now)?,
            Tag::TimeBuckets => time_buckets::wait(&self.copy, self.period?, now),
            Tag::Fixed => fixed::record::window_in(&self.copy).ends_at.since(now),
            Tag::CachedRefusal(_) => cached_verdict::refusal_in(&self.copy, now)?.wait,
            Tag::Log(period) => {
                let admitted = self.admissions.iter().copied();
                Attempt::new(self.limit?, period, 0)
                    .decide(admitted, now, now)
                    .wait
            }
            Tag::Suppressed | Tag::Segment | Tag::CachedVerdict => return None,
        };
        Some((now + wait).second_rounded_up())
    }
}

/// What is in use of one kind's records with this key.
pub fn of_key(site: &Site, kind: Kind, record_key: &[u8]) -> Result<Vec<Usage>> {
    let key = site.store.key(record_key);
    let now = site.clock().now_millis();
    site.store.step(key.shard(), |step| {
        let mut usages = Vec::new();
        for record in step.with_key(key)? {
            if record.is(kind) {
                usages.extend(Usage::of(step, kind, record, now)?);
            }
        }
        Ok(usages)
    })
}

/// Visits all of a selection that is in use. No lock is held during a visit.
pub fn each(
    site: &Site,
    selection: &Selection,
    mut visit: impl FnMut(Usage) -> Result<()>,
) -> Result<()> {
    each_batch(site, selection, |batch| {
        batch.into_iter().try_for_each(&mut visit)
    })
}

/// Like [`each`]. A key's ban is in the same batch as its usage.
pub fn each_batch(
    site: &Site,
    selection: &Selection,
    visit: impl FnMut(Vec<Usage>) -> Result<()>,
) -> Result<()> {
    let now = site.clock().now_millis();
    selection.each_batch(
        site,
        |step, kind, record| Usage::of(step, kind, record, now),
        visit,
    )
}
