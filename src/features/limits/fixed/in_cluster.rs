//! Fixed windows that the database keeps for all hosts.
//!
//! A window's row holds its count and its end, and then the hashes by which an operator can find it.

use super::rule::{Answer, Hit, Window};
use super::{Counter, Label, ShortDigest, digest, label, record};
use crate::cluster::{self, shared_row, shared_row::SharedRow};
use crate::db::Db;
use crate::error::Result;
use crate::features::limits::kind::FIXED;
use crate::store::{HasFields, Step};
use crate::time::{Millis, Seconds, UnixMillis};

/// A key that this host has refused so often is a flood, and the database is asked about it only once in `FLOOD_PAUSE`.
/// Any other is let in as soon as it has been cleared.
const FLOOD_REFUSALS: u64 = 20;
const FLOOD_PAUSE: Millis = Millis(1000);
const WINDOW_BYTES: usize = 16;
/// The period is no part of a window's identity.
const ANY_PERIOD: Seconds = Seconds::ZERO;

/// None if the database could not decide.
pub(super) fn hit(counter: &Counter, hit: Hit, label: Label) -> Result<Option<Answer>> {
    let site = counter.site;
    let key = site.store.key(counter.record_key());
    // The database can decide without the store.
    let repeated = site.store.step(key.shard(), |step| {
        refuse_a_flood(counter, step, hit, label)
    });
    if let Ok(Some(refusal)) = repeated {
        return Ok(Some(refusal));
    }
    let Some(answer) = cluster::decide(site, &[], |db| decide(counter, db, hit, label)) else {
        return Ok(None);
    };
    let copied = site.store.step(key.shard(), |step| {
        record::keep(
            counter,
            step,
            record::find(step, key)?,
            (hit, answer),
            label,
        )?;
        if answer.is_refused
            && let Some(copy) = record::find(step, key)?
        {
            step.set(copy, record::REFUSED_AT, counter.now());
        }
        Ok(())
    });
    if let Err(error) = copied {
        site.fault(&error);
    }
    Ok(Some(answer))
}

fn refuse_a_flood(
    counter: &Counter,
    step: &mut Step,
    hit: Hit,
    label: Label,
) -> Result<Option<Answer>> {
    let Some(copy) = record::find(step, counter.site.store.key(counter.record_key()))? else {
        return Ok(None);
    };
    let now = counter.now();
    let is_recent = (Millis::ZERO..FLOOD_PAUSE).contains(&now.since(copy.get(record::REFUSED_AT)));
    let answer = record::window_in(&copy).hit(hit, now);
    if !(answer.is_refused && is_recent && copy.get(record::REFUSALS) >= FLOOD_REFUSALS) {
        return Ok(None);
    }
    record::keep(counter, step, Some(copy), (hit, answer), label)?;
    Ok(Some(answer))
}

fn decide(counter: &Counter, db: &mut Db, hit: Hit, label: Label) -> Result<Answer> {
    let row = SharedRow::lock(db, FIXED, counter.record_key(), ANY_PERIOD)?;
    let now = counter.frozen_at.unwrap_or(row.now);
    let before = window_in(&row.log);
    let answer = before.hit(hit, now);
    let terms = if before.is_open(now) && label.name.is_empty() {
        row.log[WINDOW_BYTES..].to_vec()
    } else {
        Terms::of_window(counter, label).0.concat()
    };
    let Window { count, ends_at } = answer.window;
    let log = [&count.to_le_bytes()[..], &ends_at.0.to_le_bytes(), &terms].concat();
    if log != row.log && (before.is_open(now) || answer.window.is_open(now)) {
        row.save(db, &log, 0, row.now + answer.time_left())?;
    }
    Ok(answer)
}

fn window_in(log: &[u8]) -> Window {
    match log.as_chunks().0 {
        &[count, ends_at, ..] => Window {
            count: i64::from_le_bytes(count),
            ends_at: UnixMillis(i64::from_le_bytes(ends_at)),
        },
        _ => Window::NONE,
    }
}

/// Search terms, as hashes. A row stores those of its window, and a search finds the rows that have all of its own.
pub struct Terms(Vec<ShortDigest>);

impl Terms {
    fn of_window(counter: &Counter, label: Label) -> Self {
        let [application, _] = counter.id;
        let mut terms = vec![application, name_term(label.name())];
        terms.extend(label::values(&label::as_stored(label.key)).map(digest));
        Self(terms)
    }

    pub(super) fn of_application(application: ShortDigest) -> Self {
        Self(vec![application])
    }

    /// `value` is as a label stores it.
    pub fn of_value(name: Option<&[u8]>, value: &[u8]) -> Self {
        Self(
            name.map(name_term)
                .into_iter()
                .chain([digest(value)])
                .collect(),
        )
    }

    pub fn erase(&self, db: &mut Db) -> Result<()> {
        shared_row::delete_holding(db, FIXED, &self.0)
    }
}

/// A name must not pass for a value.
fn name_term(name: &[u8]) -> ShortDigest {
    digest(name).map(|byte| !byte)
}

pub fn erase_in_database(db: &mut Db, record_key: &[u8]) -> Result<()> {
    shared_row::delete(db, record_key)
}

/// The counts of the open windows that these terms find.
pub fn find_in_database(db: &mut Db, terms: &Terms) -> Result<Vec<i64>> {
    let mut counts = Vec::new();
    for row in shared_row::read_holding(db, FIXED, &terms.0)? {
        let window = window_in(&row.log);
        counts.extend(window.is_open(row.now).then_some(window.count));
    }
    Ok(counts)
}
