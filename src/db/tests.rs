//! [`Db`] on real SQLite files.

use super::ColumnType::{BigInt, Count, Untyped, VarChar};
use super::*;
use crate::sys::clock::Deadline;
use crate::testing::for_seeds;
use crate::values;
use fastrand::Rng;
use std::collections::BTreeMap;
use std::time::Duration;

const AMPLE: Duration = Duration::from_secs(60);
const BRIEF: Duration = Duration::from_millis(30);
/// A read that ends only by being stopped.
const ENDLESS: &str = "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) \
                       SELECT COUNT(*) FROM `up`";

/// A folder with an embedded database, which several connections can share.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn try_connect(&self, database: &Database) -> Result<Db> {
        let folder = Folder::create(self.0.path()).unwrap();
        Db::connect(database, &folder, Wait::for_each_answer(AMPLE), 0)
    }

    /// A connection to the embedded database, in which [`counts_table`] exists.
    fn connect(&self) -> Db {
        let mut db = self.try_connect(&Database::Embedded).unwrap();
        db.command("PRAGMA synchronous = OFF").unwrap();
        db.create(&counts_table()).unwrap();
        db
    }
}

fn counts_table() -> Table {
    Table::named("tally_counts")
        .key("id", BigInt)
        .column("count", Count)
}

fn add(db: &mut Db, id: i64, count: i64) -> Result<()> {
    db.add_counts(
        "tally_counts",
        &["id", "count"],
        [values![id, count]].into_iter(),
    )
}

fn counts(db: &mut Db) -> BTreeMap<i64, i64> {
    let mut counts = BTreeMap::new();
    for row in db
        .query("SELECT `id`, `count` FROM `tally_counts`", Vec::new())
        .unwrap()
    {
        let [id, count] = cells(row);
        counts.insert(id.int(), count.int());
    }
    counts
}

fn fill(db: &mut Db, rows: i64) {
    let rows = (0..rows).map(|id| values![id, 1]);
    db.insert("tally_counts", &["id", "count"], rows, "")
        .unwrap();
}

fn random_value(rng: &mut Rng) -> Value {
    let length = rng.usize(..40);
    match rng.u8(..5) {
        0 => Value::Null,
        1 => Value::Int(rng.i64(..)),
        2 => Value::Int(rng.choice([i64::MIN, -1, 0, i64::MAX]).unwrap()),
        3 => Value::Blob((0..length).map(|_| rng.u8(..)).collect()),
        _ => {
            let awkward = ['\0', '\'', '`', '?', '0', ' ', 'é', '🦀'];
            let text: String = (0..length).map(|_| rng.choice(awkward).unwrap()).collect();
            text.into()
        }
    }
}

/// Numbers of rows on either side of what one statement takes.
fn row_count(rng: &mut Rng) -> usize {
    rng.choice([0, 1, 999, 1000, 1001, 2000, 2001]).unwrap()
}

#[test]
fn values_come_back_as_they_went_in() {
    let scratch = Scratch::new();
    let mut db = scratch.connect();
    db.create(&Table::named("tally_any").nullable("value", Untyped))
        .unwrap();
    for_seeds(20, |rng| {
        let rows: Vec<Row> = (0..50).map(|_| vec![random_value(rng)]).collect();
        db.command("DELETE FROM `tally_any`").unwrap();
        db.insert("tally_any", &["value"], rows.iter().cloned(), "")
            .unwrap();
        let read = db.query("SELECT `value` FROM `tally_any` ORDER BY rowid", Vec::new());
        assert_eq!(read.unwrap(), rows);
    });
}

#[test]
fn added_counts_agree_with_a_map() {
    for_seeds(10, |rng| {
        let scratch = Scratch::new();
        let mut db = scratch.connect();
        let mut expected = BTreeMap::new();
        for _ in 0..3 {
            let mut rows = Vec::new();
            for _ in 0..row_count(rng) {
                let id = rng.i64(0..1500);
                let count = rng.i64(1..1000);
                *expected.entry(id).or_insert(0) += count;
                rows.push(values![id, count]);
            }
            db.add_counts("tally_counts", &["id", "count"], rows.into_iter())
                .unwrap();
        }
        assert_eq!(counts(&mut db), expected);
    });
}

