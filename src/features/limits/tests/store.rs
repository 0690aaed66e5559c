use super::model::{Model, START, Traffic, assert_never_exceeded, total_cost};
use crate::cluster::Admission;
use crate::error::{Error, Result};
use crate::features::limits::operations::selection::Selection;
use crate::features::limits::operations::{carry, inspect};
use crate::features::limits::{Limit, Log, Mode, Rule, Verdict, fast_path};
use crate::features::limits::{kind, on_host, reset};
use crate::site::Site;
use crate::store::Step;
use crate::sys::clock::Clock;
use crate::testing::{TestSite, for_seeds};
use crate::time::{Millis, Seconds, UnixMillis};
use fastrand::Rng;

/// One key's log in a real store.
struct Limiter<'a> {
    site: &'a Site,
    key: &'a [u8],
}

impl<'a> Limiter<'a> {
    fn new(site: &'a Site, key: &'a [u8]) -> Self {
        Self { site, key }
    }

    fn log(&self, rule: Rule) -> Log<'a> {
        Log {
            kind: kind::LIMIT,
            key: self.site.store.key(self.key),
            attempt: rule.attempt(),
        }
    }

    fn by_full_path(&self, rule: Rule, mode: Mode, now: UnixMillis) -> Result<Verdict> {
        set_clock(self.site, now);
        Limit::unnamed(rule.attempt(), None).with_key(self.site, self.key, |subject| {
            on_host::attempt(subject, rule.attempt(), mode, || now)
        })
    }

    fn by_fast_path(&self, rule: Rule, mode: Mode, now: UnixMillis) -> Option<Verdict> {
        Limit::unnamed(rule.attempt(), None).with_key(self.site, self.key, |subject| {
            fast_path::by_the_log(subject, rule.attempt(), mode, || now, |verdict| verdict)
        })
    }

    /// As the binding does it.
    fn attempt(&self, rule: Rule, now: UnixMillis) -> Result<Verdict> {
        match self.by_fast_path(rule, Mode::Verdict, now) {
            Some(verdict) => Ok(verdict),
            None => self.by_full_path(rule, Mode::Verdict, now),
        }
    }

    /// What an operator would be shown, at the time of the store's clock.
    fn admissions(&self) -> Vec<Admission> {
        let mut admissions = Vec::new();
        inspect::each(
            self.site,
            &Selection::new(Some(self.key), None, Vec::new()),
            |usage| {
                admissions.extend(usage.admissions);
                Ok(())
            },
        )
        .unwrap();
        admissions
    }
}

/// The store's own clock, by which it sweeps, has only whole seconds.
fn set_clock(site: &Site, now: UnixMillis) {
    site.set_clock(Clock::frozen_at(now.second()));
}

fn sweep(site: &Site, now: UnixMillis) {
    set_clock(site, now);
    site.store.tidy();
}

fn record_count(site: &Site) -> usize {
    site.store.copies(kind::LIMIT).unwrap().len()
}

fn per_minute(limit: u32) -> Rule {
    Rule {
        limit,
        period: Seconds::MINUTE,
        cost: 1,
    }
}

fn assert_agrees(verdict: Verdict, expected: Verdict, mode: Mode) {
    if mode == Mode::Allow && !expected.allowed {
        assert!(Millis::ZERO < verdict.wait && verdict.wait <= expected.wait);
        let Verdict { wait, reset, .. } = expected;
        assert_eq!(
            Verdict {
                wait,
                reset,
                ..verdict
            },
            expected
        );
    } else {
        assert_eq!(verdict, expected);
    }
}

/// Under a second, or up to a few periods.
fn random_step_back(rng: &mut Rng, period: Seconds) -> Millis {
    if rng.bool() {
        Millis(rng.choice([1, 500, 999, 1000, 1001]).unwrap())
    } else {
        Millis(rng.i64(1..3 * period.millis().0))
    }
}

/// The time at which the model takes an attempt to be made. If the clock is behind the newest admission, all
/// admissions move back by the whole seconds of the difference, and time stands still for the rest.
fn follow_the_clock(model: &mut Model, clock: UnixMillis) -> UnixMillis {
    let Some(newest) = model.newest_time() else {
        return clock;
    };
    let behind_by = newest.since(clock).max(Millis::ZERO);
    let whole_seconds = Seconds(behind_by.0 / 1000).millis();
    for admission in &mut model.admissions {
        admission.time = admission.time - whole_seconds;
    }
    clock.max(newest - whole_seconds)
}

/// How often a run met each thing that it is there to try.
#[derive(Debug, Default)]
struct Met {
    attempts: u32,
    allowed_by_fast_path: u32,
    refused_by_fast_path: u32,
    waits_of_one_millisecond: u32,
    steps_back: u32,
    sweeps_that_freed: u32,
    max_records: usize,
}

