//! Comparing the totals of a range of keys with their rows.

use crate::db::{Db, cells};
use crate::error::Result;
use crate::features::counters::key_range::KeyRange;
use crate::features::counters::tables::{HITS, TOTALS};
use std::collections::BTreeMap;

/// Adding these up takes some tens of milliseconds.
const ROWS_A_PIECE: usize = 20_000;

pub struct Piece {
    /// None if it reaches to the end of the keys.
    pub last_key: Option<Vec<u8>>,
    /// What to add to the total of each key whose total is wrong, in key order.
    pub corrections: Vec<(Vec<u8>, i64)>,
    /// How many rows of hits it has.
    pub rows: u64,
}

impl Piece {
    /// The caller is in a snapshot, so that both tables are seen at one instant.
    pub fn after(db: &mut Db, key: &[u8]) -> Result<Self> {
        let rest = KeyRange::beginning_with(b"").after(key);
        let ends = [
            rest.key_past(db, HITS, ROWS_A_PIECE)?,
            rest.key_past(db, TOTALS, ROWS_A_PIECE)?,
        ];
        let last_key = ends.into_iter().flatten().min();
        let range = rest.up_to(last_key.as_deref()).parameters();

        let mut differences = BTreeMap::new();
        let mut rows = 0;
        let sql = format!(
            "SELECT `name`, {}, COUNT(*) FROM `{}` WHERE `name` BETWEEN ? AND ? GROUP BY `name`",
            db.dialect().sum_of("`count`"),
            db.name(HITS)
        );
        for row in db.query(&sql, range.clone())? {
            let [key, sum, row_count] = cells(row);
            differences.insert(key.bytes(), sum.int());
            rows += row_count.int() as u64;
        }
        let sql = format!(
            "SELECT `name`, `count` FROM `{}` WHERE `name` BETWEEN ? AND ?",
            db.name(TOTALS)
        );
        for row in db.query(&sql, range)? {
            let [key, total] = cells(row);
            let difference: &mut i64 = differences.entry(key.bytes()).or_default();
            *difference = difference.saturating_sub(total.int());
        }

        differences.retain(|_, difference| *difference != 0);
        Ok(Self {
            last_key,
            corrections: Vec::from_iter(differences),
            rows,
        })
    }
}
