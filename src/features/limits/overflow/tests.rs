use crate::declaration::Findings;
use crate::features::limits::{Bucket, Limit, Mode, Rule, Verdict};
use crate::site::Site;
use crate::sys::clock::Clock;
use crate::testing::{TestSite, for_seeds};
use crate::time::{Seconds, UnixTime};
use std::collections::BTreeMap;

const START: UnixTime = UnixTime(1_800_000_000);

fn small_site() -> TestSite {
    let site = TestSite::new(&[("max_size", "8M")]);
    site.set_clock(Clock::frozen_at(START));
    site
}

fn attempt(site: &Site, key: &str, [limit, period, cost]: [i64; 3]) -> Verdict {
    let attempt = Rule::new(limit, period, cost).unwrap().attempt();
    Limit::unnamed(attempt, None)
        .decide(site, key.as_bytes(), attempt, Mode::Verdict)
        .unwrap()
}

/// Long keys fill the store sooner.
fn one_off(number: usize) -> String {
    format!("{number:100}")
}

fn warnings(site: &Site) -> Vec<String> {
    let mut findings = Findings::default();
    super::check_health(site, &mut findings);
    findings
        .faults()
        .iter()
        .map(|finding| finding.message.clone())
        .collect()
}

#[test]
fn newcomers_pass_a_flooded_period_and_other_groups_stay_exact() {
    let site = small_site();
    assert!(warnings(&site).is_empty());
    for number in 0..40_000 {
        assert!(attempt(&site, &one_off(number), [5, 3600, 1]).allowed);
    }
    assert!(attempt(&site, "new", [5, 3600, 1]).degraded);
    assert!(warnings(&site)[0].contains("a period of 3600 s"));

    let bucket = Bucket::new(5, 1.0, 1).unwrap();
    for number in 0..500 {
        let key = format!("visitor {number}");
        for verdict in [
            attempt(&site, &key, [1, 60, 1]),
            bucket.attempt(&site, key.as_bytes()).unwrap(),
        ] {
            assert!(verdict.allowed && !verdict.degraded, "{number}");
        }
    }

    site.set_clock(Clock::frozen_at(START + Seconds(7200)));
    assert!(!attempt(&site, "new", [5, 3600, 1]).degraded);
    assert!(warnings(&site).is_empty());
}

#[test]
fn a_flood_of_buckets_costs_logs_nothing_and_gives_no_key_more_than_its_burst() {
    let site = small_site();
    let bucket = Bucket::new(3, 0.001, 1).unwrap();
    for number in 0..40_000 {
        bucket.attempt(&site, one_off(number).as_bytes()).unwrap();
    }
    let verdicts = [(); 5].map(|()| bucket.attempt(&site, b"new").unwrap());
    assert!(verdicts.iter().all(|verdict| verdict.degraded));
    assert_eq!(
        verdicts.map(|verdict| verdict.allowed),
        [true, true, true, false, false]
    );
    assert!((0..500).all(|number| !attempt(&site, &format!("{number}"), [1, 60, 1]).degraded));
}

#[test]
fn no_limit_is_exceeded_while_floods_come_and_go() {
    let mut degraded = 0;
    for_seeds(2, |rng| {
        let site = small_site();
        // The second is more than a counter of the first's can hold.
        let limits = [5, 400];
        let mut admitted = BTreeMap::<usize, Vec<(i64, i64)>>::new();
        let mut one_offs = 0..;
        for second in 0..400 {
            site.set_clock(Clock::frozen_at(START + Seconds(second)));
            if second % 150 == 10 {
                for number in one_offs.by_ref().take(25_000) {
                    attempt(&site, &one_off(number), [5, 40, 1]);
                }
            }
            for _ in 0..60 {
                let user = second as usize + rng.usize(..100);
                let limit = limits[user % 2];
                let cost = rng.i64(1..=limit / 2);
                let verdict = attempt(&site, &format!("user {user}"), [limit, 40, cost]);
                degraded += u32::from(verdict.degraded);
                if verdict.allowed {
                    let log = admitted.entry(user).or_default();
                    log.retain(|&(time, _)| time > second - 40);
                    log.push((second, cost));
                    assert!(
                        log.iter().map(|(_, cost)| cost).sum::<i64>() <= limit,
                        "{user}: {log:?}"
                    );
                }
            }
        }
    });
    assert!(degraded > 5000, "{degraded}");
}
