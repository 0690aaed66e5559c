//! Keeps an outage of Valkey to one bounded wait, for all of a host's workers together.

use super::session::{Session, settings_of};
use crate::cluster::slot;
use crate::db::{Wait, WaitBudget};
use crate::error::{Error, Failure, Result};
use crate::site::{BACK_OFF, Note, Site};
use crate::sys::clock::Clock;
use std::time::Instant;

const LAST_FAILURE: Note = Note {
    name: b"\0last failure of Valkey",
    lasts: Note::FOR_GOOD,
};

pub fn is_away(site: &Site) -> bool {
    site.store.get(slot::VALKEY_RETRY_AT).if_set().is_some()
}

pub fn last_failure(site: &Site) -> String {
    let unknown = || "Valkey has failed, so each host decides alone".into();
    LAST_FAILURE.read(site).unwrap_or_else(unknown)
}

/// After a failure, pages leave the server alone for a moment, and then one of them tries it.
pub fn with_back_off<T>(
    site: &Site,
    budget: WaitBudget,
    work: impl FnOnce(&mut Session) -> Result<T>,
) -> Result<T> {
    let store = &site.store;
    let was_away = is_away(site);
    let wait = wait_for(site, budget)?;
    let must_take_turns = was_away && budget == WaitBudget::Page;
    if must_take_turns && !store.claim(slot::VALKEY_RETRY_AT, Clock::REAL.now(), BACK_OFF) {
        return Err(Error::database(Failure::Away, last_failure(site)));
    }
    let started = Instant::now();
    let allowed = wait.deadline().left();
    let outcome = Session::open(site, wait, work);
    site.spend(budget, started.elapsed());
    match &outcome {
        // A request that had little time left says nothing about the server.
        Err(_) if started.elapsed() >= allowed && !wait.is_fair(allowed) => {}
        Err(error) if error.failure() == Some(Failure::Away) => {
            // A store that cannot take it is critical by itself.
            let _ = LAST_FAILURE.write(site, &error.to_string());
            store.set(slot::VALKEY_RETRY_AT, Clock::REAL.now() + BACK_OFF);
            store.add(slot::VALKEY_FAILURES, 1);
        }
        _ if was_away => store.make_due(slot::VALKEY_RETRY_AT),
        _ => {}
    }
    outcome
}

pub fn wait_for(site: &Site, budget: WaitBudget) -> Result<Wait> {
    site.wait_with(budget, settings_of(site)?.options.timeout)
}
