//! The list of referrers, against a plain map.

use super::*;
use crate::testing::for_seeds;
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[test]
fn the_list_is_right_with_far_more_hosts_than_it_keeps() {
    for_seeds(4, |rng| {
        let database = database();
        let host = Host::new(false, &database, &[]);
        let mut hits = BTreeMap::<String, i64>::new();
        for round in 0..25 {
            // Each round has a newcomer that leaps onto the list.
            let leaper = rng.u32(..900);
            let others = (0..120).map(|_| rng.u32(..900));
            for number in others.chain(std::iter::repeat_n(leaper, round)) {
                let name = format!("h{number}.example");
                host.view("/", 1, &name);
                *hits.entry(name).or_default() += 1;
            }
            if rng.bool() {
                host.flush();
            }
            let mut expected = Vec::from_iter(hits.values().copied());
            expected.sort_by_key(|&hits| Reverse(hits));
            let list = host.referrers(5);
            assert_eq!(
                Vec::from_iter(list.iter().map(|&(_, hits)| hits)),
                expected[..5]
            );
            assert!(list.iter().all(|(name, count)| hits[name] == *count));
        }
    });
}

#[test]
fn they_are_no_counters_and_go_with_the_site_total() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    host.view("/a", 1, "www.B.example");
    assert_eq!(host.referrers(9), [("b.example".into(), 1)]);
    assert_eq!(host.top(9, Days::ALL), [("/a".into(), 1)]);

    host.forget(b"b.example");
    assert_eq!(host.referrers(9).len(), 1);
    host.forget(b"");
    assert_eq!(host.referrers(9), []);
}
