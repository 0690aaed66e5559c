//! What a page asks the database, and what it leaves to others.

use super::host::{Host, INTERVAL, database};
use crate::db::WaitBudget;
use crate::error::Result;
use crate::features::counters::kind::HITS;
use crate::features::counters::{self, Days};
use crate::flush;
use crate::operate::{FEATURES, housekeeping};
use crate::site::LAST_LOSS;
use crate::site::kind::CACHE;
use crate::store::{Lifetime, Record, Step};
use crate::sys::clock::Clock;
use crate::time::{Day, Seconds};

fn pair(key: &str, hits: i64) -> (String, i64) {
    (key.into(), hits)
}

#[test]
fn a_flush_sends_no_reader_to_the_database() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    let read = || (host.hits("a"), host.hits(""), host.top(1, Days::ALL));
    for round in 1..4 {
        host.hit("a", 10);
        host.hit("", 1);
        let expected = (10 * round, round, vec![pair("a", 10 * round)]);
        if round == 1 {
            assert_eq!(read(), expected);
        }
        host.flush();
        assert_eq!(host.without_the_rows(read), expected);
    }
}

#[test]
fn on_one_host_a_look_keeps_figures_fresh_until_it_is_time_to_notice_a_persons_edit() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    host.load(1, 1);
    assert_eq!(host.hits("k1"), 1);
    host.sql("UPDATE tally_hits SET `count` = 50");

    host.wait(Seconds::minutes(9));
    assert_eq!(host.hits("k1"), 1);
    host.end_request();
    host.wait(Seconds::MINUTE);
    assert_eq!(
        host.hits("k1"),
        1,
        "it is read again only after the response"
    );
    assert!(!host.end_request());
    assert_eq!(host.hits("k1"), 50);
}

#[test]
fn one_request_undertakes_a_figure_that_is_due_and_the_others_show_it_meanwhile() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    let other = Host::of_pages(&database, &[]);
    assert_eq!(host.hits("a"), 0);
    other.hit("a", 5);
    other.flush();
    host.wait(INTERVAL);

    let second_worker = host.site.neighbour();
    second_worker.set_clock(host.site.clock());
    assert_eq!(host.hits("a"), 0);
    assert_eq!(counters::hits(&second_worker, b"a", Days::ALL), Ok(0));
    assert!(host.site.has_postponed() && !second_worker.has_postponed());

    host.end_request();
    assert_eq!(counters::hits(&second_worker, b"a", Days::ALL), Ok(5));
}

#[test]
fn a_request_sees_its_own_hit_in_a_list_that_was_reviewed_before_it() {
    for is_flushed_between in [false, true] {
        let database = database();
        let host = Host::of_pages(&database, &[]);
        host.site.set_clock(Clock::REAL);
        host.load(300, 1);
        assert_eq!(host.top(1, Days::ALL), [pair("k300", 300)]);
        host.end_request();

        host.hit("k2", 1000);
        if is_flushed_between {
            host.flush();
        }
        assert_eq!(host.top(1, Days::ALL), [pair("k2", 1002)]);
    }
}

#[test]
fn a_request_sees_its_own_key_draw_level_whether_or_not_its_count_is_cached() {
    for is_cached in [false, true] {
        let database = database();
        let host = Host::of_pages(&database, &[]);
        host.site.set_clock(Clock::REAL);
        host.load(300, 1);
        assert_eq!(host.top(1, Days::ALL), [pair("k300", 300)]);
        if is_cached {
            assert_eq!(host.hits("k299"), 299);
        }
        host.end_request();

        host.hit("k2", 1);
        assert_eq!(host.top(1, Days::ALL), [pair("k300", 300)]);
        host.hit("k299", 1);
        assert_eq!(host.top(1, Days::ALL), [pair("k299", 300)]);
    }
}

#[test]
fn a_request_with_more_hits_than_it_notes_still_sees_them_all() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    host.site.set_clock(Clock::REAL);
    assert_eq!(host.top(1, Days::ALL), []);
    for number in 0..1000 {
        host.hit(&format!("k{number}"), number);
    }
    assert_eq!(host.top(1, Days::ALL), [pair("k999", 999)]);
}

#[test]
fn a_page_that_cannot_have_its_turn_is_degraded_and_a_worker_reads_the_list_for_the_next() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    host.site.set_clock(Clock::REAL);
    host.load(3, 1);
    let busy_worker = host.site.neighbour();
    let turn = busy_worker
        .store
        .hold(flush::slot::READING, std::time::Duration::ZERO);

    assert_eq!(host.top(1, Days::ALL), []);
    drop(turn);
    assert!(host.end_request());
    assert!(!host.site.was_database_away());

    host.wait(Seconds(2));
    assert_eq!(host.top(1, Days::ALL), [pair("k3", 3)]);
    assert!(!host.end_request());
}

