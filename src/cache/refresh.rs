//! Stale-while-revalidate: what a read does with an entry that is not fresh, and the refreshes after a response.

use super::address::{Address, encode};
use super::header::{Freshness, Header};
use super::poll;
use crate::db::WaitBudget;
use crate::error::{Error, Failure, Result};
use crate::site::Site;
use crate::time::Seconds;
use serde::Serialize;
use std::time::Duration;

/// How long an entry is left alone after a request has claimed its refresh, or its query has failed.
const RETRY_AFTER: Seconds = Seconds(5);

/// Who writes to the table that a query reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writers {
    OnlyTally,
    /// No poll can confirm an entry then. And since the table may make something else of a batch, as when a member has
    /// no row, an entry is stale once a batch has been written through.
    TheApplicationToo,
}

/// What a page does with an entry. Where it is to show one that is missing, the request has been marked as degraded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Show,
    /// This request has claimed the refresh, and is to postpone it until after its response.
    ShowAndRefresh,
    Load,
}

pub(super) fn decide(address: &Address, mut header: Header, writers: Writers) -> Result<Action> {
    let site = address.site;
    let freshness = address.freshness(header);
    if freshness == Freshness::Fresh {
        return Ok(Action::Show);
    }
    let has_just_failed = header.has_failed && header.is_waiting(site);
    if writers == Writers::OnlyTally && !has_just_failed && poll::can_confirm(address, header) {
        if freshness == Freshness::Missing
            && let Err(error) = poll::run_if_due(address, WaitBudget::Page)
        {
            site.degrade(&error);
            return Ok(Action::Show);
        }
        header = poll::confirm(address)?;
    }
    match address.freshness(header) {
        Freshness::Fresh => Ok(Action::Show),
        Freshness::Stale => claim_the_refresh(address),
        Freshness::Missing if has_just_failed || header.is_too_slow_for_pages(site) => {
            site.is_degraded.set(true);
            claim_the_refresh(address)
        }
        Freshness::Missing => Ok(Action::Load),
    }
}

fn claim_the_refresh(address: &Address) -> Result<Action> {
    let site = address.site;
    let action = address.change_header(|header| {
        if header.is_waiting(site) {
            return Action::Show;
        }
        header.retry_at = site.now() + RETRY_AFTER;
        Action::ShowAndRefresh
    })?;
    Ok(action.unwrap_or(Action::Show))
}

/// After the response: whether an entry still needs its query, or has been loaded or confirmed meanwhile.
pub(super) fn is_needed(address: &Address, budget: WaitBudget, writers: Writers) -> Result<bool> {
    let mut header = address.header()?;
    if writers == Writers::OnlyTally && poll::can_confirm(address, header) {
        poll::run_if_due(address, budget)?;
        header = poll::confirm(address)?;
    }
    Ok(address.freshness(header) != Freshness::Fresh)
}

/// Notes that an entry's query has failed after `duration`, so that the next pages do not wait for it too.
///
/// `blank` is saved if there is no entry.
pub(super) fn note_failure(
    address: &Address,
    error: &Error,
    duration: Duration,
    blank: &impl Serialize,
) -> Result<()> {
    let site = address.site;
    let blank = encode(blank);
    address.step(|step| {
        let entry = address.read(step)?;
        let (mut header, body) = entry.unwrap_or_else(|| (Header::default(), blank.clone()));
        if address.freshness(header) == Freshness::Fresh {
            return Ok(());
        }
        let mut pause = RETRY_AFTER;
        if error.failure() == Some(Failure::Slow) {
            let cost = duration.max(site.timeout()).as_micros() as i64;
            header.cost_micros = header.cost_micros.max(cost);
            pause = pause.max(header.min_ttl());
        }
        header.has_failed = true;
        header.retry_at = site.clock().now() + pause;
        address.write(step, header, &body)
    })
}

/// For a refresh that cannot be done just now, so that another request claims it before long.
pub(super) fn retry_soon(address: &Address) -> Result<()> {
    let retry_at = address.site.clock().now() + RETRY_AFTER;
    address.change_header(|header| header.retry_at = retry_at)?;
    Ok(())
}

/// Runs what this request has postponed until after its response. Returns the first error.
pub fn run_postponed(site: &Site, budget: WaitBudget) -> Result<()> {
    let mut outcome = Ok(());
    for postponed in site.take_postponed() {
        if site.is_backing_off() {
            break;
        }
        outcome = outcome.and((postponed.run)(
            site,
            budget,
            &postponed.query,
            &postponed.keys,
        ));
    }
    outcome
}
