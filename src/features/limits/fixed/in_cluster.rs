//! Fixed windows that all hosts share.
//!
//! A window's value holds its count and its end, and then the hashes by which an operator can find it.

use super::rule::{Answer, Hit, Window};
use super::{Counter, DIGEST_BYTES, Label, ShortDigest, digest, label, record};
use crate::cluster::swap::{Address, Entry, VERSION_BYTES};
use crate::cluster::{BackEnd, Decision};
use crate::db::WaitBudget;
use crate::error::Result;
use crate::features::limits::kind::FIXED;
use crate::features::limits::shared::foreign_value;
use crate::site::Site;
use crate::store::{HasFields, Record, Step};
use crate::time::{Millis, Seconds, UnixMillis};

/// A key that this host has refused so often is a flood, and the back end is asked about it only once in `FLOOD_PAUSE`.
/// Any other is let in as soon as it has been cleared.
const FLOOD_REFUSALS: u64 = 20;
const FLOOD_PAUSE: Millis = Millis(1000);
const WINDOW_BYTES: usize = 16;
/// The period is no part of a window's identity.
const ANY_PERIOD: Seconds = Seconds::ZERO;

/// What this host's record says before the back end is asked.
enum Prepared {
    Refused(Answer),
    /// With the hits that this host has counted alone, which now go into the shared window.
    ToAsk(Window),
}

pub(super) fn hit(counter: &Counter, back_end: BackEnd, hit: Hit, label: Label) -> Result<Answer> {
    let own = match with_copy(counter, |step, copy| {
        prepare(counter, step, copy, hit, label)
    }) {
        Ok(Prepared::Refused(refusal)) => return Ok(refusal),
        Ok(Prepared::ToAsk(own)) => own,
        // The shared window can decide without the store.
        Err(_) => Window::NONE,
    };
    let answer = update(counter, back_end, |value, now| {
        decide(counter, value, own, (hit, label), now)
    });
    let kept = with_copy(counter, |step, copy| match (&answer, copy) {
        (&Ok(answer), _) => keep_copy(counter, step, copy, (hit, answer), label),
        (Err(_), Some(copy)) if own != Window::NONE => {
            step.set(copy, record::IS_SHARED, false);
            Ok(())
        }
        (Err(_), _) => Ok(()),
    });
    if let Err(error) = kept {
        counter.site.fault(&error);
    }
    answer
}

pub(super) fn clear(counter: &Counter, back_end: BackEnd) -> Result<()> {
    update(counter, back_end, |value, now| {
        let change = (parts_of(value)?.0 != Window::NONE).then(|| (Vec::new(), now));
        Ok(Decision { answer: (), change })
    })
}

fn update<T>(
    counter: &Counter,
    back_end: BackEnd,
    rule: impl Fn(&[u8], UnixMillis) -> Result<Decision<T>>,
) -> Result<T> {
    let address = Address::new(FIXED, counter.record_key(), ANY_PERIOD);
    back_end.update(counter.site, WaitBudget::Page, address, rule)
}

fn with_copy<'a, T>(
    counter: &Counter<'a>,
    work: impl Fn(&mut Step<'a>, Option<Record<'a>>) -> Result<T>,
) -> Result<T> {
    let store = &counter.site.store;
    let key = store.key(counter.record_key());
    store.step(key.shard(), |step| work(step, record::find(step, key)?))
}

fn prepare<'a>(
    counter: &Counter,
    step: &mut Step<'a>,
    copy: Option<Record<'a>>,
    hit: Hit,
    label: Label,
) -> Result<Prepared> {
    let Some(copy) = copy else {
        return Ok(Prepared::ToAsk(Window::NONE));
    };
    let window = record::window_in(&copy);
    if !copy.get(record::IS_SHARED) {
        step.set(copy, record::IS_SHARED, true);
        return Ok(Prepared::ToAsk(window));
    }
    let now = counter.now();
    let is_recent = (Millis::ZERO..FLOOD_PAUSE).contains(&now.since(copy.get(record::REFUSED_AT)));
    let answer = window.hit(hit, now);
    if !(answer.is_refused && is_recent && copy.get(record::REFUSALS) >= FLOOD_REFUSALS) {
        return Ok(Prepared::ToAsk(Window::NONE));
    }
    record::keep(counter, step, Some(copy), (hit, answer), label)?;
    mark_as_shared(counter, step)?;
    Ok(Prepared::Refused(answer))
}

