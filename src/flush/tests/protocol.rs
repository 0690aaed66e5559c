//! Every hit is in exactly one place, wherever a flusher dies.

use super::tallies::{self, BAD, DELTAS, add, deltas, flush, flushed_total, seal, total};
use crate::db::WaitBudget;
use crate::error::Error;
use crate::flush::deltas::Pruning;
use crate::flush::tables::BATCHES;
use crate::flush::{Flusher, batch_ids, land, rejected};
use crate::site::Site;
use crate::sys::clock::Deadline;
use crate::testing::{TestSite, for_seeds};
use crate::time::Seconds;
use fastrand::Rng;
use std::time::Duration;

/// Does a flusher's work up to a random point: after the seal, after the write, or part of the acknowledgement.
fn die_in_a_flush(site: &Site, rng: &mut Rng) {
    let mut batch = seal(site, rng.usize(1..20));
    if batch.copies.is_empty() || rng.usize(..3) == 0 {
        return;
    }
    land::write(site, WaitBudget::Full, &DELTAS, &batch).unwrap();
    if rng.bool() {
        land::write_through(site, &DELTAS, &batch);
        batch.copies.truncate(rng.usize(..=batch.copies.len()));
        batch.remove_records(&site.store).unwrap();
    }
}

#[test]
fn every_read_and_the_last_flush_are_exact_however_flushers_die() {
    for_seeds(12, |rng| {
        let site = TestSite::new(&[]);
        let reader = site.neighbour();
        let mut expected = 0;
        for _ in 0..60 {
            for _ in 0..rng.usize(..10) {
                let by = rng.i64(1..1000);
                add(&site, &format!("key {}", rng.usize(..30)), by);
                expected += by;
            }
            match rng.usize(..6) {
                0 => drop(flush(&site).unwrap()),
                1 | 2 => die_in_a_flush(&site, rng),
                _ => {}
            }
            assert_eq!(total(&reader), expected);
        }
        flush(&site).unwrap();
        assert_eq!(flushed_total(&site), expected);
        assert!(deltas(&site).is_empty());
    });
}

#[test]
fn only_the_deltas_that_the_database_rejects_are_set_aside() {
    for_seeds(10, |rng| {
        let site = TestSite::new(&[]);
        let mut good_total = 0;
        let mut bad_keys = Vec::new();
        for number in 0..rng.i64(1..60) {
            if rng.usize(..8) == 0 {
                bad_keys.push(format!("{BAD} {number}").into_bytes());
                add(&site, &format!("{BAD} {number}"), 1);
            } else {
                add(&site, &format!("good {number}"), number + 1);
                good_total += number + 1;
            }
        }
        assert_eq!(flush(&site).unwrap().rejected, bad_keys.len() as u64);
        assert_eq!(flushed_total(&site), good_total);

        let rows = site.database(WaitBudget::Full, |db| rejected::list(db, None));
        let mut set_aside: Vec<_> = rows.unwrap().into_iter().map(|row| row.copy.key).collect();
        set_aside.sort();
        bad_keys.sort();
        assert_eq!(set_aside, bad_keys);
    });
}

#[test]
fn a_hit_that_comes_after_the_seal_waits_for_the_next_batch() {
    let site = TestSite::new(&[]);
    add(&site, "page", 1);
    let batch = seal(&site, 10);
    add(&site, "page", 10);

    land::land(&site, WaitBudget::Full, &DELTAS, batch).unwrap();
    assert_eq!(flushed_total(&site), 1);
    assert_eq!(total(&site), 11);
}

#[test]
fn a_write_that_fails_loses_nothing_and_leaves_no_id() {
    let site = TestSite::new(&[]);
    let run = |sql: String| site.database(WaitBudget::Full, |db| db.execute(&sql, Vec::new()));
    run(format!("CREATE TABLE `{}` (`other`)", tallies::TABLE.0)).unwrap();
    add(&site, "page", 5);
    assert!(flush(&site).is_err());

    run(format!("DROP TABLE `{}`", tallies::TABLE.0)).unwrap();
    flush(&site).unwrap();
    assert_eq!(flushed_total(&site), 5);
}

#[test]
fn there_is_one_flusher_at_a_time() {
    let site = TestSite::new(&[]);
    let neighbour = site.neighbour();
    let first = Flusher::new(&site, WaitBudget::Page).unwrap();
    let second = Flusher::new(&neighbour, WaitBudget::Page);
    assert_eq!(second.err(), Some(Error::Busy("flushing")));
    drop(first);
    assert!(Flusher::new(&neighbour, WaitBudget::Page).is_ok());
}

#[test]
fn the_id_of_a_batch_that_is_still_sealed_outlives_pruning() {
    let site = TestSite::new(&[]);
    add(&site, "page", 1);
    let batch = seal(&site, 10);
    land::write(&site, WaitBudget::Full, &DELTAS, &batch).unwrap();
    let backdate = format!(
        "UPDATE `{}` SET `at` = `at` - {}",
        BATCHES.0,
        Seconds::days(2)
    );
    let backdated = site.database(WaitBudget::Full, |db| db.execute(&backdate, Vec::new()));
    assert_eq!(backdated, Ok(1));

    let flusher = Flusher::new(&site, WaitBudget::Full).unwrap();
    flusher.prune(&[&DELTAS], false, |_, _| Ok(())).unwrap();
    flusher.flush(&[&DELTAS], None).unwrap();
    assert_eq!(flushed_total(&site), 1);
}

#[test]
fn another_host_s_batch_ids_are_kept_for_400_days_and_one_s_own_for_one() {
    const OWN_HOST: i64 = 1;
    const OTHER_HOST: i64 = 2;
    let site = TestSite::new(&[]);
    let left_after = |days: i64, db: &mut crate::db::Db| {
        let pruning = Pruning {
            now: site.now() + Seconds::days(days) + Seconds::MINUTE,
            deadline: Deadline::after(Duration::from_secs(60)),
        };
        batch_ids::prune(db, OWN_HOST, pruning).unwrap();
        [11, 12].map(|id| batch_ids::has_landed(db, id).unwrap())
    };
    let checked = site.database(WaitBudget::Full, |db| {
        db.create(&crate::flush::batches_table())?;
        batch_ids::insert(db, 11, OWN_HOST)?;
        batch_ids::insert(db, 12, OTHER_HOST)?;
        Ok([0, 1, 399, 400].map(|days| left_after(days, db)))
    });
    let expected = [[true, true], [false, true], [false, true], [false, false]];
    assert_eq!(checked, Ok(expected));
}
