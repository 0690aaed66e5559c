//! The cache for lists: queries that go through many keys, such as those with most hits, or the members online.
//!
//! Such a query can take so long that flushes land while it runs. It is not repeated for them. The flusher collects what
//! it lands meanwhile, and that is joined to the answer. A batch may so be in an answer twice, which must do no harm.

use super::address::{Address, decode, encode};
use super::header::Header;
use super::kind::LISTS;
use super::refresh::{self, Action, Writers};
use super::{record, slot, snapshot};
use crate::crash_point;
use crate::db::{Db, Table, WaitBudget};
use crate::error::{Error, Failure, Result};
use crate::settings::Settings;
use crate::site::Site;
use crate::store::{Kind, RecordCopy, Step};
use crate::sys::lock::Held;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

const MAX_TRIES: u32 = 16;
const TOPIC: u8 = b'l';

/// A list, with its arguments. A kind of delta has one type of list.
pub trait ListQuery: Serialize + DeserializeOwned + Clone {
    /// The database's part of the list. The default is that of a database with no rows.
    type Answer: Serialize + DeserializeOwned + Default + Clone;
    /// The store's part.
    type Unflushed: Serialize + DeserializeOwned;

    /// The kind of delta that changes the answer.
    const DELTAS: Kind;
    const WRITERS: Writers = Writers::OnlyTally;

    /// Those that are created if the query misses one.
    fn tables(settings: &Settings) -> Vec<Table>;

    /// Asks the database. There is no transaction, so that a long read can let writers in between its statements.
    fn load(&self, site: &Site, db: &mut Db) -> Result<Self::Answer>;

    /// Adds deltas that have landed, which are in key order.
    fn apply(&self, site: &Site, answer: &mut Self::Answer, deltas: &[RecordCopy]);

    /// Adds up two answers.
    fn join(&self, one: Self::Answer, other: Self::Answer) -> Self::Answer;

    /// Goes through all deltas in the store.
    fn scan(&self, site: &Site) -> Result<Self::Unflushed>;

    /// Only deltas whose keys begin so can change the answer.
    fn prefix(&self) -> &[u8] {
        b""
    }
}

/// The body of a list's entry.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Body<Q: ListQuery> {
    query: Q,
    answer: Q::Answer,
    /// While the query runs, what has landed since it began.
    meanwhile: Option<Q::Answer>,
}

impl<Q: ListQuery> Body<Q> {
    fn blank(query: &Q) -> Self {
        Self {
            query: query.clone(),
            answer: Q::Answer::default(),
            meanwhile: None,
        }
    }
}

pub fn address<'a, Q: ListQuery>(site: &'a Site, query: &Q) -> Address<'a> {
    Address::of_list(site, Q::DELTAS, TOPIC, query)
}

/// The database's part of a list. If the database cannot answer, a page gets what is known and is degraded. A caller
/// with a larger wait budget does not use the cache, and gets the error.
pub fn get<Q: ListQuery>(site: &Site, budget: WaitBudget, query: &Q) -> Result<Q::Answer> {
    let address = &address(site, query);
    if budget != WaitBudget::Page {
        let _turn = wait_for_a_turn(address, budget)?;
        return load(address, budget, query);
    }
    if let Some(answer) = unless_missing(address, query)? {
        return Ok(answer);
    }
    let had_time = site.has_time_to_wait();
    let started = Instant::now();
    let outcome = wait_for_a_turn(address, budget).and_then(|_turn| {
        // Whoever had the turn before has usually loaded it.
        match unless_missing(address, query)? {
            Some(answer) => Ok(answer),
            None => load(address, budget, query),
        }
    });
    let Err(error) = outcome else {
        return outcome;
    };
    site.degrade(&error);
    // If this request had used up its time before, the failure is not noted, since another request may well succeed.
    if had_time {
        refresh::note_failure(address, &error, started.elapsed(), &Body::blank(query))?;
    }
    if error.failure() == Some(Failure::Slow) {
        site.postpone(refresh::<Q>, encode(query), b"");
    }
    Ok(cached::<Q>(address)?.1)
}

/// Makes the cached answer stale, since it has turned out not to be enough. A page claims its refresh.
pub fn make_stale<Q: ListQuery>(site: &Site, query: &Q) -> Result<()> {
    let address = &address(site, query);
    address.change_header(Header::make_stale)?;
    unless_missing(address, query)?;
    Ok(())
}

fn unless_missing<Q: ListQuery>(address: &Address, query: &Q) -> Result<Option<Q::Answer>> {
    let (header, answer) = cached::<Q>(address)?;
    match refresh::decide(address, header, Q::WRITERS)? {
        Action::Show => {}
        Action::ShowAndRefresh => address.site.postpone(refresh::<Q>, encode(query), b""),
        Action::Load => return Ok(None),
    }
    Ok(Some(answer))
}

fn cached<Q: ListQuery>(address: &Address) -> Result<(Header, Q::Answer)> {
    let entry = address.load::<Body<Q>>()?;
    let entry = entry.map(|(header, body)| (header, body.answer));
    Ok(entry.unwrap_or_default())
}

/// One process at a time runs a query. Other queries do not wait for it.
pub fn wait_for_a_turn<'a>(address: &Address<'a>, budget: WaitBudget) -> Result<Held<'a>> {
    let turn = address.site.wait_for_job_lock(&address.key, budget)?;
    let why = "another process is still at the same long read of the database";
    turn.ok_or_else(|| Error::database(Failure::Slow, why))
}

