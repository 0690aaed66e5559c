//! Reads beside a flush.

use super::tallies::{DELTAS, KIND, add, flush, seal, stored_total, total, total_by};
use crate::db::{Db, WaitBudget};
use crate::flush::{land, write_once};
use crate::testing::TestSite;
use std::cell::Cell;

#[test]
fn a_flush_between_the_copy_of_the_deltas_and_the_query_is_not_counted_twice() {
    let site = TestSite::new(&[]);
    let flusher = site.neighbour();
    add(&site, "page", 1);
    flush(&site).unwrap();
    add(&site, "page", 10);

    let queries = Cell::new(0);
    let read = total_by(&site, &|db, _| {
        if queries.replace(queries.get() + 1) == 0 {
            flush(&flusher)?;
        }
        stored_total(db)
    });
    assert_eq!(read, 11);
    assert_eq!(queries.get(), 2, "the read did not meet the flush");
}

#[test]
fn a_count_that_is_cached_asks_the_database_nothing_and_takes_in_new_hits() {
    let site = TestSite::new(&[]);
    add(&site, "page", 1);
    flush(&site).unwrap();
    assert_eq!(total(&site), 1);

    add(&site, "page", 10);
    let edit = |db: &mut Db| db.execute("UPDATE tally_tallies SET `count` = 1000", Vec::new());
    site.database(WaitBudget::Full, edit).unwrap();
    assert_eq!(total(&site), 11);
}

#[test]
fn a_batch_that_is_sealed_and_written_during_a_read_is_not_counted_twice() {
    let site = TestSite::new(&[]);
    let flusher = site.neighbour();
    add(&site, "page", 1);
    flush(&site).unwrap();
    add(&site, "page", 10);

    let has_written = Cell::new(false);
    let read = total_by(&site, &|db, _| {
        if !has_written.replace(true) {
            land::write(&flusher, WaitBudget::Full, &DELTAS, &seal(&flusher, 10))?;
        }
        stored_total(db)
    });
    assert_eq!(read, 11);
}

#[test]
fn a_count_that_was_read_just_before_a_commit_does_not_dip_at_the_acknowledgement() {
    let site = TestSite::new(&[]);
    add(&site, "page", 10);
    let batch = seal(&site, 10);
    site.store.invalidate_cache(KIND);
    assert_eq!(total(&site), 10);

    let write = |db: &mut _| write_once(&site, db, &DELTAS, (batch.id, 0), &batch.copies);
    site.database(WaitBudget::Full, write).unwrap();
    land::acknowledge(&site, &DELTAS, &batch).unwrap();
    assert_eq!(total(&site), 10);
}
