//! `tally.cluster_store`: shared values in Valkey or Redis.
//!
//! Each of a limit's keys is one hash, with a field for each kind and period. `values.lua` has the operations on it.

mod client;
mod kept;
mod link;

use super::slot;
use super::swap::{Address, Entry, GRACE, Name, Reply, Swap, VERSION_BYTES};
use crate::db::{Wait, WaitBudget};
use crate::declaration::{Findings, Topic};
use crate::error::{Error, Failure, Result};
use crate::settings::ClusterStore;
use crate::site::{BACK_OFF, Note, Site};
use crate::store::Kind;
use crate::sys::clock::{Clock, precise_now};
use crate::time::{Seconds, UnixMillis};
use client::Client;
use redis::{FromRedisValue, ToRedisArgs};
use std::time::Instant;

const LAST_FAILURE: Note = Note {
    name: b"\0last failure of Valkey",
    lasts: Note::FOR_GOOD,
};
/// How much of a name goes into a key.
const NAME_BYTES: usize = 16;

/// One call's way to the server.
struct Session<'a> {
    store: &'a ClusterStore,
    client: &'a mut Client,
    wait: Wait,
}

pub(super) fn exchange(
    site: &Site,
    budget: WaitBudget,
    address: Address,
    swap: Option<&Swap>,
) -> Result<Reply> {
    with_back_off(site, budget, |session| session.exchange(address, swap))
}

pub(super) fn read_all(site: &Site, budget: WaitBudget, name: Name) -> Result<Vec<Entry>> {
    with_back_off(site, budget, |session| {
        let (now, fields): (i64, Vec<(String, Vec<u8>)>) = session.run(name, "read_all")?;
        let entry = |(field, value): (String, _)| {
            let (_kind, period) = field.split_once(':')?;
            Some(Entry {
                name,
                period: Seconds(period.parse().ok()?),
                value,
                now: UnixMillis(now),
            })
        };
        Ok(fields.into_iter().filter_map(entry).collect())
    })
}

pub(super) fn search(
    site: &Site,
    budget: WaitBudget,
    kind: Kind,
    parts: &[&[u8]],
) -> Result<Vec<Entry>> {
    let now = precise_now() + site.store.get(slot::VALKEY_AHEAD_BY);
    let field = field_of(kind.number(), Seconds::ZERO);
    let holds_each = |value: &[u8]| {
        let holds = |part: &&[u8]| memchr::memmem::find(value, part).is_some();
        parts.iter().all(holds)
    };
    with_back_off(site, budget, |session| {
        let mut entries = Vec::new();
        let (store, wait) = (session.store, session.wait);
        session.client.scan(store, &field, wait, |key, value| {
            if holds_each(value) {
                entries.extend(name_in(store, key).map(|name| Entry {
                    name,
                    period: Seconds::ZERO,
                    value: value.into(),
                    now,
                }));
            }
        })?;
        Ok(entries)
    })
}

pub(super) fn delete(site: &Site, budget: WaitBudget, name: Name) -> Result<()> {
    with_back_off(site, budget, |session| session.run(name, "delete"))
}

pub(super) fn is_away(site: &Site) -> bool {
    site.store.get(slot::VALKEY_RETRY_AT).if_set().is_some()
}

/// What the last caller found, whoever that was.
pub fn last_known(site: &Site, findings: &mut Findings) {
    if matches!(site.settings.cluster_store, Ok(Some(_))) && is_away(site) {
        findings.critical(Topic::CLUSTER_STORE, last_failure(site));
    }
}

