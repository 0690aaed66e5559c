use super::named_model::*;
use crate::features::limits::Verdict;
use crate::features::limits::statistics::{self, Statistics};
use crate::features::limits::window::Attempt;
use crate::features::limits::{Limit, Mode, on_host};
use crate::site::Site;
use crate::sys::clock::Clock;
use crate::testing::{TestSite, for_seeds};
use crate::time::{Millis, Seconds, UnixMillis};

pub fn attempt_at(site: &Site, limit: &Limit, attempt: Attempt, now: UnixMillis) -> Verdict {
    site.set_clock(Clock::frozen_at(now.second()));
    limit.with_key(site, b"key", |subject| {
        on_host::attempt(subject, attempt, Mode::Verdict, || now).unwrap()
    })
}

#[test]
fn a_small_limit_answers_as_the_model_does_through_bans_peeks_and_refunds() {
    for_seeds(60, |rng| {
        let site = TestSite::new(&[]);
        let limit = random_exact_limit(rng);
        let mut model = Model::default();
        let mut now = START;
        for step in 0..1500 {
            now = now + random_pause(rng, &limit);
            match random_action(rng, &limit) {
                Action::Try(attempt) => {
                    let verdict = attempt_at(&site, &limit, attempt, now);
                    assert_eq!(
                        verdict,
                        model.attempt(&limit, attempt, now),
                        "step {step}: {attempt:?}"
                    );
                }
                Action::Refund(cost) => {
                    limit.refund(&site, b"key", cost).unwrap();
                    model.refund(cost);
                }
            }
            if rng.u32(..50) == 0 {
                site.store.tidy();
            }
        }
    });
}

#[test]
fn the_fast_path_answers_and_counts_as_the_full_path_does() {
    let mut fast_paths = 0;
    for_seeds(30, |rng| {
        let [quick, full] = [(); 2].map(|()| TestSite::new(&[]));
        let mut limit = random_exact_limit(rng);
        limit.is_shadow = rng.u32(..4) == 0;
        let mut now = START.second();
        for _ in 0..500 {
            now = now + Seconds((rng.u32(..10) == 0).into());
            quick.set_clock(Clock::frozen_at(now));
            full.set_clock(Clock::frozen_at(now));
            let cost = rng.i64(0..4);
            let answer = limit.attempt_fast(&quick, b"key", cost);
            fast_paths += u32::from(answer.is_some());
            let answer = answer.unwrap_or_else(|| limit.attempt(&quick, b"key", cost).unwrap());
            assert_eq!(Ok(answer), limit.attempt(&full, b"key", cost));
        }
        assert_eq!(statistics::by_name(&quick), statistics::by_name(&full));
    });
    assert!(fast_paths > 3000, "{fast_paths}");
}

#[test]
fn a_large_limit_is_never_exceeded_and_frees_an_attempt_at_most_a_sixtieth_late() {
    let mut refusals = 0;
    for_seeds(30, |rng| {
        let site = TestSite::new(&[]);
        let limit = limit_of(
            rng.choice([10_001, 1 << 55]).unwrap(),
            rng.choice([1, 7, 3600]).unwrap(),
        );
        let period = limit.period.millis();
        let mut admitted = Vec::new();
        let mut now = START;
        for _ in 0..2000 {
            now = now
                + random_pause(
                    rng,
                    &Limit {
                        limit: 100,
                        ..limit
                    },
                );
            let cost = rng.i64(1..limit.limit / 40);
            if rng.u32(..15) == 0 {
                limit.refund(&site, b"key", cost).unwrap();
                take_back(&mut admitted, cost);
                continue;
            }
            let verdict = attempt_at(
                &site,
                &limit,
                Attempt::new(limit.limit, limit.period, cost),
                now,
            );
            if verdict.allowed {
                admitted.push((now, cost));
                assert!(cost_within(&admitted, period, now) <= limit.limit);
                continue;
            }
            refusals += 1;
            assert!(
                cost_within(&admitted, period + Millis(period.0 / 60), now) + cost > limit.limit
            );
            let peek = Attempt {
                is_peek: true,
                ..Attempt::new(limit.limit, limit.period, cost)
            };
            if rng.u32(..20) == 0 {
                assert!(!attempt_at(&site, &limit, peek, now + verdict.wait - Millis(1)).allowed);
                now = now + verdict.wait;
                assert!(attempt_at(&site, &limit, peek, now).allowed);
            }
        }
    });
    assert!(refusals > 3000, "{refusals}");
}

#[test]
fn a_clock_that_steps_back_lengthens_neither_a_ban_nor_a_large_limit() {
    let banning = Limit {
        bans: &[60],
        ..limit_of(1, 10)
    };
    for limit in [banning, limit_of(20_000, 59)] {
        let site = TestSite::new(&[]);
        let all_of_it = Attempt::new(limit.limit, limit.period, limit.limit);
        let passes_at = |now| attempt_at(&site, &limit, all_of_it, now).allowed;
        assert!(passes_at(START) && !passes_at(START));
        let a_year_earlier = START - Seconds::days(365).millis();
        assert!(!passes_at(a_year_earlier));
        let after_the_ban = a_year_earlier + Seconds(60).millis();
        assert!(passes_at(after_the_ban));
    }
}

#[test]
fn a_flood_of_one_name_stops_neither_its_newcomers_nor_its_bans_nor_another_name() {
    let site = TestSite::new(&[("max_size", "8M")]);
    let flooded = Limit {
        bans: &[900],
        ..limit_of(2, 3600)
    };
    for number in 0..40_000 {
        flooded
            .attempt(&site, format!("{number:100}").as_bytes(), 1)
            .unwrap();
    }
    let verdicts = [(); 5].map(|()| flooded.attempt(&site, b"new", 1).unwrap());
    assert!(verdicts[0].allowed && verdicts[0].degraded);
    assert!(
        !verdicts[2].allowed && verdicts[2].wait > flooded.period.millis(),
        "it may be innocent"
    );
    assert!(verdicts[4].wait > flooded.period.millis());
    assert_eq!(statistics::by_name(&site).unwrap()[&b"login"[..]].bans, 1);

    let other = Limit {
        name: Some(b"api"),
        ..flooded
    };
    for number in 0..500 {
        let verdict = other
            .attempt(&site, format!("{number}").as_bytes(), 1)
            .unwrap();
        assert!(verdict.allowed && !verdict.degraded);
    }
    let expected = Statistics {
        allowed: 500,
        ..Statistics::default()
    };
    assert_eq!(statistics::by_name(&site).unwrap()[&b"api"[..]], expected);
}
