//! Random hits, flushes and reads on two hosts, against a plain map.

use super::host::{Host, INTERVAL, database};
use crate::features::counters::{self, Days};
use crate::testing::for_seeds;
use crate::time::{Day, Seconds};
use fastrand::Rng;
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Default, Clone)]
struct Model(BTreeMap<(String, Day), i64>);

impl Model {
    fn hit(&mut self, host: &Host, rng: &mut Rng) {
        // Enough keys that most are not named in a list's bounds, with many ties, and now and then a leap.
        let key = format!("k{}", rng.usize(..400));
        let by = if rng.usize(..150) == 0 {
            40
        } else {
            rng.u64(1..3)
        };
        for key in [&*key, ""] {
            host.hit(key, by);
            *self.0.entry((key.into(), host.site.today())).or_default() += by as i64;
        }
    }

    fn totals(&self, days: Days) -> BTreeMap<String, i64> {
        let mut totals = BTreeMap::new();
        for ((key, day), hits) in &self.0 {
            if days.contains((*day).into()) {
                *totals.entry(key.clone()).or_default() += hits;
            }
        }
        totals
    }

    fn top(&self, length: usize, days: Days) -> Vec<(String, i64)> {
        let mut leaders = Vec::from_iter(self.totals(days));
        leaders.retain(|(key, _)| !key.is_empty());
        leaders.sort_by_key(|&(_, hits)| Reverse(hits));
        leaders.truncate(length);
        leaders
    }
}

fn random_days(host: &Host, rng: &mut Rng) -> Days {
    match rng.bool() {
        true => Days::ALL,
        false => Days {
            first: host.site.today(),
            last: Day::LAST,
        },
    }
}

fn assert_totals(host: &Host, days: Days, least: &Model, most: &Model, rng: &mut Rng) {
    let mut keys: Vec<_> = (0..10).map(|_| format!("k{}", rng.usize(..40))).collect();
    keys.push(String::new());
    let bytes: Vec<_> = keys.iter().map(String::as_bytes).collect();
    let read =
        counters::hits_of_many(&host.site, crate::db::WaitBudget::Page, &bytes, days).unwrap();
    let bounds = [least, most].map(|model| model.totals(days));
    for (key, hits) in keys.iter().zip(read) {
        let [least, most] = bounds
            .each_ref()
            .map(|totals| totals.get(key).copied().unwrap_or(0));
        assert!(
            (least..=most).contains(&hits),
            "{key:?} has {hits}, and not {least} to {most}"
        );
    }
}

#[test]
fn a_script_on_one_host_reads_exact_totals_and_lists() {
    for_seeds(3, |rng| {
        let database = database();
        let host = Host::new(false, &database, &[]);
        let mut model = Model::default();
        for round in 0..50 {
            for _ in 0..if round == 0 { 800 } else { rng.usize(..60) } {
                model.hit(&host, rng);
            }
            match rng.usize(..8) {
                0..3 => host.flush(),
                3 => host.wait(Seconds(rng.i64(0..30_000))),
                _ => {}
            }
            let days = random_days(&host, rng);
            assert_totals(&host, days, &model, &model, rng);
            assert_eq!(host.top(5, days), model.top(5, days));
            assert!(!host.end_request());
        }
    });
}

#[test]
fn pages_see_their_own_host_at_once_and_another_within_two_intervals() {
    for_seeds(3, |rng| {
        let database = database();
        let hosts = [0, 1].map(|_| Host::of_pages(&database, &[]));
        let [reader, other] = &hosts;
        let mut all = Model::default();
        let mut own = Model::default();
        // What the other host has recorded, and what it had flushed by each time.
        let mut others = Model::default();
        let mut flushed = vec![(reader.site.now() - Seconds::DAY, Model::default())];
        for _ in 0..80 {
            for _ in 0..rng.usize(..30) {
                let (host, model) = if rng.bool() {
                    (reader, &mut own)
                } else {
                    (other, &mut others)
                };
                model.hit(host, rng);
            }
            match rng.usize(..6) {
                0 | 1 => reader.flush(),
                2 => {
                    other.flush();
                    flushed.push((other.site.now(), others.clone()));
                }
                _ => {}
            }
            let pause = Seconds(rng.i64(0..50));
            hosts.iter().for_each(|host| host.wait(pause));

            let with_own = |others: &Model| {
                let mut sum = own.clone();
                for (place, hits) in &others.0 {
                    *sum.0.entry(place.clone()).or_default() += hits;
                }
                sum
            };
            let long_ago = reader.site.now() - INTERVAL * 2;
            let (_, certain) = flushed.iter().rfind(|(time, _)| *time < long_ago).unwrap();
            let least = with_own(certain);
            all = with_own(&flushed.last().unwrap().1);
            let days = random_days(reader, rng);
            assert_totals(reader, days, &least, &all, rng);
            for (key, hits) in reader.top(5, days) {
                let least = least.totals(days).get(&key).copied().unwrap_or(0);
                assert!((least..=all.totals(days)[&key]).contains(&hits));
            }
            assert!(!reader.end_request());
        }
        reader.wait(INTERVAL * 2);
        assert_eq!(reader.top(5, Days::ALL), all.top(5, Days::ALL));
    });
}
