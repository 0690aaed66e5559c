//! The cache for reads of single keys: a counter's hits or visitors, a member, or the site total.

use super::address::{Address, decode, encode};
use super::header::Header;
use super::refresh::{self, Action, Writers};
use super::snapshot::{Read, Snapshot};
use crate::crash_point;
use crate::db::{Db, Table, WaitBudget};
use crate::error::{Error, Failure, Result};
use crate::settings::{Database, Settings};
use crate::site::Site;
use crate::site::kind::CACHE;
use crate::store::{Kind, RecordCopy, SHARDS, Step};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

/// With ten years of rows each, this many keys are added up well within a page's time.
pub const KEYS_A_QUERY: usize = 200;
/// A query holds up the writers of an application's SQLite file. With ten years of rows each, this many take 50 ms.
const KEYS_A_QUERY_IN_A_SHARED_FILE: usize = 12;
/// Copying a key's deltas and its entry takes microseconds, so a flush seldom comes between even once.
const MAX_TRIES: u32 = 16;

/// What is asked of a key, such as its hits over some days. It is cached with its answer.
pub trait KeyQuery: Serialize + DeserializeOwned + PartialEq {
    /// The default is the answer for a key with no rows.
    type Answer: Serialize + DeserializeOwned + Default;

    /// The kind of delta that changes the answer.
    const DELTAS: Kind;
    /// Tells it from the other queries about that kind. A change to its encoding, or its answer's, needs a new topic.
    const TOPIC: u8;
    const WRITERS: Writers = Writers::OnlyTally;
    /// All deltas of the kind count for one key, the empty one, whatever their own keys are.
    const IS_SITE_WIDE: bool = false;

    /// Those that are created if the query misses one.
    fn tables(settings: &Settings) -> Vec<Table>;

    /// One answer for each key, from the database. `deltas` are those keys' deltas in the store.
    fn load(
        &self,
        site: &Site,
        db: &mut Db,
        keys: &[&[u8]],
        deltas: &[RecordCopy],
    ) -> Result<Vec<Self::Answer>>;

    /// Changes an answer as flushing these deltas of its key would.
    fn apply(&self, site: &Site, answer: &mut Self::Answer, deltas: &[RecordCopy]);

    /// False if the answer lacks something that `apply` needs for these deltas. It is then loaded again.
    fn can_apply(&self, _answer: &Self::Answer, _deltas: &[RecordCopy]) -> bool {
        true
    }

    /// A hash of the query. Two that have the same one evict each other.
    fn tag(&self, site: &Site) -> u32 {
        site.store.fingerprint(&encode(self)) as u32
    }
}

#[inline(always)]
pub fn address<'a, Q: KeyQuery>(site: &'a Site, query: &Q, key: &[u8]) -> Address<'a> {
    let key = site.store.key(key);
    Address::of_key(site, Q::DELTAS, Q::TOPIC, key, query.tag(site))
}

/// A key's answer, flushed and unflushed together. If the database cannot answer, a page gets what is known and is
/// degraded. A caller with a larger wait budget does not use the cache, and gets the error.
pub fn get<Q: KeyQuery>(
    site: &Site,
    budget: WaitBudget,
    query: &Q,
    key: &[u8],
) -> Result<Q::Answer> {
    let mut answers = get_many(site, budget, query, &BTreeSet::from([key]))?;
    Ok(answers.remove(key).unwrap_or_default())
}

/// Like [`get`], with one query for many keys.
pub fn get_many<'k, Q: KeyQuery>(
    site: &Site,
    budget: WaitBudget,
    query: &Q,
    keys: &BTreeSet<&'k [u8]>,
) -> Result<BTreeMap<&'k [u8], Q::Answer>> {
    let mut answers = BTreeMap::new();
    let mut missing = Vec::new();
    for &key in keys {
        if budget == WaitBudget::Page
            && let Some(answer) = unless_missing(site, query, key)?
        {
            answers.insert(key, answer);
        } else {
            missing.push(key);
        }
    }
    // What one query has loaded stays cached if the next one fails, so a long list gets further with each page.
    for keys in missing.chunks(keys_a_query(site)) {
        let loaded = match load(site, budget, query, keys) {
            Err(error) if budget == WaitBudget::Page => last_known(site, query, keys, &error)?,
            outcome => outcome?,
        };
        answers.extend(keys.iter().copied().zip(loaded));
    }
    Ok(answers)
}

