//! Finding the keys that lead in the database.
//!
//! The rows are read in pieces, each a short statement, so that none holds up the writers of an SQLite file or meets a
//! server's timeout. They come by the index of keys or by that of days, whichever leads through fewer.

use super::bounds::Bounds;
use super::leader::Leader;
use super::running_sums::RunningSums;
use super::scope::Scope;
use crate::db::{Db, Dialect, Row, TableName, Value, cells};
use crate::error::Result;
use crate::features::counters::days::Days;
use crate::features::counters::tables::TOTALS;
use crate::values;

const ROWS_A_PIECE: i64 = 10_000;
/// With ten years of rows each, they still make a short statement.
const KEYS_IN_THE_FIRST_PIECE: i64 = 16;
/// On a server, a row that is reached by its day costs about as much as this many that are read in key order.
const COST_BY_DAY_ON_A_SERVER: i64 = 5;
/// Adding up by day takes room for each key, and this many take 17 MB. Past it, the rows are read by key.
const MAX_KEYS_BY_DAY: usize = 900_000;

const IN_THE_KEYS: &str = "`name` BETWEEN ? AND ?";
const ON_THE_DAYS: &str = "`day` BETWEEN ? AND ?";

/// For a table of `name`, `day` and `count`. It names `count` keys.
pub fn leaders_in_rows(
    db: &mut Db,
    table: TableName,
    scope: &Scope,
    count: usize,
) -> Result<Bounds> {
    let table = &db.name(table);
    if is_cheaper_by_day(db, table, scope)?
        && let Some(bounds) = by_day(db, table, scope, count)?
    {
        return Ok(bounds);
    }
    by_key(db, table, scope, count)
}

/// For a list of all time. It names `count` keys.
pub fn leaders_in_totals(db: &mut Db, scope: &Scope, count: usize) -> Result<Bounds> {
    let table = &db.name(TOTALS);
    let bounds = if scope.prefix.is_empty() && scope.search.is_empty() {
        by_total(db, table, count)?
    } else {
        by_key(db, table, scope, count)?
    };
    Ok(bounds.to_be_checked())
}

fn is_cheaper_by_day(db: &mut Db, table: &str, scope: &Scope) -> Result<bool> {
    if scope.days == Days::ALL {
        return Ok(false);
    }
    // SQLite keeps rows in the order in which they were written, which is by day.
    let cost_by_day = match db.dialect() {
        Dialect::Sqlite if scope.prefix.is_empty() => return Ok(true),
        Dialect::Sqlite => 1,
        Dialect::MySql => COST_BY_DAY_ON_A_SERVER,
    };
    let rows_of_the_keys = match scope.prefix[..] {
        [] => db.estimate_rows(table, "TRUE", Vec::new())?,
        _ => db.estimate_rows(table, IN_THE_KEYS, scope.keys().parameters())?,
    };
    if rows_of_the_keys <= ROWS_A_PIECE {
        return Ok(false);
    }
    let rows_on_the_days = db.estimate_rows(table, ON_THE_DAYS, scope.days.parameters())?;
    Ok(rows_on_the_days.saturating_mul(cost_by_day) < rows_of_the_keys)
}

/// The database adds up each key's rows. The days are not in `WHERE`, since one statement could then go through any
/// number of rows before it finds enough keys.
fn by_key(db: &mut Db, table: &str, scope: &Scope, count: usize) -> Result<Bounds> {
    let (hits, days) = if scope.days == Days::ALL {
        ("`count`".into(), Vec::new())
    } else {
        let hits = format!("CASE WHEN {ON_THE_DAYS} THEN `count` ELSE 0 END");
        (hits, scope.days.parameters())
    };
    let sql = format!(
        "SELECT `name`, {}, COUNT(*) FROM `{table}` WHERE {IN_THE_KEYS} GROUP BY `name` ORDER BY `name` LIMIT ?",
        db.dialect().sum_of(&hits)
    );
    let mut sums = RunningSums::new(count);
    let mut rest = scope.keys();
    let mut keys_a_piece = KEYS_IN_THE_FIRST_PIECE;
    loop {
        let parameters = [days.clone(), rest.parameters(), values![keys_a_piece]];
        let piece = db.query(&sql, parameters.concat())?;
        let mut rows = 0;
        for row in &piece {
            let [key, hits, rows_of_the_key] = cells_in(row);
            rows += rows_of_the_key.int();
            if scope.covers(key.as_bytes()) {
                sums.offer(key.as_bytes(), hits.int());
            }
        }
        let Some(last) = piece.get(keys_a_piece as usize - 1) else {
            return Ok(sums.into_bounds());
        };
        rest = rest.after(last[0].as_bytes());
        // The next keys may have many more rows than these, so a piece grows only by steps.
        keys_a_piece = (keys_a_piece * ROWS_A_PIECE / rows.max(1)).clamp(1, keys_a_piece * 8);
    }
}

