//! The most that each key can have in the database, or in the store. It is pure arithmetic, and never says too little.

use super::leader::{Leader, Rank, rank};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// The default is that of a database with no rows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Bounds {
    /// In key order.
    named: Vec<Named>,
    /// No other key comes before this in a list. With 0 hits, no other key has any.
    floor: Leader,
    /// By `tally_totals`, the list's last key has at least this many hits. If it has fewer, the totals are too high.
    /// 0 if the bounds are not from that table.
    assured: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Named {
    bound: Leader,
    /// The hits that the key was seen to get. The rest of its bound is what it may have had while it was not named.
    seen: i64,
}

/// How many keys stay named.
#[derive(Clone, Copy)]
pub struct Room {
    /// Those that were seen to get most hits. Without this, the list's leaders could lose their places to keys that
    /// have a high bound and few hits.
    pub by_hits: usize,
    /// Of the others, those with the highest bounds.
    pub by_bound: usize,
}

impl Room {
    pub const FOR_ALL: Self = Self {
        by_hits: 0,
        by_bound: usize::MAX,
    };
}

impl Bounds {
    /// `leaders` are the start of the database's own list, which was asked for `max_named` of them.
    pub fn of_leaders(mut leaders: Vec<Leader>, max_named: usize) -> Self {
        let floor = leaders.get(max_named - 1).cloned().unwrap_or_default();
        leaders.sort_unstable_by(|one, other| one.key.cmp(&other.key));
        let exact = |bound: Leader| Named {
            seen: bound.hits,
            bound,
        };
        Self {
            named: leaders.into_iter().map(exact).collect(),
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

    pub fn named(&self) -> impl Iterator<Item = &Leader> {
        self.named.iter().map(|named| &named.bound)
    }

    /// Whether a key that is not named may come before `bar`.
    pub fn may_hide_one_before(&self, bar: Rank) -> bool {
        self.floor.hits > 0 && self.floor.rank() < bar
    }

    pub fn assured(&self) -> i64 {
        self.assured
    }

    pub fn of(&self, key: &[u8]) -> i64 {
        match self.position(key) {
            Some(position) => self.named[position].bound.hits,
            None => self.if_unnamed(key),
        }
    }

    fn position(&self, key: &[u8]) -> Option<usize> {
        let order = |named: &Named| named.bound.key[..].cmp(key);
        self.named.binary_search_by(order).ok()
    }

    fn seen_of(&self, key: &[u8]) -> i64 {
        self.position(key)
            .map_or(0, |position| self.named[position].seen)
    }

    /// The highest bound of a key that is not on this list.
    pub fn of_any_but(&self, list: &[Leader]) -> i64 {
        let listed: BTreeSet<&[u8]> = list.iter().map(|leader| &leader.key[..]).collect();
        let others = self
            .named()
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

    /// Raises the bounds of some keys, each of which is given once.
    pub fn raise<'k>(&mut self, gains: impl Iterator<Item = (&'k [u8], i64)>, room: Room) {
        let mut newcomers = Vec::new();
        for (key, gain) in gains {
            if let Some(position) = self.position(key) {
                let named = &mut self.named[position];
                named.bound.hits = named.bound.hits.saturating_add(gain);
                named.seen = named.seen.saturating_add(gain);
            } else {
                newcomers.push((rank(key, self.if_unnamed(key).saturating_add(gain)), gain));
            }
        }
        // A batch may have 100,000 keys, and only the first of them can be named or become the floor.
        let max_named = room.by_hits.saturating_add(room.by_bound);
        if newcomers.len() > max_named {
            newcomers.select_nth_unstable(max_named);
            let ((Reverse(hits), key), _) = newcomers[max_named];
            self.raise_floor(Leader {
                key: key.into(),
                hits,
            });
            newcomers.truncate(max_named);
        }
        for ((Reverse(hits), key), seen) in newcomers {
            let key = key.into();
            let bound = Leader { key, hits };
            self.named.push(Named { bound, seen });
        }
        self.fit(room);
    }

    /// Bounds for the sum of two sets of rows.
    pub fn plus(&self, other: &Self, room: Room) -> Self {
        let keys = BTreeSet::from_iter(self.named().chain(other.named()).map(|named| &named.key));
        let in_both = |key: &Vec<u8>| Named {
            bound: Leader {
                key: key.clone(),
                hits: self.of(key).saturating_add(other.of(key)),
            },
            seen: self.seen_of(key).saturating_add(other.seen_of(key)),
        };
        let mut sum = Self {
            named: keys.into_iter().map(in_both).collect(),
            floor: Leader {
                hits: self.floor.hits.saturating_add(other.floor.hits),
                key: self.floor.key.clone().max(other.floor.key.clone()),
            },
            assured: self.assured.max(other.assured),
        };
        sum.fit(room);
        sum
    }

    /// Leaves the keys that find no room to the floor, and puts the others in key order.
    fn fit(&mut self, room: Room) {
        let max_named = room.by_hits.saturating_add(room.by_bound);
        if self.named.len() > max_named {
            self.named.sort_unstable_by(|one, other| {
                rank(&one.bound.key, one.seen).cmp(&rank(&other.bound.key, other.seen))
            });
            self.named[room.by_hits..].sort_unstable_by(|one, other| one.bound.cmp(&other.bound));
            self.raise_floor(self.named[max_named].bound.clone());
            self.named.truncate(max_named);
        }
        self.named
            .sort_unstable_by(|one, other| one.bound.key.cmp(&other.bound.key));
    }

    fn raise_floor(&mut self, left_out: Leader) {
        if left_out < self.floor {
            self.floor = left_out;
        }
    }
}

#[cfg(test)]
mod tests;