#[test]
fn inserts_that_keep_existing_rows_agree_with_a_map() {
    for_seeds(10, |rng| {
        let scratch = Scratch::new();
        let mut db = scratch.connect();
        let keeping = db.dialect().keeping_existing_row("id");
        let mut expected = BTreeMap::new();
        for _ in 0..3 {
            let mut rows = Vec::new();
            for _ in 0..row_count(rng) {
                let id = rng.i64(0..5000);
                let count = rng.i64(..);
                expected.entry(id).or_insert(count);
                rows.push(values![id, count]);
            }
            db.insert("tally_counts", &["id", "count"], rows.into_iter(), &keeping)
                .unwrap();
        }
        assert_eq!(counts(&mut db), expected);
    });
}

#[test]
fn a_sum_stops_at_the_largest_number() {
    let scratch = Scratch::new();
    let mut db = scratch.connect();
    let sql = format!(
        "SELECT {} FROM `tally_counts`",
        db.dialect().sum_of("`count`")
    );
    let mut saturated = 0;
    for_seeds(40, |rng| {
        db.command("DELETE FROM `tally_counts`").unwrap();
        let mut expected = 0_i64;
        for id in 0..rng.i64(0..8) {
            let count = rng.i64(0..i64::MAX / 2);
            add(&mut db, id, count).unwrap();
            expected = expected.saturating_add(count);
        }
        assert_eq!(db.number(&sql, Vec::new()), Ok(expected));
        saturated += usize::from(expected == i64::MAX);
    });
    assert!(saturated > 0);
}

#[test]
fn a_count_that_would_overflow_is_refused_and_stays_whole() {
    let scratch = Scratch::new();
    let mut db = scratch.connect();
    add(&mut db, 1, i64::MAX).unwrap();
    assert_eq!(failure_of(&add(&mut db, 1, 1)), Some(Failure::Content));
    assert_eq!(counts(&mut db), [(1, i64::MAX)].into());
}

#[test]
fn a_transaction_lands_whole_or_not_at_all() {
    for_seeds(5, |rng| {
        let scratch = Scratch::new();
        let mut db = scratch.connect();
        let mut expected = BTreeMap::new();
        for _ in 0..30 {
            let ids: Vec<i64> = (0..rng.usize(..5)).map(|_| rng.i64(0..10)).collect();
            let fails = rng.bool();
            db.reuse(db.wait);
            let outcome = db.transaction(|db| {
                for id in &ids {
                    add(db, *id, 1)?;
                }
                if fails {
                    db.command("SELECT `missing` FROM `tally_counts`")?;
                }
                Ok(())
            });
            assert_eq!(outcome.is_err(), fails);
            assert_eq!(db.may_have_committed, !fails);
            if !fails {
                for id in ids {
                    *expected.entry(id).or_insert(0) += 1;
                }
            }
        }
        assert_eq!(counts(&mut scratch.connect()), expected);
    });
}

#[test]
fn a_transaction_is_tried_again_only_for_what_may_pass() {
    for (failure, retries_locks, expected_tries) in [
        (Failure::Conflict, false, 3),
        (Failure::Locked, true, 3),
        (Failure::Locked, false, 1),
        (Failure::Duplicate, true, 1),
    ] {
        let scratch = Scratch::new();
        let mut db = scratch.connect();
        db.wait.retries_locks = retries_locks;
        let mut tries = 0;
        let outcome = db.transaction(|db| {
            tries += 1;
            add(db, 1, 1)?;
            if tries < 3 {
                return Err(Error::database(failure, "planned"));
            }
            Ok(())
        });
        assert_eq!(tries, expected_tries, "{failure:?}");
        let landed: i64 = counts(&mut db).values().sum();
        assert_eq!(landed, i64::from(outcome.is_ok()), "{failure:?}");
    }
}

#[test]
fn a_transaction_that_always_loses_gives_up() {
    let scratch = Scratch::new();
    let mut db = scratch.connect();
    db.reuse(Wait::for_each_answer(BRIEF));
    let outcome: Result<()> =
        db.transaction(|_| Err(Error::database(Failure::Conflict, "planned")));
    assert_eq!(failure_of(&outcome), Some(Failure::Conflict));
}

#[test]
fn with_no_time_to_roll_back_the_connection_is_closed() {
    let scratch = Scratch::new();
    let mut db = scratch.connect();
    let outcome: Result<()> = db.transaction(|db| {
        add(db, 1, 1)?;
        db.wait.end = Some(Deadline::after(Duration::ZERO));
        Err(Wait::used_up())
    });
    assert_eq!(failure_of(&outcome), Some(Failure::OutOfTime));
    assert!(!db.is_connected());
    db.reuse(Wait::for_each_answer(AMPLE));
    assert_eq!(failure_of(&add(&mut db, 1, 1)), Some(Failure::Away));
    assert!(counts(&mut scratch.connect()).is_empty());
}

