use super::*;
use crate::testing::for_seeds;
use fastrand::Rng;
use std::collections::BTreeMap;

type Rows = BTreeMap<Vec<u8>, i64>;

fn random_rows(rng: &mut Rng) -> Rows {
    let largest = [1, 3, 100][rng.usize(..3)];
    let row = |rng: &mut Rng| (vec![rng.u8(1..60)], rng.i64(1..=largest));
    (0..rng.usize(..40)).map(|_| row(rng)).collect()
}

fn bounds_of(rows: &Rows, max_named: usize) -> Bounds {
    let leader = |(key, &hits): (&Vec<u8>, &i64)| Leader {
        key: key.clone(),
        hits,
    };
    let mut leaders: Vec<_> = rows.iter().map(leader).collect();
    leaders.sort();
    leaders.truncate(max_named);
    Bounds::of_leaders(leaders, max_named)
}

#[test]
fn no_key_ever_has_more_than_its_bound() {
    for_seeds(300, |rng| {
        let max_named = rng.usize(1..12);
        let by_hits = rng.usize(..=max_named);
        let room = Room {
            by_hits,
            by_bound: max_named - by_hits,
        };
        let mut rows = random_rows(rng);
        let mut bounds = bounds_of(&rows, max_named);
        for _ in 0..6 {
            let more = random_rows(rng);
            if rng.bool() {
                bounds.raise(more.iter().map(|(key, &hits)| (&key[..], hits)), room);
            } else {
                bounds = bounds.plus(&bounds_of(&more, max_named), room);
            }
            for (key, hits) in more {
                *rows.entry(key).or_default() += hits;
            }
            assert!(bounds.named.len() <= max_named);
            for (key, &hits) in &rows {
                assert!(hits <= bounds.of(key), "{key:?} has {hits}: {bounds:?}");
            }
        }
    });
}

#[test]
fn no_key_that_is_off_a_list_has_more_than_their_common_bound() {
    for_seeds(300, |rng| {
        let rows = random_rows(rng);
        let bounds = bounds_of(&rows, rng.usize(1..12));
        let list = Vec::from_iter(bounds_of(&rows, rng.usize(1..12)).named().cloned());
        for (key, &hits) in &rows {
            let is_listed = list.iter().any(|leader| leader.key == *key);
            assert!(is_listed || hits <= bounds.of_any_but(&list));
        }
    });
}

#[test]
fn the_leaders_stay_named_however_high_a_long_tail_raises_the_floor() {
    let rows = Rows::from([(vec![1], 20), (vec![2], 19), (vec![3], 1)]);
    let mut bounds = bounds_of(&rows, 3);
    let room = Room {
        by_hits: 2,
        by_bound: 4,
    };
    for flush in 10..40 {
        let keys = Vec::from_iter((0..9).map(|key| [flush, key]));
        bounds.raise(keys.iter().map(|key| (&key[..], 3)), room);
    }
    assert!(bounds.floor.hits > 20, "{bounds:?}");
    assert_eq!([bounds.of(&[1]), bounds.of(&[2])], [20, 19]);
}

#[test]
fn a_tie_at_the_floor_leaves_no_doubt_about_later_keys() {
    let rows: Rows = (1..50).map(|key| (vec![key], 1)).collect();
    let bounds = bounds_of(&rows, 5);
    assert_eq!(bounds.floor.rank(), rank(&[5], 1));
    assert_eq!([bounds.of(&[0]), bounds.of(&[6])], [0, 1]);
}