fn compare_with_the_model(rng: &mut Rng, met: &mut Met) {
    let site = TestSite::new(&[]);
    let slow = Limiter::new(&site, b"always by the full path");
    let quick = Limiter::new(&site, b"by the fast path first");
    let mut traffic = Traffic::random(rng);
    let mut model = Model::default();
    let mut clock = START;
    for _ in 0..600 {
        traffic.maybe_change_limit(rng);
        clock = traffic.next_time(rng, clock, &model.admissions);
        if rng.u32(0..20) == 0 {
            let before = record_count(&site);
            sweep(&site, clock);
            met.max_records = met.max_records.max(before);
            met.sweeps_that_freed += u32::from(record_count(&site) < before);
        }

        let rule = traffic.rule(rng);
        let mode = rng.choice([Mode::Allow, Mode::Verdict]).unwrap();
        let now = follow_the_clock(&mut model, clock);
        let expected = model.attempt(rule, now);
        met.attempts += 1;
        met.waits_of_one_millisecond += u32::from(expected.wait == Millis(1));

        let verdict = slow.by_full_path(rule, mode, clock).unwrap();
        assert_agrees(verdict, expected, mode);

        let fast_path = quick.by_fast_path(rule, mode, clock);
        match fast_path {
            Some(verdict) if verdict.allowed => met.allowed_by_fast_path += 1,
            Some(_) => met.refused_by_fast_path += 1,
            None => {}
        }
        let verdict = fast_path.unwrap_or_else(|| quick.by_full_path(rule, mode, clock).unwrap());
        assert_agrees(verdict, expected, mode);

        // Only straight after an admission is a step back sure to bring nothing back to life that had expired.
        if expected.allowed && rule.cost > 0 && rng.u32(0..50) == 0 {
            clock = clock - random_step_back(rng, traffic.period);
            met.steps_back += 1;
        }
    }
}

#[test]
fn the_fast_path_and_the_full_path_both_answer_as_the_model_does() {
    let mut met = Met::default();
    for_seeds(40, |rng| compare_with_the_model(rng, &mut met));
    assert!(met.allowed_by_fast_path > met.attempts / 5, "{met:?}");
    assert!(met.refused_by_fast_path > met.attempts / 5, "{met:?}");
    assert!(met.waits_of_one_millisecond > 100, "{met:?}");
    assert!(met.steps_back > 100, "{met:?}");
    assert!(met.sweeps_that_freed > 20, "{met:?}");
    assert!(met.max_records > 6, "{met:?}");
}

#[test]
fn an_admission_counts_until_exactly_one_period_later_whatever_is_swept() {
    let site = TestSite::new(&[]);
    // The larger limits put the oldest admission in a segment.
    for limit in [1, 4, 5, 70] {
        let key = [limit as u8];
        let limiter = Limiter::new(&site, &key);
        let rule = per_minute(limit);
        let times = (1..=limit).map(|count| START + Millis(count.into()));
        for time in times.clone() {
            assert!(limiter.attempt(rule, time).unwrap().allowed);
        }
        let whole_limit = Rule {
            cost: limit,
            ..rule
        };
        for (expired, time) in (0..).zip(times) {
            let just_before = time + Millis(59_999);
            sweep(&site, just_before);
            let verdict = limiter.attempt(whole_limit, just_before).unwrap();
            let wait = Millis(i64::from(limit) - expired);
            assert_eq!(
                verdict,
                Verdict::refuse(limit.into(), expired, wait).resetting_in(Millis(1))
            );
        }
        let last_expiry = START + Millis(limit.into()) + Millis(60_000);
        assert!(limiter.attempt(whole_limit, last_expiry).unwrap().allowed);
    }
    sweep(&site, START + Millis(121_000));
    assert_eq!(record_count(&site), 0);
}

#[test]
fn the_running_total_may_wrap_round() {
    let site = TestSite::new(&[]);
    let limiter = Limiter::new(&site, b"key");
    for_seeds(1, |rng| {
        let mut model = Model::default();
        let mut now = START;
        let mut total = 0;
        while total < 3 * u32::from(u16::MAX) {
            now = now + Millis(rng.i64(0..3000));
            let rule = Rule {
                cost: rng.u32(1..1500),
                ..per_minute(10_000)
            };
            let verdict = limiter.attempt(rule, now).unwrap();
            assert_eq!(verdict, model.attempt(rule, now));
            if verdict.allowed {
                total += rule.cost;
            }
        }
    });
}

#[test]
fn no_window_of_true_time_is_over_the_limit_however_the_clock_steps_back() {
    for_seeds(20, |rng| {
        let site = TestSite::new(&[]);
        let limiter = Limiter::new(&site, b"key");
        let traffic = Traffic::random(rng);
        let mut admitted = Vec::new();
        let mut true_time = START;
        let mut clock_behind_by = Millis::ZERO;
        for _ in 0..600 {
            let recent = &admitted[admitted.len().saturating_sub(traffic.limit as usize)..];
            true_time = traffic.next_time(rng, true_time, recent);
            match rng.u32(0..30) {
                0 => clock_behind_by = clock_behind_by + random_step_back(rng, traffic.period),
                1..4 => sweep(&site, true_time - clock_behind_by),
                _ => {}
            }
            let rule = traffic.rule(rng);
            let verdict = limiter.attempt(rule, true_time - clock_behind_by).unwrap();
            if verdict.allowed {
                admitted.push(Admission {
                    time: true_time,
                    cost: rule.cost.into(),
                });
            }
        }
        assert!(total_cost(&admitted) > traffic.limit.into());
        assert_never_exceeded(&admitted, traffic.limit, traffic.period);
    });
}

