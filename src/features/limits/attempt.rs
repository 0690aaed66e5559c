//! The two ways in for an attempt on a sliding log. `cluster_choice` is the call's `$cluster`.

use super::algorithms::log::{Log, Mode};
use super::key::{is_kept_whole, stored_key};
use super::rule::Rule;
use super::verdict::Verdict;
use super::{in_cluster, kind, on_host, refusal};
use crate::cluster;
use crate::error::Result;
use crate::site::Site;

/// The full path, which can answer any attempt.
pub fn attempt(
    site: &Site,
    key: &[u8],
    rule: Rule,
    mode: Mode,
    cluster_choice: Option<bool>,
) -> Result<Verdict> {
    let key = stored_key(key);
    let log = log_of(site, &key, rule);
    if cluster::applies(site, cluster_choice) {
        in_cluster::attempt(site, &log)
    } else {
        on_host::attempt(site, &log, mode, || site.clock().now_millis())
    }
}

/// The fast path. It answers if that needs no wait and only one record, which is there already. Otherwise it changes
/// nothing and returns None, and the caller uses [`attempt`].
///
/// `answer` picks what is wanted of the verdict where that is made, so that the rest is never worked out.
#[inline(always)]
pub fn attempt_fast<T>(
    site: &Site,
    key: &[u8],
    rule: Rule,
    mode: Mode,
    cluster_choice: Option<bool>,
    answer: impl Fn(Verdict) -> T,
) -> Option<T> {
    if !is_kept_whole(key) {
        return None;
    }
    if cluster::applies(site, cluster_choice) {
        return refusal::recall_fast(site, key, rule).map(answer);
    }
    on_host::attempt_fast(
        site,
        log_of(site, key, rule),
        mode,
        #[inline(always)]
        || site.clock().now_millis(),
        answer,
    )
}

#[inline(always)]
fn log_of<'k>(site: &Site, stored_key: &'k [u8], rule: Rule) -> Log<'k> {
    Log {
        kind: kind::LIMIT,
        key: site.store.key(stored_key),
        rule,
    }
}
