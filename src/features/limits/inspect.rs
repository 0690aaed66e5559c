//! What is in use of the limits in a store, as an operator sees it.

use super::key::stored_key;
use super::tag::Tag;
use super::{bucket, kind, log, refusal, suppressed};
use crate::cluster::Admission;
use crate::error::Result;
use crate::site::Site;
use crate::store::{Entry, Fate, HasFields, Key, Kind, Record, Step};
use crate::time::{Seconds, UnixMillis};

/// One record of a key that is in use.
pub struct Usage {
    pub kind: Kind,
    pub entry: Entry,
    /// For a log, the admissions that still count, those in its segments too.
    pub admissions: Vec<Admission>,
    read_at: UnixMillis,
}

impl Usage {
    /// None for a record that has lapsed, and for a segment, which counts with its log.
    fn of(step: &Step, kind: Kind, record: Record, now: UnixMillis) -> Result<Option<Self>> {
        let mut admissions = Vec::new();
        let is_in_use = match Tag::numbered(record.tag()) {
            Tag::Segment => false,
            Tag::Log(period) => {
                admissions = log::admissions(step, kind, record, period)?;
                admissions.retain(|admission| admission.time > now - period.millis());
                !admissions.is_empty()
            }
            Tag::Refusal(_) | Tag::Suppressed | Tag::Bucket => {
                matches!(record.fate(), Fate::Lapses(time) if time > now.second())
            }
        };
        if !is_in_use {
            return Ok(None);
        }
        Ok(Some(Self {
            kind,
            entry: record.copy(),
            admissions,
            read_at: now,
        }))
    }

    pub fn tag(&self) -> Tag {
        Tag::numbered(self.entry.tag)
    }

    /// What `tally limits` calls it.
    pub fn name(&self) -> &'static str {
        match self.tag() {
            Tag::Bucket => "bucket",
            Tag::Suppressed => "suppressed",
            Tag::Refusal(_) => "cluster refusal",
            Tag::Log(_) | Tag::Segment if self.kind == kind::LIMIT => "limit",
            Tag::Log(_) | Tag::Segment => "notification",
        }
    }

    pub fn period(&self) -> Option<Seconds> {
        match self.tag() {
            Tag::Log(period) | Tag::Refusal(period) => Some(period),
            Tag::Bucket | Tag::Suppressed | Tag::Segment => None,
        }
    }

    /// The cost that counts against the limit, a bucket's missing tokens, or the mails that were held back.
    pub fn used(&self) -> i64 {
        match self.tag() {
            Tag::Bucket => bucket::missing_tokens(&self.entry, self.read_at),
            Tag::Suppressed => self.entry.get(suppressed::COUNT) as i64,
            Tag::Refusal(_) => {
                let limit = i64::from(refusal::limit(&self.entry));
                limit.saturating_sub(self.entry.get(refusal::REMAINING))
            }
            Tag::Log(_) | Tag::Segment => {
                let costs = self.admissions.iter().map(|admission| admission.cost);
                costs.map(i64::from).sum()
            }
        }
    }

    /// The limit, or the burst, of the last attempt that left a trace.
    pub fn limit(&self) -> Option<i64> {
        match self.tag() {
            Tag::Bucket => bucket::last_burst(&self.entry),
            Tag::Refusal(_) => Some(refusal::limit(&self.entry).into()),
            Tag::Log(_) => Some(log::last_limit(&self.entry).into()),
            Tag::Suppressed | Tag::Segment => None,
        }
    }
}

/// Visits all that is in use, or only what one key uses. No lock is held during a visit.
pub fn each(
    site: &Site,
    only_key: Option<&[u8]>,
    mut visit: impl FnMut(Usage) -> Result<()>,
) -> Result<()> {
    let now = site.clock().now_millis();
    let only_key = only_key.map(stored_key);
    let only_key = only_key.as_deref().map(|key| site.store.key(key));
    for kind in kind::BOTH {
        for shard in site.store.shards_with(kind) {
            if only_key.is_some_and(|key| key.shard() != shard) {
                continue;
            }
            let usages = site
                .store
                .step(shard, |step| in_shard(step, kind, only_key, now))?;
            for usage in usages {
                visit(usage)?;
            }
        }
    }
    Ok(())
}

fn in_shard(step: &Step, kind: Kind, only_key: Option<Key>, now: UnixMillis) -> Result<Vec<Usage>> {
    let records = match only_key {
        Some(key) => step.with_key(key)?,
        None => step.all(kind)?,
    };
    let mut usages = Vec::new();
    for record in records {
        if record.is(kind) {
            usages.extend(Usage::of(step, kind, record, now)?);
        }
    }
    Ok(usages)
}
