//! What each name has allowed and refused on this host.
//!
//! A name has a record in each shard, so that an attempt counts itself under the lock that it holds already.

use super::kind::STATISTICS;
use crate::error::{Error, Result};
use crate::site::Site;
use crate::store::{Field, Fields, HasFields, Lifetime, Record, Step};
use crate::time::{Seconds, UnixTime};
use std::collections::{BTreeMap, BTreeSet};

const ALLOWED: Field<u64> = Field::at(0);
const REFUSED: Field<u64> = Field::at(1);
const WOULD_HAVE_REFUSED: Field<u64> = Field::at(2);
const BANS: Field<u64> = Field::at(3);
/// Whether the limit was in shadow mode at its last attempt in this shard.
const IS_SHADOW: Field<bool> = Field::at(4);
const WORDS: usize = 5;
const TAG: u32 = 0;

/// How long a name's record is kept after its last use.
const KEPT_FOR: Seconds = Seconds::days(90);

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub allowed: u64,
    pub refused: u64,
    /// What shadow mode let through. These are not among the allowed.
    pub would_have_refused: u64,
    pub bans: u64,
}

#[inline(always)]
pub(super) fn find_fast<'a>(name: &[u8], step: &Step<'a>) -> Option<Record<'a>> {
    step.find_fast((STATISTICS, TAG, WORDS), step.key(name))
}

/// None if there is no room for it. The attempt then gets its verdict all the same.
pub(super) fn find_or_insert<'a>(
    name: &[u8],
    step: &mut Step<'a>,
    now: UnixTime,
) -> Result<Option<Record<'a>>> {
    let key = step.key(name);
    if let Some(record) = step.find(STATISTICS, key, TAG)? {
        step.extend(record, now + KEPT_FOR);
        return Ok(Some(record));
    }
    match step.insert(
        STATISTICS,
        key,
        TAG,
        Lifetime::Expires(now + KEPT_FOR),
        &Fields::<WORDS>::ZEROES,
    ) {
        Err(Error::Full(_) | Error::File(_)) => Ok(None),
        inserted => inserted.map(Some),
    }
}

#[inline(always)]
pub(super) fn count_verdict(step: &mut Step, record: Record, is_allowed: bool, is_shadow: bool) {
    let field = match (is_allowed, is_shadow) {
        (true, _) => ALLOWED,
        (false, false) => REFUSED,
        (false, true) => WOULD_HAVE_REFUSED,
    };
    step.set(record, field, record.get(field).wrapping_add(1));
    step.set(record, IS_SHADOW, is_shadow);
}

pub(super) fn count_ban(step: &mut Step, record: Record) {
    step.set(record, BANS, record.get(BANS).wrapping_add(1));
}

pub fn by_name(site: &Site) -> Result<BTreeMap<Vec<u8>, Statistics>> {
    let mut names = BTreeMap::<_, Statistics>::new();
    for copy in site.store.copies(STATISTICS)? {
        let sum = names.entry(copy.key.clone()).or_default();
        for (total, field) in [
            (&mut sum.allowed, ALLOWED),
            (&mut sum.refused, REFUSED),
            (&mut sum.would_have_refused, WOULD_HAVE_REFUSED),
            (&mut sum.bans, BANS),
        ] {
            *total = total.saturating_add(copy.get(field));
        }
    }
    Ok(names)
}

/// The names that are in shadow mode, each with a shard in which it was last used so.
pub fn in_shadow(site: &Site) -> Result<BTreeSet<(usize, Vec<u8>)>> {
    let mut found = BTreeSet::new();
    for shard in site.store.shards_with(STATISTICS) {
        site.store.step(shard, |step| {
            let shadows = step
                .all(STATISTICS)?
                .into_iter()
                .filter(|record| record.get(IS_SHADOW));
            found.extend(shadows.map(|record| (shard, record.copy().key)));
            Ok(())
        })?;
    }
    Ok(found)
}
