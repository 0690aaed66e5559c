//! The drop-in names. They are untyped and never throw: what would have been a failed query is answered as one.

use super::call::{Call, Outcome, bytes_of, int_of, mask};
use super::signature::{Function, function};
use super::state::{self, quietly};
use crate::error::{Error, Result};
use crate::features::events::{self, Name};
use crate::features::{counters, notify};
use crate::operate;
use crate::site::Site;

const RECORD_HIT: Function = function!(
    "lazyRecordHit()",
    |_| Ok(quietly(|site| counters::hit(site, b"", 1), |_| ())?),
    #[inline(always)]
    |_, site| counters::hit_quickly(site, b"", 1)
);
const SAVE_HITS: Function = function!("saveHitsToDb()", |_| Ok(quietly(
    |site| operate::flush(site, &operate::FEATURES).map(|_| true),
    |_| false
)?));

pub const FUNCTIONS: &[Function] = &[
    function!("InitCEvent($uid, $cevent, $limit, $period)", init),
    function!("ResetCEvent($uid, $cevent)", |call| on_event(
        call,
        (),
        events::reset
    )),
    function!("ShiftCEvent($uid, $cevent)", |call| Ok((!on_event(
        call,
        false,
        events::shift
    )?)
    .then_some(0i64))),
    function!("CEventLimitReached($uid, $cevent)", |call| Ok(on_event(
        call,
        Some(false),
        events::is_reached
    )?
    .map(i64::from))),
    RECORD_HIT,
    SAVE_HITS,
];
pub const ADMIN_MESSAGE: Function = function!("AdminMessageNotify()", |_| Ok(quietly(
    |site| notify::admin_message(site).map(drop),
    |_| ()
)?));
pub const COUNTER_METHODS: &[Function] = &[RECORD_HIT, SAVE_HITS];
pub const SERVER_METHODS: &[Function] = &[function!("isNotBusy()", |_| Ok(!operate::is_busy(
    state::with_worker(|worker| worker.settings.busy_load)
)))];

/// Whatever would have read as an integer in SQL: `1`, `"1"`, `" 1"`, `1.0` or `true`.
#[inline(always)]
fn integer(call: &Call, position: u32) -> Option<i64> {
    let value = call.untyped(position, mask::INT)?;
    int_of(value).or_else(|| str::from_utf8(bytes_of(value)?).ok()?.trim().parse().ok())
}

/// MySQL rounded what it put into an integer column.
#[inline(always)]
fn rounded(call: &Call, position: u32) -> Option<i64> {
    let float = || {
        str::from_utf8(bytes_of(call.untyped(position, 0)?)?)
            .ok()?
            .trim()
            .parse::<f64>()
            .ok()
    };
    integer(call, position).or_else(|| {
        float()
            .filter(|number| number.is_finite())
            .map(|number| number.round() as i64)
    })
}

#[cold]
fn bad_arguments() -> Error {
    Error::Loss(
        "a counted event was ignored, since its uid is no integer, its limit or period no number, or its name missing"
            .into(),
    )
}

#[inline(always)]
fn on_event<T>(call: &Call, failed: T, work: impl FnOnce(&Site, &Name) -> Result<T>) -> Outcome<T> {
    let name = integer(call, 0).zip(call.untyped(1, 0).and_then(bytes_of));
    let work = |site: &Site| {
        let (uid, spelling) = name.ok_or_else(bad_arguments)?;
        work(site, &Name::new(uid, spelling)?)
    };
    Ok(quietly(work, |_| failed)?)
}

#[inline(always)]
fn init(call: &Call) -> Outcome<()> {
    let numbers = rounded(call, 2).zip(rounded(call, 3));
    on_event(call, (), |site, name| {
        numbers
            .ok_or_else(bad_arguments)
            .and_then(|(limit, period)| events::init(site, name, limit, period))
    })
}
