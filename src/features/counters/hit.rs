//! Counting a hit. [`hit_fast`] is the hottest path in Tally.

use super::record::{
    COUNT, MAX_KEY_BYTES, Minute, SITE_TAG, SiteKey, VALUE_WORDS, tag_of, value_of,
};
use super::{kind, site_hits};
use crate::error::{Error, Result, quoted, require};
use crate::site::Site;
use crate::store::{HasFields, Kind, Lifetime, Record, Step};

#[inline(always)]
pub fn check(by: i64) -> Result<()> {
    require(by >= 0, "$by must be 0 or more")
}

/// Counts `by` hits of a key, or of the site if the key is empty.
pub fn hit(site: &Site, key: &[u8], by: u64) -> Result<()> {
    match key.len() {
        0 => add_or_insert(site, kind::SITE_HITS, &site_key_now(site), SITE_TAG, by),
        1..=MAX_KEY_BYTES => {
            add_or_insert(site, kind::HITS, key, tag_of(site.filed_today()), by)?;
            site.note_own_key(kind::HITS, key);
            Ok(())
        }
        _ => Err(too_long(key)),
    }
}

/// Counts the hit if that needs no wait and no new record. Otherwise it changes nothing and returns None, and the
/// caller uses [`hit`].
#[inline(always)]
pub fn hit_fast(site: &Site, key: &[u8], by: u64) -> Option<()> {
    match key.len() {
        0 => site.store.fast_step_at_bookmark(
            (kind::SITE_HITS, SITE_TAG, VALUE_WORDS),
            &site_key_now(site),
            #[inline(always)]
            |step, record| add_if_it_fits(step, record, by),
        ),
        1..=MAX_KEY_BYTES => {
            site.store.fast_step(
                (kind::HITS, tag_of(site.filed_today()), VALUE_WORDS),
                site.store.key(key),
                #[inline(always)]
                |step, record| add_if_it_fits(step, record, by),
            )?;
            site.note_own_key(kind::HITS, key);
            Some(())
        }
        _ => None,
    }
}

#[inline(always)]
fn site_key_now(site: &Site) -> [u8; 8] {
    let key = SiteKey {
        minute: Minute(site.minute()),
        day: site.filed_today(),
    };
    key.to_bytes()
}

/// Returns None, and changes nothing, if the count would not fit a `BIGINT`.
#[inline(always)]
fn add_if_it_fits(step: &mut Step, record: Record, by: u64) -> Option<()> {
    let sum = (record.get(COUNT) as u64).checked_add(by)?;
    step.set(record, COUNT, i64::try_from(sum).ok()?);
    Some(())
}

fn add_or_insert(site: &Site, kind: Kind, key: &[u8], tag: u32, by: u64) -> Result<()> {
    let key = site.store.key(key);
    site.store.step(key.shard(), |step| {
        if kind == kind::SITE_HITS {
            site_hits::note_delta_in(site, key.shard());
        }
        let record = match step.find(kind, key, tag)? {
            Some(record) => {
                add_if_it_fits(step, record, by).ok_or_else(too_many)?;
                record
            }
            None if by == 0 => return Ok(()),
            None => step.insert(kind, key, tag, Lifetime::Kept, &value_of(by as i64))?,
        };
        if kind == kind::SITE_HITS {
            // The next hit of this minute then finds it without hashing.
            step.bookmark(record);
        }
        Ok(())
    })
}

#[cold]
fn too_many() -> Error {
    Error::full("a count past 2^63", "count in larger units")
}

#[cold]
fn too_long(key: &[u8]) -> Error {
    Error::Loss(format!(
        "a counter key over {MAX_KEY_BYTES} bytes was not counted: {}",
        quoted(key)
    ))
}
