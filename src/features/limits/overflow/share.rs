//! A group's share of one shard.
//!
//! Records expire without telling anybody, so what a group holds is found by a *census*, which reads the whole shard. A
//! census grants the group some pages, and each page that it takes is deducted. The next census comes when the grant is
//! used up or, for a group with no room, after a pause. A group may take one page with no grant, so a quiet group needs
//! no census during another's flood.

use super::group::Group;
use super::sketch::{Shape, Sketch};
use crate::error::{Error, Result};
use crate::features::limits::slot;
use crate::features::limits::tag::Tag;
use crate::features::limits::verdict::Verdict;
use crate::features::limits::window::Attempt;
use crate::site::Site;
use crate::store::{Field, Fields, HasFields, Key, Lifetime, Record, SHARDS, Step};
use crate::sys::mapping::PAGE_BYTES;
use crate::time::{Seconds, UnixMillis, UnixTime};

/// The pages that the group may still take, beside the one that needs no grant.
const PAGES_GRANTED: Field<i64> = Field::at(0);
const IS_FULL: Field<bool> = Field::at(1);
/// What the last census found is believed until this time.
const NEXT_CENSUS_AT: Field<UnixTime> = Field::at(2);
/// What the last census found free, in bytes.
const LEFT: Field<u64> = Field::at(3);
const SKETCH: Field<Shape> = Field::at(4);
/// Until this time something in the sketch still counts, so its shape must not change.
const SKETCH_UNTIL: Field<UnixTime> = Field::at(5);
const WORDS: usize = 6;

/// Shares apply once a kind takes `tally.max_size` divided by this.
const CROWDED_PART: u64 = 16;
/// A sketch takes at most `tally.max_size` divided by this.
const SKETCH_PART: u64 = 16;
/// The most room that a kind is given, since beyond it the store's index would run out before its pages do.
const MAX_BYTES: u64 = 512 << 20;
/// A group that holds less of a shard has room, however little is left. A full page of records comes to more.
const ALWAYS_ALLOWED_BYTES: u64 = PAGE_BYTES as u64 / 8 * 7;
const MAX_BETWEEN_CENSUSES: Seconds = Seconds::MINUTE;

pub struct Share<'a> {
    site: &'a Site,
    group: Group<'a>,
    /// None while the kind is not crowded.
    record: Option<Record<'a>>,
}

/// Runs `change`, and deducts the pages that it takes from the group's grant. The step must have no uncommitted changes.
#[inline(always)]
pub fn within_share<'a, T>(
    site: &'a Site,
    step: &mut Step<'a>,
    group: Group<'a>,
    change: impl FnOnce(&mut Step<'a>, &Share<'a>) -> Result<T>,
) -> Result<T> {
    let is_crowded = step.bytes_of(group.kind()) as u64 >= part_of_a_shard(site, CROWDED_PART)
        || site.now() < site.store.get(slot::SKETCHES_UNTIL);
    let record = if is_crowded {
        step.claiming(group.decides(), |step| up_to_date_record(site, step, group))?
    } else {
        None
    };

    let bytes_before = step.bytes_of(group.kind());
    // With no grant, a group takes only one page and its sketch. Those must not depend on what others hold.
    let has_grant = record.is_some_and(|record| record.get(PAGES_GRANTED) > 0);
    let is_modest = group.decides() && !has_grant;
    let share = Share {
        site,
        group,
        record,
    };
    let outcome = step.claiming(is_modest, |step| change(step, &share))?;
    if let Some(record) = record {
        let pages = step.bytes_of(group.kind()).saturating_sub(bytes_before) / PAGE_BYTES;
        step.set(
            record,
            PAGES_GRANTED,
            record.get(PAGES_GRANTED).saturating_sub(pages as i64),
        );
    }
    Ok(outcome)
}

fn part_of_a_shard(site: &Site, part: u64) -> u64 {
    site.settings.max_size / part / SHARDS as u64
}

