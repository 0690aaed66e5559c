//! A record that holds a number for each of a few fingerprints. When it is full, the lowest number gives way.

use super::kind::RECENT_NAMES;
use crate::error::Result;
use crate::store::{Field, Fields, HasFields, Key, Lifetime, Record, Step, halves, pair};
use crate::time::UnixTime;

/// Each word is a fingerprint and its number.
const PLACES: usize = 16;

#[derive(Clone, Copy)]
pub struct Bucket<'s>(Record<'s>);

impl<'s> Bucket<'s> {
    /// Finds or makes it, and keeps it until `expiry`.
    pub fn open(step: &mut Step<'s>, key: Key, tag: u32, expiry: UnixTime) -> Result<Self> {
        let Some(record) = step.find(RECENT_NAMES, key, tag)? else {
            let empty = Fields::<PLACES>::ZEROES;
            return step
                .insert(RECENT_NAMES, key, tag, Lifetime::Expires(expiry), &empty)
                .map(Self);
        };
        step.extend(record, expiry);
        Ok(Self(record))
    }

    pub fn get(self, fingerprint: u32) -> Option<u32> {
        let mut entries = places().map(|place| halves(self.0.get(place)));
        entries.find_map(|(own, number)| (own == fingerprint).then_some(number))
    }

    /// A number above `max` is not believed, and gives way first.
    pub fn set(self, step: &mut Step, fingerprint: u32, number: u32, max: u32) {
        let worth = |&place: &Field<u64>| match halves(self.0.get(place)) {
            (own, _) if own == fingerprint => None,
            (_, other) => Some(if other > max { 0 } else { other }),
        };
        if let Some(place) = places().min_by_key(worth) {
            step.set(self.0, place, pair(fingerprint, number));
        }
    }
}

fn places() -> impl Iterator<Item = Field<u64>> {
    (0..PLACES).map(|position| Field::at(0).nth(position))
}
