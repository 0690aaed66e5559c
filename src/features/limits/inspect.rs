//! Limits as an operator sees them, and carrying them to another store.

use super::kind;
use super::{Log, Mode, Rule, bucket, tag};
use crate::error::Result;
use crate::site::Site;
use crate::store::HasFields;
use crate::store::{Entry, Kind, Record, Step};

/// One record of a key, with a log's items gathered from its segments.
pub struct Usage {
    pub kind: Kind,
    pub entry: Entry,
    /// Millisecond and cost of what still counts.
    pub items: Vec<(i64, u32)>,
    /// The millisecond at which it was read.
    now: i64,
}

impl Usage {
    fn of(step: &Step, kind: Kind, record: Record, now: i64) -> Result<Option<Self>> {
        let entry = record.copy();
        let mut items = Vec::new();
        if (1..tag::REFUSAL).contains(&entry.tag) {
            let log = Log {
                kind,
                key: step.key(&entry.key),
                rule: Rule {
                    limit: 1,
                    period: entry.tag,
                    cost: 0,
                },
            };
            items = log.items(step, record)?;
            items.retain(|item| item.0 > now - log.rule.millis());
        }
        let is_live = matches!(entry.fate, crate::store::Fate::Lapses(time) if time.0 > now / 1000);
        Ok(
            (!items.is_empty() || (is_live && entry.tag > tag::REFUSAL)).then_some(Self {
                kind,
                entry,
                items,
                now,
            }),
        )
    }

    /// None for a bucket, or a count of suppressed mail.
    pub fn period(&self) -> Option<u32> {
        (self.entry.tag < tag::SUPPRESSED).then_some(self.entry.tag & !tag::REFUSAL)
    }

    /// The limit and what remained of it, if this is a refusal by the cluster.
    fn refusal(&self) -> Option<(i64, i64)> {
        (tag::REFUSAL..tag::SUPPRESSED)
            .contains(&self.entry.tag)
            .then(|| super::fleet::limit_and_rest(&self.entry))
    }

    pub fn name(&self) -> &'static str {
        match (self.kind, self.entry.tag) {
            (_, tag::BUCKET) => "bucket",
            (_, tag::SUPPRESSED) => "suppressed",
            (_, tag::REFUSAL..) => "cluster refusal",
            (kind::LIMIT, _) => "limit",
            _ => "notification",
        }
    }

    /// For a bucket, the tokens that are missing.
    pub fn used(&self) -> i64 {
        match self.entry.tag {
            tag::BUCKET => bucket::used_and_burst(&self.entry, self.now).0,
            tag::SUPPRESSED => self.entry.word(0) as i64,
            _ => match self.refusal() {
                Some((limit, remaining)) => limit.saturating_sub(remaining),
                None => self.items.iter().map(|item| i64::from(item.1)).sum(),
            },
        }
    }

    /// The limit of the last attempt that was logged, or a bucket's burst.
    pub fn limit(&self) -> Option<i64> {
        if self.entry.tag == tag::BUCKET {
            return bucket::used_and_burst(&self.entry, self.now).1;
        }
        let logged = || {
            self.period()
                .map(|_| super::log::last_limit(&self.entry).into())
        };
        self.refusal().map(|refusal| refusal.0).or_else(logged)
    }

    /// Adds this to what another store has under the same key. Doing so again changes nothing.
    pub fn carry_to(&self, site: &Site) -> Result<()> {
        let (key, tag) = (site.store.key(&self.entry.key), self.entry.tag);
        site.store.step(key.shard(), |step| {
            let existing = step.find(self.kind, key, tag)?;
            let Some(period) = self.period().filter(|_| self.refusal().is_none()) else {
                return existing
                    .map_or_else(
                        || step.insert(self.kind, key, tag, self.entry.fate, &self.entry.value),
                        Ok,
                    )
                    .map(drop);
            };
            let limit = super::log::last_limit(&self.entry).max(1);
            let log = |cost| Log {
                kind: self.kind,
                key,
                rule: Rule {
                    limit: limit.max(cost),
                    period,
                    cost,
                },
            };
            let mut items = existing.map_or(Ok(Vec::new()), |record| log(0).items(step, record))?;
            let before = items.len();
            let known: std::collections::HashSet<_> = items.iter().map(|item| item.0).collect();
            items.extend(self.items.iter().filter(|item| !known.contains(&item.0)));
            if items.len() > before {
                items.sort_unstable();
                existing.map_or(Ok(()), |record| super::log::remove(step, record))?;
                for (time, cost) in items {
                    log(cost).admit(step, time, Mode::Force)?;
                    step.commit()?;
                }
            }
            Ok(())
        })
    }
}

/// Adds all that is in use in one store to another, and returns the number of records.
pub fn carry_all(from: &Site, to: &Site) -> Result<u64> {
    let mut count = 0;
    each(from, None, |usage| {
        count += 1;
        usage.carry_to(to)
    })?;
    Ok(count)
}

/// Visits all that is in use, or only what one key uses.
pub fn each(
    site: &Site,
    key: Option<&[u8]>,
    mut visit: impl FnMut(Usage) -> Result<()>,
) -> Result<()> {
    let (key, now) = (key.map(super::stored_key), site.clock().now_millis().0);
    let key = key.as_deref().map(|key| site.store.key(key));
    for kind in [kind::LIMIT, kind::NOTIFICATION] {
        for shard in site
            .store
            .shards_with(kind)
            .filter(|&shard| key.is_none_or(|key| key.shard() == shard))
        {
            let found: Vec<_> = site.store.step(shard, |step| {
                let records = key.map_or_else(|| step.all(kind), |key| step.with_key(key))?;
                records
                    .into_iter()
                    .filter(|record| record.is(kind))
                    .map(|record| Usage::of(step, kind, record, now))
                    .collect()
            })?;
            found.into_iter().flatten().try_for_each(&mut visit)?;
        }
    }
    Ok(())
}
