//! The most that each key can have in the database, or in the store. It is pure arithmetic, and never says too little.

use super::leader::{Leader, Rank, rank};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The default is that of a database with no rows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Bounds {
    /// In key order.
    named: Vec<Leader>,
    /// No other key comes before this in a list. With 0 hits, no other key has any.
    floor: Leader,
    /// By `tally_totals`, the list's last key has at least this many hits. If it has fewer, the totals are too high.
    /// 0 if the bounds are not from that table.
    assured: i64,
}

impl Bounds {
    /// `leaders` are the start of the database's own list, which was asked for `max_named` of them.
    pub fn of_leaders(mut leaders: Vec<Leader>, max_named: usize) -> Self {
        let floor = leaders.get(max_named - 1).cloned().unwrap_or_default();
        leaders.sort_unstable_by(|one, other| one.key.cmp(&other.key));
        Self {
            named: leaders,
            assured: 0,
            floor,
        }
    }

    /// For bounds from `tally_totals`, which a person's own SQL can leave too high.
    pub fn to_be_checked(self) -> Self {
        Self {
            assured: self.floor.hits,
            ..self
        }
    }

    pub fn named(&self) -> &[Leader] {
        &self.named
    }

    /// Whether a key that is not named may come before `bar`.
    pub fn may_hide_one_before(&self, bar: Rank) -> bool {
        self.floor.hits > 0 && self.floor.rank() < bar
    }

    pub fn assured(&self) -> i64 {
        self.assured
    }

    pub fn of(&self, key: &[u8]) -> i64 {
        match self.named.binary_search_by(|named| named.key[..].cmp(key)) {
            Ok(position) => self.named[position].hits,
            Err(_) => self.if_unnamed(key),
        }
    }

    /// The highest bound of a key that is not on this list.
    pub fn of_any_but(&self, list: &[Leader]) -> i64 {
        let listed: BTreeSet<&[u8]> = list.iter().map(|leader| &leader.key[..]).collect();
        let others = self
            .named
            .iter()
            .filter(|named| !listed.contains(&named.key[..]));
        others
            .map(|named| named.hits)
            .fold(self.floor.hits, i64::max)
    }

    /// Ties go by key. So a key that sorts before the floor's has fewer hits, or it would have been named.
    #[inline]
    fn if_unnamed(&self, key: &[u8]) -> i64 {
        let is_earlier = key < &self.floor.key[..];
        self.floor.hits.saturating_sub(is_earlier.into()).max(0)
    }

    /// Raises the bounds of some keys, each of which is given once. Afterwards at most `max_named` are named.
    pub fn raise<'k>(&mut self, gains: impl Iterator<Item = (&'k [u8], i64)>, max_named: usize) {
        let gains = gains.map(|(key, gain)| rank(key, self.of(key).saturating_add(gain)));
        let mut raised: Vec<_> = gains.collect();
        // A batch may have 100,000 keys, and only the first of them can be named or become the floor.
        if raised.len() > max_named + 1 {
            raised.select_nth_unstable(max_named);
            raised.truncate(max_named + 1);
        }
        let mut by_key = BTreeMap::new();
        for named in &self.named {
            by_key.insert(&named.key[..], named.hits);
        }
        for (hits, key) in raised {
            by_key.insert(key, hits.0);
        }
        *self = Self {
            assured: self.assured,
            ..Self::of_the_best(by_key, self.floor.clone(), max_named)
        };
    }

    /// Bounds for the sum of two sets of rows.
    pub fn plus(&self, other: &Self, max_named: usize) -> Self {
        let mut by_key = BTreeMap::new();
        for Leader { key, .. } in self.named.iter().chain(&other.named) {
            by_key.insert(&key[..], self.of(key).saturating_add(other.of(key)));
        }
        let floor = Leader {
            hits: self.floor.hits.saturating_add(other.floor.hits),
            key: self.floor.key.clone().max(other.floor.key.clone()),
        };
        Self {
            assured: self.assured.max(other.assured),
            ..Self::of_the_best(by_key, floor, max_named)
        }
    }

    fn of_the_best(by_key: BTreeMap<&[u8], i64>, floor: Leader, max_named: usize) -> Self {
        let leader = |(key, hits): (&[u8], i64)| Leader {
            key: key.into(),
            hits,
        };
        let mut named: Vec<_> = by_key.into_iter().map(leader).collect();
        named.sort_unstable();
        let first_left_out = named.get(max_named).cloned();
        named.truncate(max_named);
        named.sort_unstable_by(|one, other| one.key.cmp(&other.key));
        Self {
            named,
            floor: first_left_out.into_iter().fold(floor, Leader::min),
            assured: 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_seeds;
    use fastrand::Rng;

    type Rows = BTreeMap<Vec<u8>, i64>;

    fn random_rows(rng: &mut Rng) -> Rows {
        let largest = [1, 3, 100][rng.usize(..3)];
        let row = |rng: &mut Rng| (vec![rng.u8(1..60)], rng.i64(1..=largest));
        (0..rng.usize(..40)).map(|_| row(rng)).collect()
    }

    fn bounds_of(rows: &Rows, max_named: usize) -> Bounds {
        let leader = |(key, &hits): (&Vec<u8>, &i64)| Leader {
            key: key.clone(),
            hits,
        };
        let mut leaders: Vec<_> = rows.iter().map(leader).collect();
        leaders.sort();
        leaders.truncate(max_named);
        Bounds::of_leaders(leaders, max_named)
    }

    #[test]
    fn no_key_ever_has_more_than_its_bound() {
        for_seeds(300, |rng| {
            let max_named = rng.usize(1..12);
            let mut rows = random_rows(rng);
            let mut bounds = bounds_of(&rows, max_named);
            for _ in 0..6 {
                let more = random_rows(rng);
                if rng.bool() {
                    bounds.raise(more.iter().map(|(key, &hits)| (&key[..], hits)), max_named);
                } else {
                    bounds = bounds.plus(&bounds_of(&more, max_named), max_named);
                }
                for (key, hits) in more {
                    *rows.entry(key).or_default() += hits;
                }
                assert!(bounds.named.len() <= max_named);
                for (key, &hits) in &rows {
                    assert!(hits <= bounds.of(key), "{key:?} has {hits}: {bounds:?}");
                }
            }
        });
    }

    #[test]
    fn no_key_that_is_off_a_list_has_more_than_their_common_bound() {
        for_seeds(300, |rng| {
            let rows = random_rows(rng);
            let bounds = bounds_of(&rows, rng.usize(1..12));
            let list = bounds_of(&rows, rng.usize(1..12)).named;
            for (key, &hits) in &rows {
                let is_listed = list.iter().any(|leader| leader.key == *key);
                assert!(is_listed || hits <= bounds.of_any_but(&list));
            }
        });
    }

    #[test]
    fn a_tie_at_the_floor_leaves_no_doubt_about_later_keys() {
        let rows: Rows = (1..50).map(|key| (vec![key], 1)).collect();
        let bounds = bounds_of(&rows, 5);
        assert_eq!(bounds.floor.rank(), rank(&[5], 1));
        assert_eq!([bounds.of(&[0]), bounds.of(&[6])], [0, 1]);
    }
}