fn keys_a_query(site: &Site) -> usize {
    match site.settings.database {
        Ok(Database::Sqlite(_)) => KEYS_A_QUERY_IN_A_SHARED_FILE,
        _ => KEYS_A_QUERY,
    }
}

fn unless_missing<Q: KeyQuery>(site: &Site, query: &Q, key: &[u8]) -> Result<Option<Q::Answer>> {
    let address = address(site, query, key);
    let (header, answer) = cached(&address, query, key)?;
    match refresh::decide(&address, header, Q::WRITERS)? {
        Action::Show => {}
        Action::ShowAndRefresh => site.postpone(refresh::<Q>, encode(query), key),
        Action::Load => return Ok(None),
    }
    Ok(Some(answer))
}

fn last_known<Q: KeyQuery>(
    site: &Site,
    query: &Q,
    keys: &[&[u8]],
    error: &Error,
) -> Result<Vec<Q::Answer>> {
    site.degrade(error);
    let mut answers = Vec::new();
    for key in keys {
        if error.failure() == Some(Failure::Slow) {
            site.postpone(refresh::<Q>, encode(query), key);
        }
        let (_, answer) = cached(&address(site, query, key), query, key)?;
        answers.push(answer);
    }
    Ok(answers)
}

/// The entry's header, and its answer with the deltas that it lacks.
fn cached<Q: KeyQuery>(address: &Address, query: &Q, key: &[u8]) -> Result<(Header, Q::Answer)> {
    let site = address.site;
    for _ in 0..MAX_TRIES {
        let sequence = site.store.flush_sequence(Q::DELTAS);
        let mut deltas = deltas_of::<Q>(site, &[key])?;
        let entry = address.load::<(Q, Q::Answer)>()?;
        if site.store.flush_sequence(Q::DELTAS) != sequence {
            continue;
        }
        let (mut header, mut answer) = match entry {
            Some((header, (cached_query, answer))) if cached_query == *query => (header, answer),
            _ => Default::default(),
        };
        deltas.retain(|delta| !header.includes(delta.batch()));
        if !query.can_apply(&answer, &deltas) {
            header.loaded_at = Default::default();
            header.confirmed_at = Default::default();
        }
        query.apply(site, &mut answer, &deltas);
        return Ok((header, answer));
    }
    Err(Error::Busy("flushing"))
}

/// The live ones come last, since they are the latest.
fn deltas_of<Q: KeyQuery>(site: &Site, keys: &[&[u8]]) -> Result<Vec<RecordCopy>> {
    let mut deltas = if Q::IS_SITE_WIDE {
        site.store.copies(Q::DELTAS)?
    } else {
        site.store.copies_of_all(Q::DELTAS, keys)?
    };
    deltas.sort_by_key(|delta| delta.batch().is_none());
    Ok(deltas)
}

fn key_of<Q: KeyQuery>(delta: &RecordCopy) -> &[u8] {
    if Q::IS_SITE_WIDE { b"" } else { &delta.key }
}

/// Asks the database and caches its answers. Returns them with the deltas that they lack.
fn load<Q: KeyQuery>(
    site: &Site,
    budget: WaitBudget,
    query: &Q,
    keys: &[&[u8]],
) -> Result<Vec<Q::Answer>> {
    let read = Read {
        site,
        kind: Q::DELTAS,
        tables: Q::tables,
        deltas: &|| deltas_of::<Q>(site, keys),
        query: &|db, deltas| query.load(site, db, keys, deltas),
    };
    let had_time = site.has_time_to_wait();
    let started = Instant::now();
    let outcome = read.until_accepted(budget, |snapshot| save(site, query, keys, snapshot));
    // If this request had used up its time before, the failure is not noted, since another request may well succeed.
    if had_time && let Err(error) = &outcome {
        let blank = (query, Q::Answer::default());
        for key in keys {
            refresh::note_failure(&address(site, query, key), error, started.elapsed(), &blank)?;
        }
    }
    outcome
}