/// Refreshes a stale list that this request claimed, after its response has been sent.
fn refresh<Q: ListQuery>(
    site: &Site,
    budget: WaitBudget,
    query: &[u8],
    _: &[Vec<u8>],
) -> Result<()> {
    let Some(query) = decode::<Q>(query) else {
        return Ok(());
    };
    let address = &address(site, &query);
    let Some(_turn) = site.store.hold_named(&address.key, Duration::ZERO) else {
        return refresh::retry_soon(address);
    };
    if !refresh::is_needed(address, budget, Q::WRITERS)? {
        return Ok(());
    }
    let mut _slow_turn = None;
    if address.header()?.is_too_slow_for_pages(site) {
        _slow_turn = site
            .store
            .hold(slot::REFRESHING_A_SLOW_LIST, Duration::ZERO);
        if _slow_turn.is_none() {
            return refresh::retry_soon(address);
        }
    }
    let started = Instant::now();
    let Err(error) = load(address, WaitBudget::Full, &query) else {
        return Ok(());
    };
    refresh::note_failure(address, &error, started.elapsed(), &Body::blank(&query))?;
    Err(error)
}

/// Asks the database, and caches the answer. The caller has the turn.
fn load<Q: ListQuery>(address: &Address, budget: WaitBudget, query: &Q) -> Result<Q::Answer> {
    let site = address.site;
    update(address, |entry| {
        let (header, mut body) = entry.unwrap_or_else(|| (Header::default(), Body::blank(query)));
        body.meanwhile = Some(Q::Answer::default());
        // This keeps an entry that was never loaded from expiring meanwhile.
        let retry_at = header.retry_at.max(site.now());
        Some((Header { retry_at, ..header }, body))
    })?;
    site.store.add(slot::HEAVY_READS, 1);
    let timed = |db: &mut Db| {
        let started = Instant::now();
        let answer = db.in_many_statements(|db| query.load(site, db))?;
        Ok((answer, started.elapsed()))
    };
    let (loaded, cost) = snapshot::ask(site, budget, Q::DELTAS, Q::tables, timed)?;
    crash_point!("read-answered");

    let mut answer = Q::Answer::default();
    update(address, |entry: Option<(Header, Body<Q>)>| {
        let mut header = Header::loaded(site, address.generation, cost);
        let meanwhile = entry.and_then(|(_, body)| body.meanwhile);
        if meanwhile.is_none() {
            // The entry was evicted, with whatever the flusher had collected in it.
            header.make_stale();
        }
        answer = query.join(loaded.clone(), meanwhile.unwrap_or_default());
        let body = Body {
            answer: answer.clone(),
            ..Body::blank(query)
        };
        Some((header, body))
    })?;
    Ok(answer)
}

/// Adds a batch that has landed to every cached list. The flusher calls it before it removes the deltas.
pub fn write_through<Q: ListQuery>(site: &Site, _: u64, batch: &[RecordCopy]) -> Result<()> {
    for address in all_lists(site, Q::DELTAS)? {
        update(&address, |entry: Option<(Header, Body<Q>)>| {
            let (mut header, mut body) = entry?;
            let deltas = beginning_with(batch, body.query.prefix());
            if deltas.is_empty() {
                return None;
            }
            body.query.apply(site, &mut body.answer, deltas);
            if let Some(meanwhile) = &mut body.meanwhile {
                body.query.apply(site, meanwhile, deltas);
            }
            if Q::WRITERS == Writers::TheApplicationToo {
                header.make_stale();
            }
            Some((header, body))
        })?;
    }
    Ok(())
}

fn all_lists(site: &Site, deltas: Kind) -> Result<Vec<Address<'_>>> {
    let mut addresses = Vec::new();
    for shard in site.store.shards_with(LISTS) {
        let records = |step: &mut Step| {
            Ok(Vec::from_iter(
                step.all(LISTS)?.into_iter().filter_map(record::key_of),
            ))
        };
        let keys = site.store.step(shard, records)?.into_iter();
        let lists = keys.filter(|key| key.starts_with(&[deltas.number(), TOPIC]));
        addresses.extend(lists.map(|key| Address::in_lists(site, deltas, key)));
    }
    Ok(addresses)
}

fn beginning_with<'a>(batch: &'a [RecordCopy], prefix: &[u8]) -> &'a [RecordCopy] {
    let rest = &batch[batch.partition_point(|delta| *delta.key < *prefix)..];
    &rest[..rest.partition_point(|delta| delta.key.starts_with(prefix))]
}

/// Caches what `change` makes of the entry, unless that is None.
///
/// `change` runs under no lock, and runs again if another process has changed the entry meanwhile.
fn update<Q: ListQuery>(
    address: &Address,
    mut change: impl FnMut(Option<(Header, Body<Q>)>) -> Option<(Header, Body<Q>)>,
) -> Result<()> {
    for _ in 0..MAX_TRIES {
        let before = address.step(|step| address.read(step))?;
        let entry = before.as_ref();
        let entry = entry.and_then(|(header, body)| Some((*header, decode(body)?)));
        let Some((header, body)) = change(entry) else {
            return Ok(());
        };
        let body = encode(&body);
        let was_unchanged = address.step(|step| {
            let is_unchanged = address.read(step)? == before;
            if is_unchanged {
                address.write(step, header, &body)?;
            }
            Ok(is_unchanged)
        })?;
        if was_unchanged {
            return Ok(());
        }
    }
    Err(Error::Busy("caching a list"))
}
