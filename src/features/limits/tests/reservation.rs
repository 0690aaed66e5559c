use super::named::attempt_at;
use super::named_model::*;
use crate::features::limits::Verdict;
use crate::features::limits::shared::ledger::{Ledger, Request};
use crate::features::limits::window::Attempt;
use crate::features::limits::{Limit, on_host};
use crate::sys::clock::Clock;
use crate::testing::{TestSite, for_seeds};
use crate::time::{Millis, Seconds, UnixMillis};

const FOR_EVER: Millis = Millis(i64::MAX);

/// One key, on a host or as the cluster keeps it.
enum Place {
    Host(Box<TestSite>),
    Cluster(Ledger),
}

impl Place {
    fn both() -> [Self; 2] {
        let host = Self::Host(Box::new(TestSite::new(&[])));
        [host, Self::Cluster(Ledger::default())]
    }

    fn attempt(&mut self, limit: &Limit, cost: i64, now: UnixMillis) -> Verdict {
        let attempt = Attempt::new(limit.limit, limit.period, cost);
        match self {
            Self::Host(site) => {
                site.set_clock(Clock::frozen_at(now.second()));
                site.store.tidy();
                // The fast path goes by the site's clock, which is frozen at whole seconds.
                let is_whole = now == now.second().millis();
                let quick = is_whole.then(|| limit.attempt_fast(site, b"key", cost));
                let full = || attempt_at(site, limit, attempt, now);
                quick.flatten().unwrap_or_else(full)
            }
            Self::Cluster(ledger) => {
                let answer = ledger.attempt(limit, attempt, Request::default(), now);
                answer.outcome.verdict
            }
        }
    }

    fn reserve(
        &mut self,
        limit: &Limit,
        cost: i64,
        max_wait: Millis,
        now: UnixMillis,
    ) -> Option<UnixMillis> {
        let attempt = Attempt::new(limit.limit, limit.period, cost);
        match self {
            Self::Host(site) => {
                site.set_clock(Clock::frozen_at(now.second()));
                limit.with_key(site, b"key", |subject| {
                    on_host::reserve(subject, attempt, max_wait, || now).unwrap()
                })
            }
            Self::Cluster(ledger) => {
                let turn = ledger.reserve(limit, attempt, max_wait, now)?;
                assert!(ledger.expires_at(limit, now) >= turn + limit.period.millis());
                Some(turn)
            }
        }
    }
}

/// The first moment, from `now` and from the last of `acts`, at which the limit has room for `cost`.
fn first_room(limit: &Limit, acts: &[(UnixMillis, i64)], cost: i64, now: UnixMillis) -> UnixMillis {
    let period = limit.period.millis();
    let earliest = acts.last().map_or(now, |&(time, _)| time.max(now));
    let expires = acts.iter().map(|&(time, _)| time + period);
    let mut moments = std::iter::once(earliest).chain(expires.filter(|&time| time > earliest));
    let has_room = |&time: &UnixMillis| cost_within(acts, period, time) + cost <= limit.limit;
    moments.find(has_room).unwrap()
}

#[test]
fn reservations_and_attempts_take_the_first_room_in_turn() {
    let (mut waited, mut declined) = (0, 0);
    for_seeds(30, |rng| {
        let size = rng.choice([1, 3, 17, 400, 10_001, 7_000_000]).unwrap();
        let limit = limit_of(size, rng.choice([1, 7, 61, 90_000]).unwrap());
        let period = limit.period.millis();
        // A large limit frees an attempt up to a sixtieth of the period late.
        let slack = Millis(if size > 10_000 { period.0 / 60 } else { 0 });
        for mut place in Place::both() {
            let mut acts = Vec::new();
            let mut now = START;
            for _ in 0..300 {
                now = now + Millis(rng.i64(0..period.0 / 3));
                if rng.bool() {
                    now = now.second_rounded_up().millis();
                }
                let cost = rng.i64(1..=(size / 2).max(1));
                let room = first_room(&limit, &acts, cost, now);
                let wait = place.attempt(&limit, 0, now).wait;
                assert!(now + wait >= first_room(&limit, &acts, 1, now));
                let (max_wait, turn) = if rng.bool() {
                    let is_allowed = place.attempt(&limit, cost, now).allowed;
                    (Millis::ZERO, is_allowed.then_some(now))
                } else {
                    let max_wait = Millis(rng.i64(0..4 * period.0));
                    (max_wait, place.reserve(&limit, cost, max_wait, now))
                };
                let Some(turn) = turn else {
                    assert!(room + slack > now + max_wait);
                    declined += 1;
                    continue;
                };
                assert!((room..=room + slack).contains(&turn), "{turn} for {room}");
                assert!(turn <= now + max_wait);
                waited += u32::from(turn > now);
                acts.push((turn, cost));
            }
        }
    });
    assert!(waited > 1000 && declined > 1000, "{waited}, {declined}");
}

#[test]
fn a_queue_outlasts_a_clock_that_steps_back() {
    let limit = limit_of(1, 60);
    for mut place in Place::both() {
        let mut wait_at = |now| place.reserve(&limit, 1, FOR_EVER, now).unwrap().since(now);
        assert_eq!(wait_at(START), Millis::ZERO);
        assert_eq!(wait_at(START), Millis(60_000));
        let wait = wait_at(START - Millis(3_600_700));
        assert!((120_000..=121_000).contains(&wait.0), "{wait}");
    }
}

#[test]
fn a_refund_frees_nothing_while_a_reservation_is_to_come() {
    let site = TestSite::new(&[]);
    let limit = limit_of(1, 60);
    site.set_clock(Clock::frozen_at(START.second()));
    let reserve = || limit.reserve(&site, b"key", 1, None).unwrap().unwrap();
    let first = reserve();
    reserve();
    limit.refund(&site, b"key", 1).unwrap();
    assert!(!limit.attempt(&site, b"key", 1).unwrap().allowed);
    assert_eq!(reserve(), first + Seconds(120).millis());
}
