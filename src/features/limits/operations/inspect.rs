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
use crate::features::limits::verdict::Verdict;
use crate::features::limits::window::Attempt;
use crate::features::limits::{fixed, kind, suppressed};
use crate::site::Site;
use crate::store::{Entry, HasFields, Kind, Lifetime, Record, Step};
use crate::time::{Seconds, UnixMillis, UnixTime};

/// One record of a key that is in use.
pub struct Usage {
    pub kind: Kind,
    pub entry: Entry,
    /// For a log, the admissions that still count, those in its segments too.
    pub admissions: Vec<Admission>,
    listed_key: Vec<u8>,
    read_at: UnixMillis,
}

impl Usage {
    /// None for a record that has expired, for a segment, which counts with its log, and for a named limit's cached verdict.
    fn of(step: &Step, kind: Kind, record: Record, now: UnixMillis) -> Result<Option<Self>> {
        let mut admissions = Vec::new();
        let is_in_use = match Tag::numbered(record.tag()) {
            Tag::Segment | Tag::CachedVerdict => false,
            Tag::Fixed => fixed::record::window_in(&record).is_open(now),
            Tag::Log(period) => {
                admissions = log::admissions(step, kind, record, period)?;
                admissions.retain(|admission| admission.time > now - period.millis());
                !admissions.is_empty()
            }
            Tag::CachedRefusal(_)
            | Tag::Suppressed
            | Tag::Bucket
            | Tag::Offender
            | Tag::TimeBuckets => {
                matches!(record.lifetime(), Lifetime::Expires(time) if time > now.second())
            }
        };
        if !is_in_use {
            return Ok(None);
        }
        Ok(Some(Self {
            kind,
            entry: record.copy(),
            admissions,
            listed_key: listed_key(kind, record),
            read_at: now,
        }))
    }

    pub fn tag(&self) -> Tag {
        Tag::numbered(self.entry.tag)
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

    pub fn period(&self) -> Option<Seconds> {
        match self.tag() {
            Tag::Log(period) | Tag::CachedRefusal(period) => Some(period),
            Tag::Offender | Tag::TimeBuckets | Tag::CachedVerdict | Tag::Fixed => {
                Some(Parts::of(&self.listed_key)?.period)
            }
            Tag::Bucket | Tag::Suppressed | Tag::Segment => None,
        }
    }

    fn cached_refusal(&self) -> Option<Verdict> {
        cached_verdict::refusal_in(&self.entry, self.read_at)
    }

    /// None unless the key is banned now.
    pub fn banned_until(&self) -> Option<UnixTime> {
        let ends_at = self.entry.get(offender::BAN_ENDS_AT);
        (self.tag() == Tag::Offender && ends_at > self.read_at).then(|| ends_at.second_rounded_up())
    }

    /// For a key that has nothing left, when that ends. None if the record does not tell.
    pub fn refused_until(&self) -> Option<UnixTime> {
        let now = self.read_at;
        let wait = match self.tag() {
            Tag::Offender => return self.banned_until(),
            Tag::Bucket => bucket::wait_for_a_token(&self.entry, now)?,
            Tag::TimeBuckets => time_buckets::wait(&self.entry, self.period()?, now),
            Tag::Fixed => fixed::record::window_in(&self.entry).ends_at.since(now),
            Tag::CachedRefusal(_) => self.cached_refusal()?.wait,
            Tag::Log(period) => {
                let admitted = self.admissions.iter().copied();
                Attempt::new(self.limit()?, period, 0)
                    .decide(admitted, now, now)
                    .wait
            }
            Tag::Suppressed | Tag::Segment | Tag::CachedVerdict => return None,
        };
        Some((now + wait).second_rounded_up())
    }

    /// The cost that counts against the limit, a bucket's missing tokens, the mails that were held back, or an
    /// offender's refusals.
    pub fn used(&self) -> i64 {
        match self.tag() {
            Tag::Bucket => bucket::missing_tokens(&self.entry, self.read_at),
            Tag::Suppressed => self.entry.get(suppressed::COUNT) as i64,
            Tag::CachedRefusal(_) => self
                .cached_refusal()
                .map_or(0, |refusal| refusal.limit.saturating_sub(refusal.remaining)),
            Tag::Fixed => fixed::record::window_in(&self.entry).count,
            Tag::Offender => self.entry.get(offender::REFUSALS) as i64,
            Tag::TimeBuckets => self.period().map_or(0, |period| {
                time_buckets::used(&self.entry, period, self.read_at)
            }),
            Tag::Log(_) | Tag::Segment | Tag::CachedVerdict => {
                let costs = self.admissions.iter().map(|admission| admission.cost);
                costs.sum()
            }
        }
    }

    /// The limit, or the burst, of the last attempt that left a trace.
    pub fn limit(&self) -> Option<i64> {
        match self.tag() {
            Tag::Bucket => bucket::last_burst(&self.entry),
            Tag::CachedRefusal(_) => Some(self.cached_refusal()?.limit),
            Tag::Log(_) => Some(log::last_limit(&self.entry).into()),
            Tag::TimeBuckets => Some(self.entry.get(time_buckets::LAST_LIMIT)),
            Tag::Fixed => {
                Some(self.entry.get(fixed::record::LAST_LIMIT)).filter(|&limit| limit > 0)
            }
            Tag::Suppressed | Tag::Segment | Tag::Offender | Tag::CachedVerdict => None,
        }
    }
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
