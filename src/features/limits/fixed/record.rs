//! The record of a fixed window. In a cluster it is this host's copy of the shared window.

use super::rule::{Answer, Hit, Window};
use super::{Counter, Label};
use crate::error::Result;
use crate::features::limits::kind::FIXED;
use crate::features::limits::tag::Tag;
use crate::features::limits::{offender, statistics};
use crate::store::{Field, Fields, HasFields, Key, Lifetime, Record, Step, Tail};
use crate::time::{Seconds, UnixMillis};

const COUNT: Field<i64> = Field::at(0);
/// When the window ends, by this host's clock.
const ENDS_AT: Field<UnixMillis> = Field::at(1);
/// The limit of the last hit that gave one, or 0.
pub const LAST_LIMIT: Field<i64> = Field::at(2);
/// How often the key has been refused. The record outlasts the window for this, as an offender's does.
pub const REFUSALS: Field<u64> = Field::at(3);
/// When the shared window last refused the key.
pub(super) const REFUSED_AT: Field<UnixMillis> = Field::at(4);
const HAS_NAME: Field<bool> = Field::at(5);
/// The shared window has these hits. Otherwise this host has counted them alone.
pub(super) const IS_SHARED: Field<bool> = Field::at(6);
const WORDS: usize = 7;
pub const LABEL: Tail = Tail::at(WORDS);

pub(super) fn find<'a>(step: &Step<'a>, key: Key) -> Result<Option<Record<'a>>> {
    step.find(FIXED, key, Tag::Fixed.number())
}

pub fn is_shared(record: &impl HasFields) -> bool {
    record.get(IS_SHARED)
}

pub fn window_in(record: &impl HasFields) -> Window {
    Window {
        count: record.get(COUNT),
        ends_at: record.get(ENDS_AT),
    }
}

/// Keeps what came of a hit, whoever decided it.
pub(super) fn keep<'a>(
    counter: &Counter,
    step: &mut Step<'a>,
    existing: Option<Record<'a>>,
    (hit, answer): (Hit, Answer),
    label: Label,
) -> Result<()> {
    let now = counter.now();
    let window = Window {
        count: answer.window.count,
        ends_at: now + answer.time_left(),
    };
    let was_open = existing.is_some_and(|record| window_in(&record).is_open(now));
    let learns_its_name =
        !label.name.is_empty() && existing.is_some_and(|record| !record.get(HAS_NAME));
    let record = if window.is_open(now) && (!was_open || learns_its_name) {
        Some(write_label(counter, step, existing, hit, label)?)
    } else {
        existing
    };
    if let Some(record) = record {
        update(counter, step, record, window, hit);
        if answer.is_refused {
            count_refusal(counter, step, record);
        }
    }
    let is_a_verdict = answer.is_refused || (hit.by > 0 && !answer.is_unsure);
    if is_a_verdict
        && !label.name.is_empty()
        && let Some(record) = statistics::find_or_insert(label.name(), step, counter.site.now())?
    {
        statistics::count_verdict(step, record, !answer.is_refused, false);
    }
    Ok(())
}

fn write_label<'a>(
    counter: &Counter,
    step: &mut Step<'a>,
    existing: Option<Record<'a>>,
    hit: Hit,
    label: Label,
) -> Result<Record<'a>> {
    let now = counter.site.now();
    let mut fields = Fields::<WORDS>::ZEROES.with(HAS_NAME, !label.name.is_empty());
    let mut lifetime = Lifetime::Expires(now);
    if let Some(earlier) = existing.filter(|record| !record.lifetime().has_expired(now)) {
        fields = fields
            .with(REFUSALS, earlier.get(REFUSALS))
            .with(LAST_LIMIT, earlier.get(LAST_LIMIT));
        lifetime = earlier.lifetime();
    }
    let value = fields.with_tail(LABEL, label.stored(hit.period).bytes());
    let key = counter.site.store.key(counter.record_key());
    step.replace(FIXED, key, Tag::Fixed.number(), lifetime, &value)
}

fn update(counter: &Counter, step: &mut Step, record: Record, window: Window, hit: Hit) {
    // A test's clock may stand still.
    let margin = counter.frozen_at.map_or(Seconds(1), |_| Seconds::HOUR);
    let time_left = window.ends_at.since(counter.now()).seconds_rounded_up();
    step.extend(record, counter.site.now() + time_left + margin);
    step.set(record, COUNT, window.count);
    step.set(record, ENDS_AT, window.ends_at);
    if let Some(limit) = hit.limit {
        step.set(record, LAST_LIMIT, limit);
    }
}

fn count_refusal(counter: &Counter, step: &mut Step, record: Record) {
    step.set(record, REFUSALS, record.get(REFUSALS).saturating_add(1));
    step.extend(record, counter.site.now() + offender::KEPT_FOR);
}