/// Makes logs that do not expire, until no shard has room for another. They pass by their group's share.
fn fill_up(site: &Site) {
    let rule = Rule {
        limit: 1,
        period: Seconds::days(365),
        cost: 1,
    };
    let mut refused_in_a_row = 0;
    for number in 0u32.. {
        // Long keys fill the store sooner.
        let key = number.to_le_bytes().repeat(30);
        let log = Limiter::new(site, &key).log(rule);
        let admit = |step: &mut Step| log.admit(step, START, Mode::Allow);
        match site
            .store
            .step(log.key.shard(), |step| step.claiming(true, admit))
        {
            Ok(_) => refused_in_a_row = 0,
            Err(Error::Full(_)) => refused_in_a_row += 1,
            Err(error) => panic!("{error}"),
        }
        if refused_in_a_row == 500 {
            return;
        }
    }
}

#[test]
fn a_log_with_no_room_errs_only_towards_refusing() {
    let mut with_no_room = 0;
    for_seeds(2, |rng| {
        let site = TestSite::new(&[("max_size", "4M")]);
        let keys = [5, 6, 12, 40, 150].map(|limit: u8| [limit; 100]);
        let period = Seconds::MINUTE;
        for key in &keys {
            let first = Limiter::new(&site, key).attempt(per_minute(1), START);
            assert!(first.unwrap().allowed);
        }
        fill_up(&site);

        // The keys take turns, so that the store's clock only goes forward.
        let mut admitted = keys.map(|_| {
            vec![Admission {
                time: START,
                cost: 1,
            }]
        });
        let mut now = START;
        for _ in 0..3000 {
            now = now + Millis(rng.i64(0..200));
            let turn = rng.usize(..keys.len());
            let limit = keys[turn][0].into();
            let rule = Traffic { limit, period }.rule(rng);
            match Limiter::new(&site, &keys[turn]).attempt(rule, now) {
                Ok(verdict) if verdict.allowed => {
                    with_no_room += u32::from(verdict.degraded);
                    admitted[turn].push(Admission {
                        time: now,
                        cost: rule.cost.into(),
                    });
                }
                // A log that has expired may find no room to begin again.
                Ok(_) | Err(Error::Full(_)) => {}
                Err(error) => panic!("{error}"),
            }
        }
        for (key, admitted) in keys.iter().zip(&admitted) {
            let limit = u32::from(key[0]);
            assert_never_exceeded(admitted, limit, period);
            assert!(total_cost(admitted) > limit.into(), "{limit} was shut out");
        }
    });
    assert!(with_no_room > 200, "only {with_no_room} had no room");
}

#[test]
fn what_the_cluster_allowed_is_logged_even_past_the_limit() {
    let site = TestSite::new(&[]);
    let limiter = Limiter::new(&site, b"key");
    for count in 0..10 {
        let verdict = limiter.by_full_path(per_minute(2), Mode::Force, START + Millis(count));
        assert!(verdict.unwrap().allowed);
    }
    let verdict = limiter.attempt(per_minute(2), START + Millis(10));
    assert_eq!(verdict, Ok(Verdict::refuse(2, 0, Millis(59_998))));
}

#[test]
fn a_reset_leaves_no_segment_behind_and_other_keys_alone() {
    let site = TestSite::new(&[]);
    let other = Limiter::new(&site, b"other");
    let once_a_day = Rule {
        period: Seconds::DAY,
        ..per_minute(1)
    };
    other.attempt(once_a_day, START).unwrap();
    for count in 0..200 {
        let now = START + Millis(400 * count);
        let verdict = Limiter::new(&site, b"key").attempt(per_minute(1000), now);
        assert!(verdict.unwrap().allowed);
    }
    assert!(record_count(&site) > 5);

    reset(&site, b"key", None).unwrap();
    assert_eq!(record_count(&site), 1);
    assert_eq!(other.admissions().len(), 1);
}

#[test]
fn carrying_a_log_to_another_store_merges_it_once() {
    let old_site = TestSite::new(&[]);
    let new_site = TestSite::new(&[]);
    let limiters = [&old_site, &new_site].map(|site| Limiter::new(site, b"key"));
    let mut all = Vec::new();
    for count in 0..100 {
        let time = START + Millis(count.into());
        let cost = 1 + count % 3;
        let rule = Rule {
            cost,
            ..per_minute(1000)
        };
        limiters[count as usize % 2].attempt(rule, time).unwrap();
        all.push(Admission {
            time,
            cost: cost.into(),
        });
    }
    for _ in 0..2 {
        assert_eq!(carry::carry_all(&old_site, &new_site), Ok(1));
        assert_eq!(limiters[1].admissions(), all);
    }
}
