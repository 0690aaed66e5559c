//! Small expiring records that deduplicate hits, so that a page is recorded once a week, and that cap a flood of pages.
//!
//! | Record for | Key | Tag | Value |
//! | --- | --- | --- | --- |
//! | A page | Its address | The [`round`] | None |
//! | A hit | The address as it was sent | The round, and a hash of the date as it was sent | None |
//! | A cap | The cap's name | The week | `COUNT` |

use super::week::Week;
use super::{kind, slot};
use crate::error::Result;
use crate::site::Site;
use crate::store::{Field, Fields, HasFields, Key, Lifetime, Step};
use crate::time::Seconds;

const KEPT_FOR: Seconds = Seconds::days(8);

/// How much of a cap has been used this week.
const COUNT: Field<u64> = Field::at(0);

/// The key and tag of the record that marks a page or a hit as seen. That record may or may not be in the store.
#[derive(Clone, Copy)]
pub struct SeenMarker<'a> {
    pub key: Key<'a>,
    tag: u32,
}

impl<'a> SeenMarker<'a> {
    pub fn of_page(site: &Site, address: &'a str) -> Self {
        Self {
            key: site.store.key(address.as_bytes()),
            tag: this_round(site),
        }
    }

    /// Takes the bytes as they were sent, so that a repeat is recognised before any parsing.
    #[inline(always)]
    pub fn of_hit(site: &Site, url: &'a [u8], expiry: &[u8]) -> Self {
        Self {
            key: site.store.key(url),
            tag: this_round(site) ^ site.store.fingerprint(expiry) as u32,
        }
    }

    #[inline(always)]
    pub fn is_stored(self, site: &Site) -> Result<bool> {
        let record = site.store.step(self.key.shard(), |step| {
            step.find(kind::SEEN, self.key, self.tag)
        })?;
        Ok(record.is_some())
    }

    /// Like `is_stored`, on the fast path: it is also false if finding out would need a wait.
    #[inline(always)]
    pub fn is_found_fast(self, site: &Site) -> bool {
        const VALUE_WORDS: usize = 0;
        let shape = (kind::SEEN, self.tag, VALUE_WORDS);
        site.store
            .fast_step(shape, self.key, |_, _| Some(()))
            .is_some()
    }

    /// `step` is on the shard of the marker's key.
    pub fn store(self, site: &Site, step: &mut Step) -> Result<()> {
        step.replace(kind::SEEN, self.key, self.tag, lifetime(site), &[])?;
        Ok(())
    }
}

#[inline(always)]
fn this_round(site: &Site) -> u32 {
    round(Week::of(site.local_now()), site.store.get(slot::MOVED_WEEK))
}

/// A number that changes when the week does, and again when the week's pages leave the live table. A page is recorded
/// once in each round.
#[inline(always)]
fn round(this_week: Week, moved_week: Week) -> u32 {
    let upper_half = (moved_week.0 as u32) << 16;
    upper_half.wrapping_add(this_week.0 as u32)
}

fn lifetime(site: &Site) -> Lifetime {
    Lifetime::Expires(site.now() + KEPT_FOR)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cap {
    Within,
    /// Nothing was counted.
    Reached,
}

/// Counts one against the cap of this name, which allows `max` a week.
pub fn count_against(site: &Site, name: &str, max: u64) -> Result<Cap> {
    let key = site.store.key(name.as_bytes());
    let tag = Week::of(site.local_now()).0 as u32;
    site.store.step(key.shard(), |step| {
        let record = step.find(kind::SEEN, key, tag)?;
        let count = record.map_or(0, |record| record.get(COUNT));
        if count >= max {
            return Ok(Cap::Reached);
        }
        let value = Fields::<1>::ZEROES.with(COUNT, count + 1);
        step.replace(kind::SEEN, key, tag, lifetime(site), &value)?;
        Ok(Cap::Within)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestSite;

    #[test]
    fn a_new_round_begins_with_the_week_and_with_its_move() {
        assert_eq!(round(Week(0xB81), Week(0xB81)), 0x0B81_0B81);
        assert_eq!(round(Week(0xB82), Week(0xB81)), 0x0B81_0B82);
        assert_eq!(round(Week(0xB82), Week(0xB82)), 0x0B82_0B82);
    }

    #[test]
    fn a_cap_allows_its_number_and_leaves_other_caps_alone() {
        let site = TestSite::new(&[]);
        let count = |name| count_against(&site, name, 2).unwrap();
        assert_eq!(count("a"), Cap::Within);
        assert_eq!(count("a"), Cap::Within);
        assert_eq!(count("a"), Cap::Reached);
        assert_eq!(count("b"), Cap::Within);
    }
}
