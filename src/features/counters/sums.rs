//! Adding up counts. A sum stops at the largest `i64`, and never overflows.

use super::record::count;
use crate::store::RecordCopy;
use std::collections::BTreeMap;

pub fn total(counts: impl IntoIterator<Item = i64>) -> i64 {
    counts.into_iter().fold(0, i64::saturating_add)
}

/// Adds to the sum of one key, which starts at 0.
pub fn add<K: Ord>(sums: &mut BTreeMap<K, i64>, key: K, count: i64) {
    let sum = sums.entry(key).or_default();
    *sum = sum.saturating_add(count);
}

/// Each key's hits, for deltas that are in key order.
pub fn by_key(deltas: &[RecordCopy]) -> impl Iterator<Item = (&[u8], i64)> {
    let same_keys = deltas.chunk_by(|one, next| one.key == next.key);
    same_keys.map(|same| (&same[0].key[..], total(same.iter().map(count))))
}
