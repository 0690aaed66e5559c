//! A key with its hits, and the order of a list.

use crate::data;
use crate::data::Data;
use serde::{Deserialize, Serialize};
use std::cmp::{Ordering, Reverse};

/// One that is less than another comes before it in a list: it has more hits or, with as many, an earlier key.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leader {
    #[serde(with = "serde_bytes")]
    pub key: Vec<u8>,
    pub hits: i64,
}

/// What orders a list, with no copy of the key.
pub type Rank<'a> = (Reverse<i64>, &'a [u8]);

pub fn rank(key: &[u8], hits: i64) -> Rank<'_> {
    (Reverse(hits), key)
}

impl Leader {
    pub fn rank(&self) -> Rank<'_> {
        rank(&self.key, self.hits)
    }
}

impl Ord for Leader {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank())
    }
}

impl PartialOrd for Leader {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<Leader> for Data {
    fn from(leader: Leader) -> Self {
        data! { "key" => Data::Bytes(leader.key), "hits" => leader.hits }
    }
}

/// Makes a list of exact totals: in order, of at most this length, and without keys that have no hits.
pub fn sort_and_cut(leaders: &mut Vec<Leader>, length: usize) {
    leaders.retain(|leader| leader.hits > 0);
    leaders.sort_unstable();
    leaders.truncate(length);
}

/// What a key has to come before, to get onto a list that has been sorted and cut.
pub fn bar(leaders: &[Leader], length: usize) -> Rank<'_> {
    leaders.get(length - 1).map_or(rank(b"", 0), Leader::rank)
}