/// None if a flush has overtaken the snapshot.
fn save<Q: KeyQuery>(
    site: &Site,
    query: &Q,
    keys: &[&[u8]],
    mut snapshot: Snapshot<Vec<Q::Answer>>,
) -> Result<Option<Vec<Q::Answer>>> {
    crash_point!("read-answered");
    for (key, answer) in keys.iter().zip(&mut snapshot.in_database) {
        let address = address(site, query, key);
        let header = Header {
            landed: snapshot.landed.first().copied().unwrap_or(0),
            ..Header::loaded(site, address.generation, snapshot.cost / keys.len() as u32)
        };
        let body = encode(&(query, &*answer));
        // The flusher advances the sequence before it writes through. So either it finds this entry, or this check fails.
        let is_current = address.step(|step| {
            let is_current = site.store.flush_sequence(Q::DELTAS) == snapshot.sequence;
            // A header notes one batch. There are more only while a shard cannot be acknowledged.
            if is_current && snapshot.landed.len() <= 1 {
                address.write(step, header, &body)?;
            }
            Ok(is_current)
        })?;
        if !is_current {
            return Ok(None);
        }
        let is_of_the_key = |delta: &mut RecordCopy| key_of::<Q>(delta) == *key;
        let deltas = Vec::from_iter(snapshot.unflushed.extract_if(.., is_of_the_key));
        query.apply(site, answer, &deltas);
    }
    Ok(Some(snapshot.in_database))
}

/// Refreshes the stale entries that this request claimed, after its response has been sent.
fn refresh<Q: KeyQuery>(
    site: &Site,
    budget: WaitBudget,
    query: &[u8],
    keys: &[Vec<u8>],
) -> Result<()> {
    let Some(query) = decode::<Q>(query) else {
        return Ok(());
    };
    let mut needed = Vec::new();
    for key in BTreeSet::from_iter(keys) {
        if refresh::is_needed(&address(site, &query, key), budget, Q::WRITERS)? {
            needed.push(&key[..]);
        }
    }
    for keys in needed.chunks(keys_a_query(site)) {
        load(site, budget, &query, keys)?;
    }
    Ok(())
}

/// Adds a batch that has landed to the entries of its keys. The flusher calls it before it removes the deltas.
pub fn write_through<Q: KeyQuery>(site: &Site, batch_id: u64, batch: &[RecordCopy]) -> Result<()> {
    let mut by_shard = vec![Vec::new(); SHARDS];
    for deltas in batch.chunk_by(|one, next| key_of::<Q>(one) == key_of::<Q>(next)) {
        let key = site.store.key(key_of::<Q>(&deltas[0]));
        by_shard[key.shard()].push((key, deltas));
    }
    for (shard, keys) in by_shard.iter().enumerate() {
        if keys.is_empty() {
            continue;
        }
        site.store.step(shard, |step| {
            for &(key, deltas) in keys {
                let address = Address::of_key(site, Q::DELTAS, Q::TOPIC, key, 0);
                for tag in tags_of_the_key(step, &address)? {
                    add_batch::<Q>(step, &address.with_tag(tag), batch_id, deltas)?;
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn tags_of_the_key(step: &Step, address: &Address) -> Result<Vec<u32>> {
    let mut tags = Vec::new();
    step.each_with_key(step.key(&address.key), |record| {
        tags.extend(record.is(CACHE).then(|| record.tag()));
    })?;
    Ok(tags)
}

fn add_batch<Q: KeyQuery>(
    step: &mut Step,
    address: &Address,
    batch_id: u64,
    deltas: &[RecordCopy],
) -> Result<()> {
    let Some((mut header, body)) = address.read(step)? else {
        return Ok(());
    };
    let Some((query, mut answer)) = decode::<(Q, Q::Answer)>(&body) else {
        return Ok(());
    };
    if header.landed == batch_id {
        return Ok(());
    }
    if !query.can_apply(&answer, deltas) {
        header = Header::default();
    }
    if Q::WRITERS == Writers::TheApplicationToo {
        header.make_stale();
    }
    header.landed = batch_id;
    query.apply(address.site, &mut answer, deltas);
    address.write(step, header, &encode(&(query, answer)))
}
