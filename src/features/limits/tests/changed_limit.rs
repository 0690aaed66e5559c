//! A key keeps what it has used when its limit changes, also between a log and time buckets.

use super::named::attempt_at;
use super::named_model::{START, cost_within, limit_of};
use crate::features::limits::kind::NAMED;
use crate::features::limits::shared::ledger::{Ledger, Request};
use crate::sys::clock::Clock;
use crate::testing::{TestSite, for_seeds};
use crate::time::{Millis, Seconds};

#[test]
fn a_limit_that_keeps_changing_is_never_exceeded_and_frees_an_attempt_at_most_a_sixtieth_late() {
    let (mut crossings, mut refusals) = (0, 0);
    for_seeds(20, |rng| {
        let period = Seconds(rng.choice([1, 7, 3600]).unwrap()).millis();
        let late = period + Millis(period.0 / 60);
        for is_cluster in [false, true] {
            let site = TestSite::new(&[]);
            let mut ledger = Ledger::default();
            let mut limit = limit_of(10_000, period.0 / 1000);
            let mut admitted = Vec::new();
            let mut now = START;
            for _ in 0..1500 {
                let longest_pause = if rng.u32(..100) == 0 {
                    3 * period.0
                } else {
                    period.0 / 90
                };
                now = now + Millis(rng.i64(0..=longest_pause));
                if rng.u32(..40) == 0 {
                    let was_exact = limit.is_exact();
                    limit.limit = rng.choice([900, 10_000, 10_001, 17_003]).unwrap();
                    crossings += u32::from(limit.is_exact() != was_exact);
                }
                let attempt = limit.attempt_of(rng.i64(0..300));
                let verdict = if is_cluster {
                    let answer = ledger.attempt(&limit, attempt, Request::default(), now);
                    answer.outcome.verdict
                } else {
                    attempt_at(&site, &limit, attempt, now)
                };
                if verdict.allowed {
                    assert!(cost_within(&admitted, period, now) <= attempt.max_used());
                    admitted.push((now, attempt.spent_if_allowed()));
                } else {
                    assert!(cost_within(&admitted, late, now) > attempt.max_used());
                    refusals += 1;
                }
            }
        }
    });
    assert!(
        crossings > 500 && refusals > 5000,
        "{crossings}, {refusals}"
    );
}

#[test]
fn a_key_has_one_record_and_gets_a_log_again_once_its_time_buckets_have_expired() {
    let site = TestSite::new(&[]);
    let [small, large] = [10_000, 50_000].map(|size| limit_of(size, 60));
    let record_count = || site.store.copies(NAMED).unwrap().len();
    for count in 0..90 {
        attempt_at(&site, &small, small.attempt_of(100), START + Millis(count));
    }
    let with_segments = record_count();
    assert!(with_segments > 1);

    let now = START + Millis(90);
    assert_eq!(
        attempt_at(&site, &large, large.attempt_of(0), now).remaining,
        41_000
    );
    assert_eq!(record_count(), with_segments, "a peek changes nothing");
    assert_eq!(
        attempt_at(&site, &large, large.attempt_of(500), now).remaining,
        40_500
    );
    assert_eq!(record_count(), 1);

    small.refund(&site, b"key", 100).unwrap();
    assert_eq!(
        attempt_at(&site, &small, small.attempt_of(0), now).remaining,
        600
    );

    let later = START + Millis(62_300);
    let verdict = attempt_at(&site, &small, small.attempt_of(1), later);
    assert_eq!((verdict.remaining, verdict.reset), (9999, Millis(60_000)));
}

#[test]
fn with_no_room_for_time_buckets_a_key_goes_on_in_its_log() {
    let site = TestSite::new(&[("max_size", "8M")]);
    site.set_clock(Clock::frozen_at(START.second()));
    let [small, large] = [10_000, 50_000].map(|size| limit_of(size, 3600));
    small.attempt(&site, b"key", 9000).unwrap();
    for number in 0..40_000 {
        small
            .attempt(&site, format!("{number:100}").as_bytes(), 1)
            .unwrap();
    }
    let verdict = large.attempt(&site, b"key", 1000).unwrap();
    assert!(verdict.allowed && verdict.degraded);
    assert_eq!(verdict.limit, 50_000);
    assert!(!large.attempt(&site, b"key", 1).unwrap().allowed);
}