#[test]
fn a_flood_of_reads_keeps_to_the_caches_share_and_evicts_no_list_and_no_note() {
    let database = database();
    let host = Host::of_pages(&database, &[("max_size", "16M")]);
    host.load(3, 1);
    host.top(1, Days::ALL);
    LAST_LOSS.write(&host.site, &"a note").unwrap();

    for round in 0..30 {
        let keys: Vec<_> = (0..2000)
            .map(|number| format!("{round} {number}"))
            .collect();
        let keys: Vec<_> = keys.iter().map(String::as_bytes).collect();
        counters::hits_of_many(&host.site, WaitBudget::Full, &keys, Days::ALL).unwrap();
        host.wait(Seconds(1));
    }
    let share = host.site.store.bytes_of(CACHE) as f64 / f64::from(16 << 20);
    assert!((0.04..0.125).contains(&share), "{share}");
    assert!(LAST_LOSS.read::<String>(&host.site).is_some());

    assert_eq!(host.hits("k3"), 3);
    assert_eq!(
        host.without_the_rows(|| host.top(1, Days::ALL)),
        [pair("k3", 3)]
    );
}

#[test]
fn a_key_with_more_figures_than_a_step_can_change_stays_right() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    let since = |days_ago| Days {
        first: Day(host.site.today().0 - days_ago),
        last: Day::LAST,
    };
    for expected in [1, 2] {
        host.hit("a", 1);
        host.flush();
        for days_ago in 0..100 {
            assert_eq!(
                counters::hits(&host.site, b"a", since(days_ago)),
                Ok(expected)
            );
        }
    }
}

#[test]
fn a_total_does_not_dip_when_the_first_release_acknowledges_a_batch_after_the_read() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    let store = &host.site.store;
    host.hit("a", 5);
    let key = store.key(b"a");
    let change_the_delta = |change: fn(&mut Step, Record) -> Result<()>| {
        store.step(key.shard(), |step| {
            let delta = step.all(HITS)?[0];
            change(step, delta)
        })
    };
    change_the_delta(|step, delta| step.set_lifetime(delta, Lifetime::Sealed(77))).unwrap();
    host.sql("INSERT INTO tally_hits VALUES (CAST('a' AS BLOB), date('now'), 5)");
    host.sql("INSERT INTO tally_batches VALUES (77, 12345, strftime('%s'))");
    store.invalidate_cache(HITS);

    assert_eq!(host.hits("a"), 5);
    change_the_delta(|step, delta| {
        step.remove(delta);
        Ok(())
    })
    .unwrap();
    assert_eq!(host.hits("a"), 5);
}

#[test]
fn a_request_reads_what_it_has_undertaken_even_while_a_flusher_does_all_other_work() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    host.load(1, 1);
    assert_eq!(host.hits("k1"), 1);
    host.sql("UPDATE tally_hits SET `count` = 50");
    host.wait(Seconds::minutes(10));
    assert_eq!(host.hits("k1"), 1);

    housekeeping::serve(&host.site.neighbour(), &FEATURES);
    let due = housekeeping::claim(&host.site, &FEATURES).unwrap();
    due.run(&host.site, &FEATURES, WaitBudget::Housekeeping);
    assert_eq!(host.hits("k1"), 50);
}

#[test]
fn a_page_does_not_look_up_a_whole_backlog_of_keys_that_could_all_lead() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    host.load(300, 1);
    for number in 0..10_000 {
        host.hit(&format!("z{number}"), 250);
    }
    host.end_request();

    assert_eq!(host.top(1, Days::ALL), [pair("k300", 300)]);
    assert!(host.end_request());
    let figures = host.site.store.entries(CACHE).unwrap().len();
    assert!(figures < 2500, "{figures}");
}

#[test]
fn a_change_whose_maker_was_killed_before_it_could_tell_its_own_host_shows_within_two_intervals() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    host.load(1, 1);
    assert_eq!(host.hits("k1"), 1);
    host.sql("DELETE FROM tally_hits");
    host.on_database(flush::read::others::announce);

    host.wait(INTERVAL * 2);
    assert_eq!(host.hits("k1"), 0);
}

#[test]
fn one_flush_of_another_host_has_figures_read_again_once() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    let other = Host::of_pages(&database, &[]);
    let revision_after_a_look = || {
        host.on_database(|db| flush::read::others::look(&host.site, db));
        host.site.store.get(flush::slot::REVISION)
    };
    for flushes in 1..3 {
        other.hit("a", 1);
        other.flush();
        assert_eq!(
            [revision_after_a_look(), revision_after_a_look()],
            [flushes; 2]
        );
    }
}
