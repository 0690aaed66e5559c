//! Events against a plain model: the list of every time at which one has happened since its last reset.

use super::event::Changes;
use super::times::{self, NEVER, NO_TIMES, PLACES, Times};
use super::*;
use crate::db::WaitBudget;
use crate::flush::Flusher;
use crate::site::Site;
use crate::sys::clock::Clock;
use crate::testing::{TestSite, for_seeds};
use crate::time::{Seconds, UnixTime};
use crate::trusted_time::TOLERANCE;
use fastrand::Rng;

const NOW: UnixTime = UnixTime(1_800_000_000);

fn latest_five(history: &[UnixTime]) -> Times {
    let mut newest_first = history.to_vec();
    newest_first.sort();
    newest_first.reverse();
    newest_first.resize(PLACES, NEVER);
    newest_first.try_into().unwrap()
}

fn model_is_reached(history: &[UnixTime], limit: i64, period: Seconds, now: UnixTime) -> bool {
    let recent = history.iter().filter(|&&time| time >= now - period);
    recent.count() as i64 >= limit
}

/// Times of the last 20 seconds, in any order. Many are equal.
fn random_history(rng: &mut Rng) -> Vec<UnixTime> {
    let count = rng.usize(0..9);
    (0..count).map(|_| NOW - Seconds(rng.i64(0..20))).collect()
}

fn event_with(history: &[UnixTime]) -> Event {
    Event {
        times: latest_five(history),
        ..Event::new(b"event", 3, Seconds::MINUTE)
    }
}

#[test]
fn shifts_in_any_order_leave_the_latest_five() {
    for_seeds(500, |rng| {
        let history = random_history(rng);
        let mut times = NO_TIMES;
        for &time in &history {
            times = times::shifted(times, time);
        }
        assert_eq!(times, latest_five(&history));
    });
}

#[test]
fn a_limit_is_reached_when_that_many_times_are_at_most_a_period_old() {
    for_seeds(2000, |rng| {
        let history = random_history(rng);
        let limit = rng.i64(1..=5);
        let period = Seconds(rng.i64(0..25));
        let reached = times::is_reached(limit, period, latest_five(&history), NOW);
        let expected = model_is_reached(&history, limit, period, NOW);
        assert_eq!(reached.if_known(), Some(expected));
    });
}

#[test]
fn an_unused_place_is_no_time_however_long_the_period() {
    let reached = times::is_reached(1, Seconds(i64::MAX), NO_TIMES, NOW);
    assert_eq!(reached, Reached::No);
}

#[test]
fn five_times_cannot_tell_other_limits() {
    for limit in [i64::MIN, -1, 0, 6, i64::MAX] {
        let reached = times::is_reached(limit, Seconds::MINUTE, [NOW; PLACES], NOW);
        assert_eq!(reached, Reached::CannotTell);
    }
}

#[test]
fn a_time_that_only_a_wrong_clock_can_have_written_is_left_out() {
    let barely_plausible = NOW + TOLERANCE;
    let implausible = barely_plausible + Seconds(1);
    let mut event = event_with(&[implausible, barely_plausible, NOW]);
    assert_eq!(event.is_reached(NOW), Reached::No);

    let changes = Changes {
        event: event.clone(),
        reset_at: None,
    };
    let twice = event_with(&[barely_plausible, barely_plausible, NOW, NOW]);
    assert_eq!(Event::merged(Some(event.clone()), &changes, NOW), twice);

    event.shift(NOW);
    assert_eq!(event, event_with(&[barely_plausible, NOW, NOW]));
}

#[test]
fn a_merge_keeps_the_row_but_for_what_came_before_a_reset_and_adds_the_shifts() {
    for_seeds(1000, |rng| {
        let in_row = random_history(rng);
        let shifts = random_history(rng);
        let mut changes = Changes {
            event: Event {
                times: latest_five(&shifts),
                ..Event::new(b"EVENT", 1, Seconds::HOUR)
            },
            reset_at: None,
        };
        let mut history = in_row.clone();
        if rng.bool() {
            let reset_at = NOW - Seconds(rng.i64(0..20));
            changes.reset_at = Some(reset_at);
            history.retain(|&time| time > reset_at);
        }
        history.extend(&shifts);

        let merged = Event::merged(Some(event_with(&in_row)), &changes, NOW);
        assert_eq!(merged, event_with(&history));
        assert_eq!(Event::merged(None, &changes, NOW), changes.event);
    });
}

fn flush(site: &Site) {
    let flusher = Flusher::new(site, WaitBudget::Full).unwrap();
    flusher.flush_only(&DELTAS).unwrap();
}

#[test]
fn calls_answer_as_the_model_does_across_flushes_and_refreshes() {
    for_seeds(4, |rng| {
        let site = TestSite::new(&[]);
        let name = Name::new(7, b"Login").unwrap();
        let limit = rng.i64(1..=5);
        let period = Seconds(rng.i64(10..100));
        let mut now = NOW;
        site.set_clock(Clock::frozen_at(now));
        assert_eq!(shift(&site, &name), Ok(false));
        init(&site, &name, limit, period.0).unwrap();

        let mut history = Vec::new();
        for _ in 0..200 {
            now = now + Seconds(rng.i64(0..15));
            site.set_clock(Clock::frozen_at(now));
            match rng.u32(0..20) {
                0 => flush(&site),
                1 => refresh::outdate_replicas(&site).unwrap(),
                2 => init(&site, &name, limit + 1, 1).unwrap(),
                3 => {
                    reset(&site, &name).unwrap();
                    history.clear();
                }
                4..12 => {
                    assert_eq!(shift(&site, &name), Ok(true));
                    history.push(now);
                }
                _ => {}
            }
            let expected = model_is_reached(&history, limit, period, now);
            assert_eq!(is_reached(&site, &name), Ok(Some(expected)));
        }

        flush(&site);
        let row = site.database(WaitBudget::Full, |db| sql::find(db, &name));
        let expected = Event {
            times: latest_five(&history),
            ..Event::new(b"Login", limit, period)
        };
        assert_eq!(row, Ok(Some(expected)));
    });
}