fn keep_copy<'a>(
    counter: &Counter,
    step: &mut Step<'a>,
    earlier: Option<Record<'a>>,
    (hit, answer): (Hit, Answer),
    label: Label,
) -> Result<()> {
    record::keep(counter, step, earlier, (hit, answer), label)?;
    if let Some(copy) = mark_as_shared(counter, step)?
        && answer.is_refused
    {
        step.set(copy, record::REFUSED_AT, counter.now());
    }
    Ok(())
}

/// Keeping an answer may have written the record anew.
fn mark_as_shared<'a>(counter: &Counter, step: &mut Step<'a>) -> Result<Option<Record<'a>>> {
    let copy = record::find(step, step.key(counter.record_key()))?;
    if let Some(copy) = copy {
        step.set(copy, record::IS_SHARED, true);
    }
    Ok(copy)
}

fn decide(
    counter: &Counter,
    value: &[u8],
    own: Window,
    (hit, label): (Hit, Label),
    back_ends_time: UnixMillis,
) -> Result<Decision<Answer>> {
    let now = counter.frozen_at.unwrap_or(back_ends_time);
    let (before, terms_before) = parts_of(value)?;
    let own = Window {
        ends_at: now + own.ends_at.since(counter.now()),
        ..own
    };
    let answer = before.joined_with(own, now).hit(hit, now);
    let terms = if before.is_open(now) && label.name.is_empty() {
        terms_before.to_vec()
    } else {
        Terms::of_window(counter, label).0
    };
    let is_changed = answer.window != before || terms != terms_before;
    let matters = before.is_open(now) || answer.window.is_open(now);
    let Window { count, ends_at } = answer.window;
    let value = [
        &count.to_le_bytes(),
        &ends_at.0.to_le_bytes(),
        terms.as_flattened(),
    ]
    .concat();
    let change = (is_changed && matters).then(|| (value, back_ends_time + answer.time_left()));
    Ok(Decision { answer, change })
}

/// A value's window, and its terms.
fn parts_of(value: &[u8]) -> Result<(Window, &[ShortDigest])> {
    if ![0, VERSION_BYTES].contains(&(value.len() % DIGEST_BYTES)) {
        return Err(foreign_value());
    }
    let (terms, _version) = value.get(WINDOW_BYTES..).unwrap_or_default().as_chunks();
    Ok((window_in(value), terms))
}

fn window_in(value: &[u8]) -> Window {
    match value.as_chunks().0 {
        &[count, ends_at, ..] => Window {
            count: i64::from_le_bytes(count),
            ends_at: UnixMillis(i64::from_le_bytes(ends_at)),
        },
        _ => Window::NONE,
    }
}

/// Search terms, as hashes. A value has those of its window, and a search finds the values that have all of its own.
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

    /// The counts of the open windows that they find.
    pub fn counts(&self, site: &Site, back_end: BackEnd) -> Result<Vec<i64>> {
        let count = |entry: Entry| {
            let window = window_in(&entry.value);
            window.is_open(entry.now).then_some(window.count)
        };
        Ok(self
            .find(site, back_end)?
            .into_iter()
            .filter_map(count)
            .collect())
    }

    pub fn erase(&self, site: &Site, back_end: BackEnd) -> Result<()> {
        let names = Vec::from_iter(self.find(site, back_end)?.iter().map(|entry| entry.name));
        back_end.delete(site, WaitBudget::Housekeeping, &names)
    }

    fn find(&self, site: &Site, back_end: BackEnd) -> Result<Vec<Entry>> {
        let parts = Vec::from_iter(self.0.iter().map(|term| &term[..]));
        back_end.search(site, FIXED, &parts)
    }
}

/// A name must not pass for a value.
fn name_term(name: &[u8]) -> ShortDigest {
    digest(name).map(|byte| !byte)
}