/// The rows come as they are, and are added up here. None if they have too many keys.
fn by_day(db: &mut Db, table: &str, scope: &Scope, count: usize) -> Result<Option<Bounds>> {
    let dialect = db.dialect();
    let place = dialect.tie_breaker_of_an_index("`name`");
    let select = |condition: &str, order: &str| {
        format!(
            "SELECT `name`, `count`, `day`, {place} FROM `{table}` WHERE {condition} ORDER BY {order} LIMIT {ROWS_A_PIECE}"
        )
    };
    let in_order = format!("`day`, {place}");
    let first_days = select(ON_THE_DAYS, &in_order);
    let rest_of_a_day = select(&format!("`day` = ? AND {place} > ?"), place);
    let later_days = select("`day` > ? AND `day` <= ?", &in_order);

    let mut sums = RunningSums::new(count);
    // The day and place of the last row, if the piece was full.
    let mut add_up = |piece: Vec<Row>| {
        for row in &piece {
            let [key, hits] = cells_in(row);
            if scope.covers(key.as_bytes()) {
                sums.add(key.as_bytes(), hits.int());
            }
        }
        let last = piece.into_iter().nth(ROWS_A_PIECE as usize - 1);
        let end = last.map(|row| {
            let [_, _, day, place] = cells(row);
            (day.text(), dialect.as_stored_bytes(place))
        });
        (end, sums.keys())
    };
    let (mut end, mut keys) = add_up(db.query(&first_days, scope.days.parameters())?);
    while let Some((day, place)) = end {
        if keys > MAX_KEYS_BY_DAY {
            return Ok(None);
        }
        (end, keys) = add_up(db.query(&rest_of_a_day, values![&*day, place])?);
        if end.is_none() {
            (end, keys) = add_up(db.query(&later_days, values![day, scope.days.last.to_string()])?);
        }
    }
    Ok(Some(sums.into_bounds()))
}

/// An index gives one direction only, so the keys that tie for the last place are asked for apart.
fn by_total(db: &mut Db, table: &str, count: usize) -> Result<Bounds> {
    let select = format!("SELECT `name`, `count` FROM `{table}`");
    let sql = format!("{select} ORDER BY `count` DESC LIMIT {count}");
    let mut leaders = leaders_in(db.query(&sql, Vec::new())?);
    if let Some(fewest) = leaders.get(count - 1).map(|last| last.hits) {
        leaders.retain(|leader| leader.hits > fewest);
        let ties = count - leaders.len();
        let sql = format!("{select} WHERE `count` = ? ORDER BY `name` LIMIT {ties}");
        leaders.extend(leaders_in(db.query(&sql, values![fewest])?));
    }
    Ok(Bounds::of_leaders(leaders, count))
}

/// For rows of a name and a count.
fn leaders_in(rows: Vec<Row>) -> Vec<Leader> {
    let leader = |row| {
        let [key, hits] = cells(row);
        Leader {
            key: key.bytes(),
            hits: hits.int(),
        }
    };
    rows.into_iter().map(leader).collect()
}

fn cells_in<const COUNT: usize>(row: &Row) -> [&Value; COUNT] {
    std::array::from_fn(|position| row.get(position).unwrap_or(&Value::Null))
}
