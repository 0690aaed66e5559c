//! `tally.cluster_store`: shared values in Valkey or Redis.
//!
//! Each of a limit's keys is one hash, with a field for each kind and period. A field holds a [`journal`], and
//! `values.lua` stores it.

mod back_off;
mod client;
mod health;
mod journal;
mod kept;
mod link;
mod session;

pub(super) use back_off::is_away;
pub use health::{last_known, probe};

use super::value::{Address, Entry, GRACE, Name, Operation};
use crate::db::WaitBudget;
use crate::error::Result;
use crate::site::Site;
use crate::store::Kind;
use crate::time::{Seconds, UnixMillis};
use back_off::with_back_off;
use session::Session;

/// Every so many operations, a journal is shortened. So is one that has grown large.
const OPERATIONS_A_JOURNAL: usize = 16;
const MAX_JOURNAL_BYTES: usize = 8 << 10;

/// The server's time, a field, and when the field expires.
type Field = (i64, Vec<u8>, i64);

pub(super) fn apply<O: Operation>(
    site: &Site,
    budget: WaitBudget,
    address: Address,
    operation: &O,
) -> Result<O::Answer> {
    let field = field_of(address.kind, address.period);
    let Some(lasts) = operation.lasts() else {
        let entry = with_back_off(site, budget, |session| read::<O>(session, address))?;
        let mut state = operation.decode(&entry.value)?;
        return Ok(operation.apply(&mut state, entry.now).answer);
    };
    let encoded = postcard::to_stdvec(operation).unwrap_or_default();
    let entry = journal::Entry::Operation(&encoded, crate::sys::random()).encode();
    let append = ("append", &field, (lasts + GRACE).millis().0, &entry[..]);
    let (now, journal, kept_until): Field =
        with_back_off(site, budget, |session| session.run(address.name, append))?;

    let replay = journal::replay::<O>(&journal)?;
    let is_long =
        replay.operations % OPERATIONS_A_JOURNAL == 0 || journal.len() > MAX_JOURNAL_BYTES;
    // A ban or a reservation lasts longer than its operation has said.
    if is_long || replay.expires_at > UnixMillis(kept_until) {
        let left = replay.expires_at.since(UnixMillis(now)).0.max(0);
        let value = journal::Entry::Value(&replay.value()).encode();
        let ending = &entry[entry.len().saturating_sub(size_of::<u64>())..];
        let swap = (
            "swap",
            &field,
            left + GRACE.millis().0,
            &value[..],
            journal.len(),
            ending,
        );
        // The answer stands, since the operation is in the journal.
        if let Err(error) = with_back_off(site, budget, |session| {
            session.run::<()>(address.name, swap)
        }) {
            site.fault(&error);
        }
    }
    replay.answer.ok_or_else(journal::unreadable)
}

fn read<O: Operation>(session: &mut Session, address: Address) -> Result<Entry> {
    let field = field_of(address.kind, address.period);
    let (now, journal, _): Field = session.run(address.name, ("read", field))?;
    entry_of::<O>(address.name, address.period, &journal, now)
}

pub(super) fn read_all<O: Operation>(
    site: &Site,
    budget: WaitBudget,
    name: Name,
) -> Result<Vec<Entry>> {
    let (now, fields): (i64, Vec<(String, Vec<u8>)>) =
        with_back_off(site, budget, |session| session.run(name, "read_all"))?;
    let entry = |(field, journal): &(String, Vec<u8>)| {
        let period = field
            .split_once(':')
            .and_then(|(_kind, period)| period.parse().ok());
        entry_of::<O>(
            name,
            Seconds(period.ok_or_else(journal::unreadable)?),
            journal,
            now,
        )
    };
    fields.iter().map(entry).collect()
}

/// The parts are somewhere in a journal whose value has them, so only such journals are replayed.
pub(super) fn search<O: Operation>(
    site: &Site,
    budget: WaitBudget,
    kind: Kind,
    parts: &[&[u8]],
) -> Result<Vec<Entry>> {
    let (kind, period) = (kind.number(), Seconds::ZERO);
    let holds_each = |bytes: &[u8]| {
        let holds = |part: &&[u8]| memchr::memmem::find(bytes, part).is_some();
        parts.iter().all(holds)
    };
    with_back_off(site, budget, |session| {
        let mut entries = Vec::new();
        for name in session.find(&field_of(kind, period), holds_each)? {
            entries.push(read::<O>(session, Address { name, kind, period })?);
        }
        entries.retain(|entry| holds_each(&entry.value));
        Ok(entries)
    })
}

pub(super) fn delete(site: &Site, budget: WaitBudget, name: Name) -> Result<()> {
    with_back_off(site, budget, |session| session.run(name, "delete"))
}

fn entry_of<O: Operation>(name: Name, period: Seconds, journal: &[u8], now: i64) -> Result<Entry> {
    Ok(Entry {
        name,
        period,
        value: journal::replay::<O>(journal)?.value(),
        now: UnixMillis(now),
    })
}

fn field_of(kind: u8, period: Seconds) -> String {
    format!("{kind}:{}", period.0)
}
