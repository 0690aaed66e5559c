//! Figures that a request reads again after its response, many to a query.

use super::days::Days;
use crate::error::Result;
use crate::site::Site;
use crate::store::Kind;
use std::collections::BTreeMap;

/// With ten years of rows each, this many keys are added up well within a page's time.
pub const KEYS_A_QUERY: usize = 200;

pub fn postpone(site: &Site, kind: Kind, key: &[u8], days: Days) {
    site.postpone(kind, postcard::to_stdvec(&(days, key)).unwrap_or_default());
}

/// Has `read` read those that are not fresh by now.
pub fn read_postponed(
    postponed: &[Vec<u8>],
    is_fresh: impl Fn(&[u8], Days) -> bool,
    read: impl Fn(&[&[u8]], Days) -> Result<Vec<i64>>,
) -> Result<()> {
    let mut keys_by_days = BTreeMap::<Days, Vec<&[u8]>>::new();
    for what in postponed {
        if let Ok((days, key)) = postcard::from_bytes(what)
            && !is_fresh(key, days)
        {
            keys_by_days.entry(days).or_default().push(key);
        }
    }
    for (days, keys) in keys_by_days {
        for keys in keys.chunks(KEYS_A_QUERY) {
            read(keys, days)?;
        }
    }
    Ok(())
}
