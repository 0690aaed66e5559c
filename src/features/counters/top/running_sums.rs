//! Finds the keys with the highest sums, among counts that come in any order.
//!
//! Only the leaders' names are kept. Any other key takes 16 bytes, so a million of them fit into a web worker.

use super::bounds::Bounds;
use super::leader::{Leader, rank};
use rapidhash::fast::RandomState;
use rapidhash::v3::{RapidSecrets, rapidhash_v3_seeded};
use std::collections::HashMap;

pub struct RunningSums {
    /// By a hash of the key. Should two keys share one, their bounds are too high, which does no harm.
    sums: HashMap<u64, i64, RandomState>,
    secrets: RapidSecrets,
    count: usize,
    /// Keys with the sums that they have had. One may be there several times.
    leaders: Vec<Leader>,
    /// What a key has to come before, to be among the leaders.
    bar: Leader,
}

impl RunningSums {
    /// It will name `count` keys.
    pub fn new(count: usize) -> Self {
        Self {
            sums: HashMap::default(),
            secrets: RapidSecrets::seed(crate::sys::random()),
            count,
            leaders: Vec::new(),
            bar: Leader::default(),
        }
    }

    /// How many keys have been added to.
    pub fn keys(&self) -> usize {
        self.sums.len()
    }

    /// Growing takes tens of milliseconds for a million keys, so a caller does it while it holds no lock.
    pub fn make_room_for(&mut self, keys: usize) {
        self.sums.reserve(keys);
    }

    pub fn add(&mut self, key: &[u8], hits: i64) {
        let hash = rapidhash_v3_seeded(key, &self.secrets);
        let sum = self.sums.entry(hash).or_default();
        *sum = sum.saturating_add(hits);
        let sum = *sum;
        self.offer(key, sum);
    }

    /// For a key whose whole sum is known. It takes no room unless it leads.
    pub fn offer(&mut self, key: &[u8], hits: i64) {
        if rank(key, hits) < self.bar.rank() {
            let key = key.to_vec();
            self.leaders.push(Leader { key, hits });
            if self.leaders.len() / 4 >= self.count {
                self.cut();
            }
        }
    }

    /// A key that sorts after all that have come so far needs more hits than this, to be among the leaders.
    pub fn hits_to_beat(&mut self) -> i64 {
        self.cut();
        self.bar.hits
    }

    pub fn into_bounds(mut self) -> Bounds {
        self.cut();
        Bounds::of_leaders(self.leaders, self.count)
    }

    /// Leaves the first `count` leaders, in order, each with its highest sum.
    fn cut(&mut self) {
        let leaders = &mut self.leaders;
        leaders.sort_unstable_by(|one, other| one.key.cmp(&other.key).then(one.cmp(other)));
        leaders.dedup_by(|later, first| later.key == first.key);
        leaders.sort_unstable();
        leaders.truncate(self.count);
        if let Some(last) = leaders.get(self.count - 1) {
            self.bar = last.clone();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_seeds;
    use std::collections::BTreeMap;

    #[test]
    fn it_names_the_keys_that_a_sort_of_all_sums_puts_first() {
        for_seeds(300, |rng| {
            let count = rng.usize(1..8);
            let mut running = RunningSums::new(count);
            let mut sums = BTreeMap::<Vec<u8>, i64>::new();
            for _ in 0..rng.usize(..400) {
                let key = vec![rng.u8(1..60)];
                let hits = rng.i64(1..4);
                running.add(&key, hits);
                *sums.entry(key).or_default() += hits;
            }
            let mut expected =
                Vec::from_iter(sums.into_iter().map(|(key, hits)| Leader { key, hits }));
            expected.sort();
            expected.truncate(count);
            let mut named = Vec::from_iter(running.into_bounds().named().cloned());
            named.sort();
            assert_eq!(named, expected);
        });
    }
}