#[test]
fn a_snapshot_does_not_see_what_lands_meanwhile() {
    let scratch = Scratch::new();
    let mut reader = scratch.connect();
    let mut writer = scratch.connect();
    let seen = reader.snapshot(|reader| {
        assert!(counts(reader).is_empty());
        add(&mut writer, 1, 1)?;
        Ok(counts(reader))
    });
    assert!(seen.unwrap().is_empty());
    assert_eq!(counts(&mut reader), [(1, 1)].into());
}

#[test]
fn a_snapshot_is_taken_again_after_a_conflict_and_not_after_a_lock() {
    let scratch = Scratch::new();
    let mut db = scratch.connect();
    for (failure, expected) in [(Failure::Conflict, Some(2)), (Failure::Locked, None)] {
        let mut tries = 0;
        let outcome = db.snapshot(|_| {
            tries += 1;
            match tries {
                1 => Err(Error::database(failure, "in the way")),
                _ => Ok(tries),
            }
        });
        assert_eq!(outcome.ok(), expected);
    }
}

#[test]
fn anothers_lock_is_blamed_only_after_a_fair_wait() {
    let scratch = Scratch::new();
    let mut holder = scratch.connect();
    let mut db = scratch.connect();
    holder.command("BEGIN IMMEDIATE").unwrap();

    db.reuse(Wait::for_each_answer(BRIEF));
    let outcome = db.transaction(|db| add(db, 1, 1));
    assert_eq!(failure_of(&outcome), Some(Failure::Locked));

    db.reuse(Wait::for_each_answer(AMPLE));
    db.wait.end = Some(Deadline::after(BRIEF));
    assert_eq!(failure_of(&add(&mut db, 1, 1)), Some(Failure::OutOfTime));

    holder.command("COMMIT").unwrap();
    db.reuse(Wait::for_each_answer(AMPLE));
    assert_eq!(add(&mut db, 1, 1), Ok(()));
}

#[test]
fn a_slow_read_is_stopped_and_costs_nothing_else() {
    let scratch = Scratch::new();
    let mut db = scratch.connect();
    db.reuse(Wait::for_each_answer(BRIEF));
    assert_eq!(db.number(ENDLESS, Vec::new()), Err(too_slow("up")));
    assert_eq!(db.number("SELECT 7", Vec::new()), Ok(7));
}

#[test]
fn each_refusal_has_its_failure_and_keeps_the_connection() {
    let scratch = Scratch::new();
    let mut db = scratch.connect();
    add(&mut db, 1, 1).unwrap();
    let insert = "INSERT INTO `tally_counts` VALUES (?, ?)";
    for (sql, parameters, failure) in [
        (insert, values![1, 1], Failure::Duplicate),
        (insert, values![2, Value::Null], Failure::Content),
        (
            insert,
            values![Value::Text(vec![0xff]), 1],
            Failure::Content,
        ),
        ("SELECT 1 FROM `missing`", Vec::new(), Failure::MissingTable),
        (
            "SELECT `missing` FROM `tally_counts`",
            Vec::new(),
            Failure::Schema,
        ),
    ] {
        assert_eq!(
            failure_of(&db.execute(sql, parameters)),
            Some(failure),
            "{sql}"
        );
        assert!(db.is_connected());
    }
}

#[test]
fn a_dry_run_changes_nothing_and_names_the_table_that_lacks_a_column() {
    let scratch = Scratch::new();
    let mut db = scratch.connect();
    add(&mut db, 1, 1).unwrap();
    db.dry_run("DELETE FROM `tally_counts`").unwrap();
    assert_eq!(counts(&mut db).len(), 1);
    let error = db
        .dry_run("UPDATE `tally_counts` SET `missing` = 1")
        .unwrap_err();
    assert!(
        error.to_string().ends_with(", for the table tally_counts"),
        "{error}"
    );
}

#[test]
fn tables_are_created_only_once_one_is_missed() {
    let scratch = Scratch::new();
    let mut db = scratch.try_connect(&Database::Embedded).unwrap();
    assert_eq!(db.has_table("tally_counts"), Ok(false));
    db.with_tables(|| vec![counts_table()], |db| add(db, 1, 1))
        .unwrap();
    db.with_tables(|| panic!("none is missing"), |db| add(db, 1, 1))
        .unwrap();
    assert_eq!(counts(&mut db), [(1, 2)].into());

    let outcome = db.with_tables(|| vec![counts_table()], |db| db.columns("unlisted"));
    assert_eq!(failure_of(&outcome), Some(Failure::MissingTable));
}