/// The share's record, after a census if one is due. None if there is no room even for that.
#[inline(never)]
fn up_to_date_record<'a>(
    site: &Site,
    step: &mut Step<'a>,
    group: Group,
) -> Result<Option<Record<'a>>> {
    let now = site.now();
    let id = group.id(site);
    let key = step.key(&id);
    let tag = Tag::Segment.number();
    let record = match step.find(group.kind(), key, tag)? {
        Some(record) => record,
        None => match step.insert(
            group.kind(),
            key,
            tag,
            Lifetime::Expires(now),
            &Fields::<WORDS>::ZEROES,
        ) {
            Ok(record) => record,
            Err(Error::Full(_) | Error::File(_)) => return Ok(None),
            Err(error) => return Err(error),
        },
    };
    let until_the_census = record.get(NEXT_CENSUS_AT).since(now);
    let is_outdated = !(Seconds(1)..=MAX_BETWEEN_CENSUSES).contains(&until_the_census);
    let granted = record.get(PAGES_GRANTED);
    if granted < 0 || (is_outdated && record.get(IS_FULL)) {
        step.commit()?;
        take_a_census(site, step, group, record)?;
    } else if is_outdated {
        step.set(record, PAGES_GRANTED, 0);
        step.extend(record, now + MAX_BETWEEN_CENSUSES);
    }
    Ok(Some(record))
}

/// A group may grow while it holds less than one and a half times what is left. One flood so stops at three fifths of the
/// kind's room, and a second at three fifths of what the first and its sketch have left.
#[cold]
fn take_a_census(site: &Site, step: &mut Step, group: Group, share: Record) -> Result<()> {
    let now = site.now();
    let kind = group.kind();
    let mut held = 0;
    let mut live = 0;
    let mut key = Vec::new();
    for record in step.all(kind)? {
        if !record.lifetime().has_expired(now) {
            live += record.bytes() as u64;
            held += if group.has(record, &mut key) {
                record.bytes() as u64
            } else {
                0
            };
        }
    }
    let pages = step.bytes_of(kind) as u64;
    // A page has a header, and an end that is too short for a record.
    let in_gaps = (pages - pages / 16).saturating_sub(live);
    let in_free_pages = site.store.bytes_left_for(kind) / SHARDS as u64;
    let left = in_gaps + in_free_pages.min((MAX_BYTES / SHARDS as u64).saturating_sub(pages));

    let allowance = (3 * left).saturating_sub(2 * held) / 5;
    // Other shards and the index take from the same free pages, so only half is granted at a time.
    let granted = (allowance / 2 / PAGE_BYTES as u64).saturating_sub(1);
    let has_room = allowance >= PAGE_BYTES as u64 || held < ALWAYS_ALLOWED_BYTES;
    let pause = if has_room {
        MAX_BETWEEN_CENSUSES
    } else {
        Seconds(group.period.0 / 8).clamp(Seconds(1), MAX_BETWEEN_CENSUSES)
    };
    step.set(share, PAGES_GRANTED, granted as i64);
    step.set(share, IS_FULL, !has_room);
    step.set(share, LEFT, left);
    step.set(share, NEXT_CENSUS_AT, now + pause);
    step.extend(share, now + pause);
    step.commit()
}

impl Share<'_> {
    /// Whether the group may add a record.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.record.is_none_or(|record| !record.get(IS_FULL))
    }

    /// Decides the attempt of a key that has no record. None if it is to get one, and be decided exactly.
    #[inline]
    pub fn by_the_sketch(
        &self,
        step: &mut Step,
        key: Key,
        attempt: Attempt,
        now: UnixMillis,
    ) -> Result<Option<Verdict>> {
        let Some(record) = self.record else {
            return Ok(None);
        };
        let is_in_use = now.second() < record.get(SKETCH_UNTIL);
        if self.has_room() && !is_in_use {
            return Ok(None);
        }
        let shape = if is_in_use {
            record.get(SKETCH)
        } else {
            let bytes = part_of_a_shard(self.site, SKETCH_PART).min(record.get(LEFT) / 2);
            Shape::fitting(bytes, attempt.limit)
        };
        let sketch = Sketch::of(self.site, self.group, shape, key, now);
        let counts = sketch.read(step)?;
        // A key that may be in the sketch stays there, since a record would begin at nothing.
        if self.has_room() && counts.is_zero() {
            return Ok(None);
        }
        let verdict = counts.decide(attempt, now);
        if verdict.allowed && !attempt.is_peek {
            let until = sketch.expires_at().max(record.get(SKETCH_UNTIL));
            let store = &self.site.store;
            if store.get(slot::SKETCHES_UNTIL) < until {
                store.set(slot::SKETCHES_UNTIL, until);
            }
            step.set(record, SKETCH, shape);
            step.set(record, SKETCH_UNTIL, until);
            step.extend(record, until);
            sketch.add(step, &counts, attempt.cost)?;
        }
        Ok(Some(verdict.as_degraded()))
    }
}
