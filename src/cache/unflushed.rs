//! The store's part of a list, which takes a scan of all deltas of a kind.
//!
//! A small backlog is scanned on the spot. The scan of a large one is a memo, which pages renew after their responses,
//! so that a list costs a page the same however many keys are unflushed.

use super::address::{decode, encode};
use super::list::ListQuery;
use super::memo::Memo;
use super::slot;
use crate::db::WaitBudget;
use crate::error::Result;
use crate::site::Site;
use crate::store::{Kind, Record};
use crate::time::Millis;
use std::time::{Duration, Instant};

const TOPIC: u8 = b'u';
/// A few thousand deltas.
const MAX_BYTES_OF_A_SMALL_BACKLOG: u64 = 512 << 10;
/// A page does not show a scan that is more overdue than this, as after a quiet spell, if it may scan again.
const MAX_OVERDUE: Millis = Millis(1000);
/// Renewals for all lists together take one part in this many of a core.
const PARTS_OF_A_CORE: u32 = 20;
/// The share of a core that went unused in this last while can still be spent, so that several lists are renewed at once.
const MAX_SAVED_UP: Millis = Millis(1000);
/// A timer that is further ahead shows that the clock has stepped back.
const MAX_PAUSE: Millis = Millis(60_000);

/// It may lack what this request has changed itself, which [`Site::own_keys`] has.
pub fn get<Q: ListQuery>(site: &Site, budget: WaitBudget, query: &Q) -> Result<Q::Unflushed> {
    if budget != WaitBudget::Page || site.store.bytes_of(Q::DELTAS) <= MAX_BYTES_OF_A_SMALL_BACKLOG
    {
        return query.scan(site);
    }
    let memo = Memo::new(site, Q::DELTAS, TOPIC, query);
    let Some(last) = memo.get()? else {
        return memo.renew(|| query.scan(site));
    };
    if last.is_fresh() || !may_renew(site) {
        return Ok(last.value);
    }
    if !site.runtime.is_web || last.overdue > MAX_OVERDUE {
        return renew(site, &memo, query);
    }
    site.postpone(renew_after_the_response::<Q>, encode(query), b"");
    Ok(last.value)
}

fn may_renew(site: &Site) -> bool {
    let next = site.store.get(slot::NEXT_SCAN_AT);
    let wait = next.since(site.clock().now_millis());
    wait <= Millis::ZERO || wait > MAX_PAUSE
}

fn renew<Q: ListQuery>(site: &Site, memo: &Memo, query: &Q) -> Result<Q::Unflushed> {
    let started = Instant::now();
    let value = memo.renew(|| query.scan(site))?;
    let pause = Millis((started.elapsed() * PARTS_OF_A_CORE).as_millis() as i64);
    let now = site.clock().now_millis();
    let earlier = site.store.get(slot::NEXT_SCAN_AT);
    let from = earlier.clamp(now - MAX_SAVED_UP, now);
    site.store.set(slot::NEXT_SCAN_AT, from + pause);
    Ok(value)
}

fn renew_after_the_response<Q: ListQuery>(
    site: &Site,
    _: WaitBudget,
    query: &[u8],
    _: &[Vec<u8>],
) -> Result<()> {
    let Some(query) = decode::<Q>(query) else {
        return Ok(());
    };
    let Some(_job_lock) = site.store.hold(slot::SCANNING, Duration::ZERO) else {
        return Ok(());
    };
    let memo = Memo::new(site, Q::DELTAS, TOPIC, &query);
    let remembered = memo.get::<Q::Unflushed>()?;
    if may_renew(site) && !remembered.is_some_and(|remembered| remembered.is_fresh()) {
        renew(site, &memo, &query)?;
    }
    Ok(())
}

/// For [`ListQuery::scan`]: visits each delta of a kind, under its shard's lock.
pub fn each_delta(site: &Site, kind: Kind, mut visit: impl FnMut(Record)) -> Result<()> {
    for shard in site.store.shards_with(kind) {
        site.store.step(shard, |step| {
            step.all(kind)?.into_iter().for_each(&mut visit);
            Ok(())
        })?;
    }
    Ok(())
}
