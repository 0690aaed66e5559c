//! Counting a member's hit in the store.

use super::field::MemberField;
use super::id::Id;
use super::record::{HITS, SEEN, VISITS_WORDS, visits_tag, visits_value};
use super::{kind, seen};
use crate::error::Result;
use crate::site::Site;
use crate::store::{HasFields, Lifetime, Record, Step};
use crate::time::UnixTime;

/// Some hits of one member, and the time of the last.
#[derive(Clone, Copy)]
pub struct Visits {
    pub hits: u64,
    pub seen: UnixTime,
}

impl Visits {
    #[inline(always)]
    fn one_now(site: &Site) -> Self {
        Self {
            hits: 1,
            seen: site.now(),
        }
    }
}

/// A field that cannot be kept is reported, and never costs the hit.
pub fn hit(site: &Site, id: &Id, fields: &[MemberField]) -> Result<()> {
    let shard = site.store.key(id.key()).shard();
    let visits = Visits::one_now(site);
    site.store
        .step(shard, |step| add(step, id, visits, site.now()))?;
    site.note_own_key(kind::MEMBER, id.key());
    for field in fields {
        if let Err(error) = field.keep(site, id) {
            site.degrade(&error);
        }
    }
    Ok(())
}

/// Counts the hit if that needs no wait and no new record. Otherwise it changes nothing and returns None, and the
/// caller uses [`hit`].
#[inline(always)]
pub fn hit_fast(site: &Site, id: &Id) -> Option<()> {
    let visits = Visits::one_now(site);
    site.store.fast_step(
        (kind::MEMBER, visits_tag(id), VISITS_WORDS),
        site.store.key(id.key()),
        #[inline(always)]
        |step, record| {
            add_to(step, record, visits, visits.seen);
            Some(())
        },
    )?;
    site.note_own_key(kind::MEMBER, id.key());
    Some(())
}

/// `step` is in the member's shard.
pub fn add(step: &mut Step, id: &Id, visits: Visits, now: UnixTime) -> Result<()> {
    let key = step.key(id.key());
    let tag = visits_tag(id);
    match step.find(kind::MEMBER, key, tag)? {
        Some(record) => add_to(step, record, visits, now),
        None => {
            let value = visits_value(visits.hits as i64, visits.seen);
            step.insert(kind::MEMBER, key, tag, Lifetime::Kept, &value)?;
        }
    }
    Ok(())
}

#[inline(always)]
fn add_to(step: &mut Step, record: Record, visits: Visits, now: UnixTime) {
    // The time comes first, so that after a power cut no hit counts without it.
    if seen::replaces(visits.seen, record.get(SEEN), now) {
        step.set(record, SEEN, visits.seen);
    }
    let total = record.get(HITS).saturating_add_unsigned(visits.hits);
    step.set(record, HITS, total);
}
