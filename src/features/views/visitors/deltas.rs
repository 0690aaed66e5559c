//! What the flush is told about visitors, and how it merges them into the database.

use super::record::{bare_count, sketch_of, value_of};
use super::sketch::Sketch;
use super::{queries, stored};
use crate::cache::per_key;
use crate::db::{Db, Value, cells};
use crate::error::{Result, quoted};
use crate::features::counters::{self, day_of, tag_of};
use crate::features::views::kind;
use crate::features::views::tables::{self, SKETCHES, VISITORS};
use crate::flush::{Deltas, Pruning, export_rows};
use crate::site::Site;
use crate::store::RecordCopy;
use crate::time::Day;
use crate::{crash_point, values};
use std::collections::BTreeMap;

/// A day's sketch is deleted after this many more. Visitors that are flushed later still are all taken for new.
const DAYS_A_SKETCH_IS_KEPT: i32 = 7;
const KEYS_A_STATEMENT: usize = 1000;

pub static DELTAS: Deltas = Deltas {
    name: "visitors",
    kind: kind::VISITORS,
    hits: None,
    tables: |_| tables::of_visitors(),
    write,
    describe,
    export,
    prune,
    write_through: &[
        per_key::write_through::<queries::Total>,
        per_key::write_through::<queries::ByDay>,
    ],
};

fn write(site: &Site, db: &mut Db, deltas: &[RecordCopy]) -> Result<u64> {
    let mut sketches = BTreeMap::<Day, BTreeMap<&[u8], Sketch>>::new();
    let mut bare_counts = Vec::new();
    for delta in deltas {
        let day = counters::place(site, kind::VISITORS, day_of(delta))?;
        match bare_count(delta) {
            0 => {
                let of_the_day = sketches.entry(day).or_default();
                of_the_day
                    .entry(&delta.key)
                    .or_default()
                    .merge(&sketch_of(delta));
            }
            count => bare_counts.push(values![&delta.key[..], day.to_string(), count]),
        }
    }
    for (day, by_key) in sketches {
        for some in Vec::from_iter(by_key).chunks(KEYS_A_STATEMENT) {
            merge(db, day, some)?;
        }
    }
    add_to_counts(db, bare_counts)?;
    Ok(0)
}

fn merge(db: &mut Db, day: Day, sketches: &[(&[u8], Sketch)]) -> Result<()> {
    let table = db.name(SKETCHES);
    let columns = ["name", "day", "sketch"];
    let spelling = day.to_string();
    let row = |key: &[u8], sketch: &Sketch| values![key, &*spelling, &sketch.to_bytes()[..]];
    let keys: Vec<_> = sketches.iter().map(|&(key, _)| key).collect();

    // A row that is not there cannot be locked, and two hosts would each take the other's visitors for new.
    let empty_rows = keys.iter().map(|key| row(key, &Sketch::default()));
    db.insert(
        &table,
        &columns,
        empty_rows,
        &db.dialect().keeping_existing_row("name"),
    )?;
    let mut stored = stored::lock(db, &keys, day)?;

    let mut changed = Vec::new();
    let mut gains = Vec::new();
    for (key, more) in sketches {
        let before = stored.remove(*key).unwrap_or_default();
        let mut after = before.clone();
        let gain = after.merge(more);
        if after != before {
            changed.push(row(key, &after));
            gains.push(values![*key, &*spelling, gain]);
        }
    }
    db.insert_or_replace(&table, &columns, changed.into_iter())?;
    crash_point!("sketches-merged");
    add_to_counts(db, gains)
}

fn add_to_counts(db: &mut Db, rows: Vec<Vec<Value>>) -> Result<()> {
    db.add_counts(
        &db.name(VISITORS),
        &["name", "day", "count"],
        rows.into_iter(),
    )
}

fn describe(delta: &RecordCopy) -> String {
    let count = bare_count(delta) + sketch_of(delta).visitors();
    format!(
        "{count} visitors of {} on {}",
        quoted(&delta.key),
        day_of(delta).roughly()
    )
}

/// A sketch stands for its share of the day's count, and a bare count for any rest.
fn export(_: &Site, db: &mut Db, offset: usize) -> Result<Vec<RecordCopy>> {
    let table = db.name(VISITORS);
    let columns = format!(
        "`name`, `day`, `count`, \
         (SELECT `sketch` FROM `{}` AS s WHERE s.`name` = `{table}`.`name` AND s.`day` = `{table}`.`day`)",
        db.name(SKETCHES)
    );
    let mut deltas = Vec::new();
    for row in export_rows(db, &table, &columns, offset)? {
        let [key, day, count, sketch] = cells(row);
        let Some(day) = Day::parse(&day.bytes()) else {
            continue;
        };
        let delta = |value| RecordCopy::new(key.bytes(), tag_of(day.into()), value);
        let mut rest = count.int();
        if let Some(sketch) = Sketch::from_bytes(&sketch.bytes()) {
            rest = rest.saturating_sub(sketch.visitors());
            deltas.push(delta(value_of(&sketch)));
        }
        if rest != 0 {
            deltas.push(delta(vec![rest as u64]));
        }
    }
    Ok(deltas)
}

fn prune(site: &Site, db: &mut Db, pruning: Pruning) -> Result<()> {
    if !tables::is_in_use(site, db, SKETCHES)? {
        return Ok(());
    }
    let days_kept = match site.settings.keep_days {
        0 => DAYS_A_SKETCH_IS_KEPT,
        days => (days - 1).min(DAYS_A_SKETCH_IS_KEPT.into()) as i32,
    };
    let first_kept = Day(site.day_at(pruning.now)?.0 - days_kept);
    db.prune(
        &db.name(SKETCHES),
        "`day` < ?",
        values![first_kept.to_string()],
        pruning.deadline,
    )?;
    counters::prune_old_days(site, db, pruning, (kind::VISITORS, VISITORS), |_, _| Ok(()))
}