/// Writes a value, which a server that is full or read-only refuses. A failure does not start the back-off, since
/// whoever looks may lack something that the pages have.
pub fn probe(site: &Site, findings: &mut Findings) {
    if !matches!(site.settings.cluster_store, Ok(Some(_))) || !super::is_sharing(site) {
        return;
    }
    let mut name = Name::default();
    name[..8].copy_from_slice(&crate::sys::random().to_le_bytes());
    let address = Address {
        name,
        kind: 0,
        period: Seconds::ZERO,
    };
    let swap = Swap {
        expected: None,
        value: vec![0; VERSION_BYTES],
        kept_until: precise_now() + site.store.get(slot::VALKEY_AHEAD_BY) + GRACE.millis(),
        earliest: UnixMillis(0),
        latest: UnixMillis(i64::MAX),
    };
    let write = |session: &mut Session| {
        session.exchange(address, Some(&swap))?;
        session.run::<()>(name, "delete")
    };
    let Ok(wait) = wait_for(site, WaitBudget::Housekeeping) else {
        return;
    };
    match in_a_session(site, wait, write) {
        Ok(()) => {
            site.store.make_due(slot::VALKEY_RETRY_AT);
            findings.ok(Topic::CLUSTER_STORE, "Valkey answers, and takes writes");
        }
        Err(_) if is_away(site) => {} // The last failure is shown already.
        Err(error) => findings.critical(Topic::CLUSTER_STORE, error),
    }
}

fn last_failure(site: &Site) -> String {
    let unknown = || "Valkey has failed, so each host decides alone".into();
    LAST_FAILURE.read(site).unwrap_or_else(unknown)
}

/// After a failure, pages leave the server alone for a moment, and then one of them tries it.
fn with_back_off<T>(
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
    let outcome = in_a_session(site, wait, work);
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

fn wait_for(site: &Site, budget: WaitBudget) -> Result<Wait> {
    site.wait_with(budget, settings_of(site)?.options.timeout)
}

fn settings_of(site: &Site) -> Result<&ClusterStore> {
    let store = site.settings.cluster_store.as_ref().map_err(Clone::clone)?;
    let unset = || Error::Setting("tally.cluster_store is not set".into());
    store.as_ref().ok_or_else(unset)
}

fn in_a_session<T>(
    site: &Site,
    wait: Wait,
    work: impl FnOnce(&mut Session) -> Result<T>,
) -> Result<T> {
    let store = settings_of(site)?;
    kept::with_client(site, |client| {
        work(&mut Session {
            store,
            client,
            wait,
        })
    })
}

impl Session<'_> {
    fn exchange(&mut self, address: Address, swap: Option<&Swap>) -> Result<Reply> {
        let field = field_of(address.kind, address.period);
        let (is_stored, now, value): (bool, i64, Option<Vec<u8>>) = match swap {
            None => self.run(address.name, ("read", field))?,
            Some(swap) => {
                let expected = swap.expected.as_deref().unwrap_or_default();
                let version = &expected[expected.len().saturating_sub(VERSION_BYTES)..];
                let times = (swap.kept_until.0, swap.earliest.0, swap.latest.0);
                let arguments = ("swap", field, version, &swap.value[..], times);
                self.run(address.name, arguments)?
            }
        };
        if is_stored {
            return Ok(Reply::Stored);
        }
        let now = UnixMillis(now);
        Ok(Reply::Found { value, now })
    }

    /// `arguments` begin with the name of an operation of `values.lua`.
    fn run<T: FromRedisValue>(&mut self, name: Name, arguments: impl ToRedisArgs) -> Result<T> {
        let key = format!("{}{:032x}", self.store.prefix, start_of(name));
        self.client
            .run(self.store, &key, arguments, self.wait.deadline())
    }
}

fn field_of(kind: u8, period: Seconds) -> String {
    format!("{kind}:{}", period.0)
}

fn start_of(name: Name) -> u128 {
    u128::from_be_bytes(std::array::from_fn(|index| name[index]))
}

/// As much of a name as a key has. None for a key that is not this site's.
fn name_in(store: &ClusterStore, key: &[u8]) -> Option<Name> {
    let digits = str::from_utf8(key).ok()?.strip_prefix(&store.prefix)?;
    let start = u128::from_str_radix(digits, 16).ok()?;
    let mut name = Name::default();
    name[..NAME_BYTES].copy_from_slice(&start.to_be_bytes());
    Some(name)
}
