//! Fixed windows that all hosts share.

use super::operation::{OnWindow, SharedHit};
use super::rule::{Answer, Hit, Window};
use super::{Counter, Label, Terms, record};
use crate::cluster::BackEnd;
use crate::cluster::value::Address;
use crate::db::WaitBudget;
use crate::error::{Error, Result};
use crate::features::limits::kind::FIXED;
use crate::store::{HasFields, Record, Step};
use crate::time::{Millis, Seconds};

/// A key that this host has refused so often is a flood, and the back end is asked about it only once in `FLOOD_PAUSE`.
/// Any other is let in as soon as it has been cleared.
const FLOOD_REFUSALS: u64 = 20;
const FLOOD_PAUSE: Millis = Millis(1000);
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
    let operation = OnWindow::Hit(SharedHit {
        hit,
        own_count: own.count,
        own_time_left: own.ends_at.since(counter.now()).max(Millis::ZERO),
        terms: Terms::of_window(counter, label).0,
        has_name: !label.name.is_empty(),
        frozen_at: counter.frozen_at,
    });
    let no_answer = || Error::Internal("a hit has no answer".into());
    let answer =
        apply(counter, back_end, &operation).and_then(|answer| answer.ok_or_else(no_answer));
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
    apply(counter, back_end, &OnWindow::Clear).map(drop)
}

fn apply(counter: &Counter, back_end: BackEnd, operation: &OnWindow) -> Result<Option<Answer>> {
    let address = Address::new(FIXED, counter.record_key(), ANY_PERIOD);
    back_end.apply(counter.site, WaitBudget::Page, address, operation)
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