#[test]
fn an_existing_table_is_never_altered() {
    let scratch = Scratch::new();
    let mut db = scratch.connect();
    db.create(&counts_table().column("more", BigInt).indexed("count"))
        .unwrap();
    assert_eq!(db.may_create(), Ok(true));
    let made = "SELECT COUNT(*) FROM sqlite_master WHERE sql IS NOT NULL";
    assert_eq!(db.number(made, Vec::new()), Ok(1));
    assert_eq!(db.columns("tally_counts").unwrap().len(), 2);
}

#[test]
fn prune_deletes_all_that_meets_the_condition_and_nothing_else() {
    for old in [0, 4999, 5000, 5001, 10_000] {
        let scratch = Scratch::new();
        let mut db = scratch.connect();
        fill(&mut db, old + 3);
        db.prune(
            "tally_counts",
            "`id` < ?",
            values![old],
            Deadline::after(AMPLE),
        )
        .unwrap();
        let left: Vec<i64> = counts(&mut db).into_keys().collect();
        assert_eq!(left, [old, old + 1, old + 2]);
    }
}

#[test]
fn prune_stops_after_one_round_when_time_is_up() {
    let scratch = Scratch::new();
    let mut db = scratch.connect();
    fill(&mut db, 5010);
    let over = Deadline::after(Duration::ZERO);
    db.prune("tally_counts", "1", Vec::new(), over).unwrap();
    assert_eq!(counts(&mut db).len(), 10);
    assert_eq!(db.prune("missing", "1", Vec::new(), over), Ok(()));
}

#[test]
fn columns_are_found_as_they_were_declared() {
    let scratch = Scratch::new();
    let mut db = scratch.connect();
    let table = Table::named("people")
        .serial_key("id")
        .unique("name", VarChar(20))
        .defaulted("visits", BigInt, "0")
        .nullable("note", Untyped);
    db.create(&table).unwrap();
    let mut required = Vec::new();
    let mut unique = Vec::new();
    for column in db.columns("people").unwrap() {
        if column.is_required {
            required.push(column.name.clone());
        }
        if db.is_unique("people", &column).unwrap() {
            unique.push(column.name);
        }
    }
    assert_eq!(required, ["name"]);
    assert_eq!(unique, ["id", "name"]);

    assert!(db.columns_to_fill("people", &["NAME"]).unwrap().is_empty());
    let error = db.columns_to_fill("people", &["visits"]).unwrap_err();
    assert!(error.to_string().contains("has a column name,"), "{error}");
}

#[test]
fn only_tallys_own_database_is_switched_to_a_log() {
    let scratch = Scratch::new();
    let applications = Database::Sqlite(scratch.0.path().join("application.sqlite"));
    for (database, expected) in [(Database::Embedded, "wal"), (applications, "delete")] {
        let mut db = scratch.try_connect(&database).unwrap();
        let mode = db.first_cell("PRAGMA journal_mode", Vec::new());
        assert_eq!(mode, Ok(Some(expected.into())));
    }
}

#[test]
fn the_log_is_emptied_unless_a_reader_needs_it() {
    let scratch = Scratch::new();
    let log = scratch.0.path().join(format!("{EMBEDDED_FILE}-wal"));
    let mut db = scratch.connect();
    let mut reader = scratch.connect();
    let while_reading = reader.snapshot(|reader| {
        counts(reader);
        add(&mut db, 1, 1)?;
        db.reuse(Wait::for_each_answer(BRIEF));
        db.empty_the_log()
    });
    assert!(matches!(while_reading, Err(Error::Busy(_))));
    db.empty_the_log().unwrap();
    assert_eq!(log.metadata().unwrap().len(), 0);
}

#[test]
fn a_file_that_cannot_be_used_means_that_the_database_is_away() {
    let scratch = Scratch::new();
    let folder = scratch.0.path();
    std::fs::write(folder.join("garbage"), [7; 4096]).unwrap();
    std::fs::write(folder.join("empty"), []).unwrap();
    std::os::unix::fs::symlink(folder.join("empty"), folder.join("link")).unwrap();
    for name in ["garbage", "link", "missing/folder"] {
        let outcome = scratch.try_connect(&Database::Sqlite(folder.join(name)));
        assert_eq!(failure_of(&outcome), Some(Failure::Away), "{name}");
    }
}
