//! What a page asks the database, and what it leaves to others.

use super::host::{Host, INTERVAL, database};
use crate::cache::{self, list};
use crate::db::WaitBudget;
use crate::features::counters::top::{Scope, Top};
use crate::features::counters::{self, Days, KeyHits, Search};
use crate::flush;
use crate::operate::{FEATURES, housekeeping};
use crate::site::LAST_LOSS;
use crate::site::kind::CACHE;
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
fn on_one_host_a_poll_keeps_counts_fresh_until_it_is_time_to_notice_a_persons_edit() {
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
fn polls_confirm_a_count_again_soon_after_each_flush_of_another_host() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    let other = Host::of_pages(&database, &[]);
    host.load(1, 1);
    assert_eq!(host.hits("k1"), 1);
    let after_an_interval = || {
        host.wait(INTERVAL);
        host.hits("k1");
        host.end_request();
        host.hits("k1")
    };
    for round in 1..4 {
        other.hit("k1", 10);
        other.flush();
        assert_eq!(after_an_interval(), 1 + 10 * round);
        // It was loaded in the second of the poll that found the flush, and so for all it knows before that.
        assert_eq!(after_an_interval(), 1 + 10 * round);

        // This edit would show if the count was loaded again.
        host.sql("UPDATE tally_hits SET `count` = `count` + 500");
        assert_eq!(after_an_interval(), 1 + 10 * round);
        host.sql("UPDATE tally_hits SET `count` = `count` - 500");
    }
}

#[test]
fn one_request_claims_the_refresh_of_a_stale_count_and_the_others_show_it_meanwhile() {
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
fn a_request_sees_its_own_hit_in_a_list_that_was_ranked_before_it() {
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
fn a_list_has_a_key_whose_count_shows_another_hosts_flush_before_the_lists_query_does() {
    let half = Seconds(INTERVAL.0 / 2);
    for (is_web, wait) in [
        (false, Seconds::ZERO),
        (true, Seconds::ZERO),
        (true, INTERVAL),
    ] {
        let database = database();
        let host = Host::new(is_web, &database, &[]);
        let other = Host::of_pages(&database, &[]);
        host.load(300, 1);
        assert_eq!(host.top(1, Days::ALL), [pair("k300", 300)]);
        for key in ["k2", "k250"] {
            other.hit(key, 1000);
        }
        other.flush();
        host.wait(half);

        // The list's query has named this key.
        assert_eq!(host.hits("k250"), 1250);
        assert_eq!(host.top(1, Days::ALL), [pair("k250", 1250)]);

        // Only the store names this one, and its count may be stale by now.
        assert_eq!(host.hits("k2"), 1002);
        host.wait(wait);
        host.hit("k2", 500);
        assert_eq!(host.top(1, Days::ALL), [pair("k2", 1502)]);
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
    let query = Top::<KeyHits>::new(1, Scope::of_search(Days::ALL, Search::default()));
    let turn =
        list::wait_for_a_turn(&list::address(&busy_worker, &query), WaitBudget::Page).unwrap();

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
fn a_key_with_more_entries_than_a_step_can_change_stays_right() {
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
fn a_request_refreshes_what_it_has_claimed_even_while_a_flusher_does_all_other_work() {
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
    let deltas = host.site.store.copies(CACHE).unwrap().len();
    assert!(deltas < 2500, "{deltas}");
}

#[test]
fn a_change_whose_maker_was_killed_before_it_could_tell_its_own_host_shows_within_two_intervals() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    host.load(1, 1);
    assert_eq!(host.hits("k1"), 1);
    host.sql("DELETE FROM tally_hits");
    host.on_database(flush::batch_ids::announce);

    host.wait(INTERVAL * 2);
    assert_eq!(host.hits("k1"), 0);
}

#[test]
fn the_fast_path_has_the_site_total_over_minutes_and_flushes() {
    let database = database();
    let host = Host::of_pages(&database, &[]);
    assert_eq!(host.hits(""), 0);
    for minute in 1..8 {
        host.hit("", 3);
        if minute % 3 == 0 {
            host.flush();
        }
        let total = counters::hits_if_fresh(&host.site, b"", Days::ALL);
        assert_eq!(total, Some(3 * minute));
        host.wait(Seconds::MINUTE);
        assert_eq!(host.hits(""), 3 * minute);
        host.end_request();
    }
}

#[test]
fn a_flood_of_cheap_lists_does_not_evict_a_costly_one() {
    let database = database();
    let host = Host::of_pages(&database, &[("max_size", "4M")]);
    host.load(400, 100);
    let list_of = |prefix: &str| {
        counters::top(
            &host.site,
            WaitBudget::Page,
            1,
            Days::ALL,
            prefix.as_bytes(),
        )
        .unwrap();
        host.end_request();
    };
    list_of("");
    for number in 0..3000 {
        list_of(&format!("none {number}"));
    }
    assert!(host.site.store.bytes_of(cache::kind::LISTS) < 1 << 20);

    let heavy_reads = host.site.store.get(cache::slot::HEAVY_READS);
    list_of("");
    assert_eq!(host.site.store.get(cache::slot::HEAVY_READS), heavy_reads);
}
