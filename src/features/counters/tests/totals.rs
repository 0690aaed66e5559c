//! The table of totals, against the rows that it is derived from.

use super::host::{Host, database};
use crate::db::WaitBudget;
use crate::features::counters::totals_table::{build_in_housekeeping, is_build_due, rebuild};
use crate::features::counters::{self, Days};
use crate::flush;
use crate::site::last_start;
use crate::sys::clock::Deadline;
use crate::time::Seconds;
use std::time::Duration;

fn wrong_totals(host: &Host) -> usize {
    let sums = "SELECT name, SUM(`count`) FROM tally_hits GROUP BY name";
    let totals = "SELECT name, `count` FROM tally_totals";
    host.sql(&format!("{sums} EXCEPT {totals}")).len()
        + host.sql(&format!("{totals} EXCEPT {sums}")).len()
}

fn leader(host: &Host) -> (String, i64) {
    host.top(1, Days::ALL).remove(0)
}

#[test]
fn a_rebuild_corrects_a_persons_edits() {
    let database = database();
    let host = Host::new(false, &database, &[]);
    host.load(600, 100);
    rebuild(&host.site).unwrap();
    assert_eq!(wrong_totals(&host), 0);

    host.sql("UPDATE tally_hits SET `count` = 9 WHERE name = CAST('k1' AS BLOB)");
    host.sql("DELETE FROM tally_hits WHERE name = CAST('k99' AS BLOB)");
    host.sql("INSERT INTO tally_hits VALUES (CAST('new' AS BLOB), '2020-01-01', 7)");
    assert_eq!(wrong_totals(&host), 4);
    rebuild(&host.site).unwrap();
    assert_eq!(wrong_totals(&host), 0);
}

#[test]
fn the_first_list_of_all_time_is_right_and_has_the_totals_built() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    host.load(600, 100);

    assert_eq!(leader(&host), ("k600".into(), 60_000));
    assert!(is_build_due(&host.site));
    while is_build_due(&host.site) {
        let budget = WaitBudget::Housekeeping;
        build_in_housekeeping(&host.site, budget, last_start(budget)).unwrap();
    }
    assert_eq!(wrong_totals(&host), 0);
}

#[test]
fn a_list_from_the_totals_breaks_ties_by_key() {
    let database = database();
    let host = Host::new(false, &database, &[]);
    host.load(600, 100);
    host.sql("UPDATE tally_hits SET `count` = 1");
    rebuild(&host.site).unwrap();
    assert_eq!(leader(&host), ("k1".into(), 100));
    assert!(!host.end_request());
}

#[test]
fn pruning_and_forgetting_keep_the_totals_right() {
    for (keep_totals, expected) in [("0", 3 * 9), ("1", 3 * 100)] {
        let database = database();
        let host = Host::new(
            false,
            &database,
            &[("keep_days", "10"), ("keep_totals", keep_totals)],
        );
        host.load(120, 100);
        rebuild(&host.site).unwrap();
        assert_eq!(host.hits("k3"), 300);

        host.site.store.make_due(flush::slot::PRUNE_AT);
        let flusher = flush::Flusher::new(&host.site, WaitBudget::Full).unwrap();
        flusher
            .prune(&[&counters::HIT_DELTAS], true, |_, _| Ok(()))
            .unwrap();
        drop(flusher);
        host.forget(b"k7");

        assert_eq!([host.hits("k3"), host.hits("k7")], [expected, 0]);
        let since_ever = Days::parse(Some(b"1000-01-01"), None).unwrap();
        assert_eq!(counters::hits(&host.site, b"k3", since_ever), Ok(3 * 9));
        assert_eq!(wrong_totals(&host), 0);
    }
}

#[test]
fn a_total_stops_at_the_largest_number_and_costs_no_hits() {
    let database = database();
    let host = Host::new(false, &database, &[]);
    for _ in 0..3 {
        host.hit("a", i64::MAX as u64 / 2 + 1);
        host.flush();
        host.wait(Seconds::DAY);
    }
    assert_eq!(host.sql("SELECT * FROM tally_hits").len(), 3);
    assert_eq!(
        host.sql("SELECT `count` FROM tally_totals")[0][0].int(),
        i64::MAX
    );
}

#[test]
fn a_list_whose_leaders_a_person_has_deleted_is_degraded_until_the_totals_are_built_anew() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    host.load(900, 100);
    rebuild(&host.site).unwrap();
    host.sql("DELETE FROM tally_hits WHERE `count` > 750");

    assert_eq!(host.top(1, Days::ALL), []);
    assert!(host.end_request());
    rebuild(&host.site).unwrap();
    host.wait(Seconds::minutes(3));
    assert_eq!(leader(&host), ("k750".into(), 75_000));
    assert!(!host.end_request());
}

#[test]
fn a_forgotten_key_does_not_stay_as_the_place_of_a_build() {
    let database = database();
    let host = Host::new(false, &database, &[]);
    host.load(600, 100);
    build_in_housekeeping(
        &host.site,
        WaitBudget::Full,
        Deadline::after(Duration::ZERO),
    )
    .unwrap();
    let place = || host.sql("SELECT `after` FROM tally_totals_check")[0][0].bytes();
    let key = place();
    host.forget(b"k99");
    assert!(!key.is_empty() && place() == key);
    host.forget(&key);
    assert_eq!(place(), b"");
}
