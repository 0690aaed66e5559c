//! Visitors, against plain sets.

use super::*;
use crate::testing::for_seeds;
use crate::time::{Day, Seconds};
use std::collections::BTreeSet;

#[test]
fn two_hosts_read_what_a_set_would_through_flushes_days_and_forgets() {
    for_seeds(6, |rng| {
        let database = database();
        let hosts = [(); 2].map(|()| Host::of_pages(&database, &[SECRET]));
        let mut flushed = BTreeSet::<(&str, Day, u32)>::new();
        let mut unflushed = [flushed.clone(), flushed.clone()];
        let let_pass = |period| hosts.iter().for_each(|host| host.wait(period));
        // Batches are dated by the real clock, and must not seem old enough to be deleted.
        let_pass(Seconds::days(-60));
        for _ in 0..400 {
            let number = rng.usize(..2);
            let host = &hosts[number];
            let today = host.site.today();
            let key = ["/a", "/b", ""][rng.usize(..3)];
            match rng.u32(..100) {
                0..55 => {
                    let person = rng.u32(..40);
                    host.view(key, person, "");
                    unflushed[number].extend([(key, today, person), ("", today, person)]);
                }
                55..60 => {
                    host.flush();
                    flushed.append(&mut unflushed[number]);
                    // The other host may be two intervals behind.
                    let_pass(INTERVAL * 2);
                }
                60..62 => let_pass(Seconds::hours(15)),
                62 => {
                    host.forget(key.as_bytes());
                    flushed.append(&mut unflushed[number]);
                    flushed.retain(|&(other, _, _)| other != key);
                    let_pass(INTERVAL * 2);
                }
                _ => {
                    let first = Day(today.0 - rng.i32(0..3));
                    let days = [
                        Days::ALL,
                        Days { first, ..Days::ALL },
                        Days { first, last: first },
                    ][rng.usize(..3)];
                    let known = flushed.union(&unflushed[number]);
                    let asked =
                        known.filter(|&&(other, day, _)| other == key && days.contains(day.into()));
                    assert_eq!(host.visitors(key, days), asked.count() as i64);
                    assert!(!host.end_request());
                }
            }
        }
    });
}

#[test]
fn a_count_is_exact_up_to_500_and_the_same_however_it_was_flushed() {
    let counts_flushing_every = |views: u32| {
        let database = database();
        let host = Host::of_pages(&database, &[SECRET]);
        let mut counts = Vec::new();
        for person in 1..=900 {
            host.view("/a", person, "");
            host.view("/a", person / 2 + 1, "");
            if person % views == 0 {
                host.flush();
            }
            counts.push(host.visitors("/a", Days::ALL));
        }
        counts
    };
    let counts = counts_flushing_every(1000);
    assert_eq!(counts[..500], Vec::from_iter(1..=500));
    assert!(
        counts.is_sorted() && (850..950).contains(&counts[899]),
        "{counts:?}"
    );
    assert_eq!(counts_flushing_every(130), counts);
}

#[test]
fn a_flush_sends_no_page_to_the_database() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    host.view("/a", 1, "");
    assert_eq!(host.visitors("/a", Days::ALL), 1);
    host.view("/a", 2, "");
    host.flush();
    host.sql("DELETE FROM tally_visitors");
    host.sql("DELETE FROM tally_sketches");

    host.view("/a", 2, "");
    host.view("/a", 3, "");
    assert_eq!(host.visitors("/a", Days::ALL), 3);
}

#[test]
fn hosts_without_a_shared_secret_count_a_visitor_each() {
    let database = database();
    let hosts = [(); 2].map(|()| Host::new(false, &database, &[]));
    for host in &hosts {
        host.view("/a", 1, "");
        host.flush();
    }
    assert_eq!(hosts[0].visitors("/a", Days::ALL), 2);
}

#[test]
fn a_sketch_that_cannot_be_read_is_left_alone_and_its_delta_is_set_aside() {
    let database = database();
    let host = Host::new(false, &database, &[]);
    host.view("/a", 1, "");
    host.flush();
    host.sql("UPDATE tally_sketches SET sketch = x'09' WHERE name = CAST('/a' AS BLOB)");
    host.view("/a", 2, "");
    host.flush();

    assert_eq!(
        host.number("SELECT COUNT(*) FROM tally_sketches WHERE sketch = x'09'"),
        1
    );
    assert_eq!(
        host.number("SELECT COUNT(*) FROM tally_rejected WHERE feature = 'visitors'"),
        1
    );
    assert_eq!(host.visitors("", Days::ALL), 2);
    assert!(!host.end_request());
    host.visitors("/a", Days::ALL);
    assert!(host.end_request());
}
