//! A range of keys, for SQL.

use super::record::MOST_KEY_BYTES;
use crate::db::{Db, TableName, Value, cells};
use crate::error::Result;
use crate::values;

/// Both ends are included.
#[derive(Clone)]
pub struct KeyRange {
    pub first: Vec<u8>,
    pub last: Vec<u8>,
}

impl KeyRange {
    pub fn only(key: &[u8]) -> Self {
        Self {
            first: key.into(),
            last: key.into(),
        }
    }

    /// The empty key is never among them.
    pub fn beginning_with(prefix: &[u8]) -> Self {
        let mut last = prefix.to_vec();
        last.resize(MOST_KEY_BYTES.max(prefix.len()), u8::MAX);
        let first = if prefix.is_empty() {
            vec![0]
        } else {
            prefix.into()
        };
        Self { first, last }
    }

    /// The part that comes after a key.
    pub fn after(mut self, key: &[u8]) -> Self {
        self.first = [key, &[0]].concat();
        self
    }

    /// The part that ends with a key, or all of it.
    pub fn up_to(mut self, key: Option<&[u8]>) -> Self {
        if let Some(key) = key {
            self.last = key.into();
        }
        self
    }

    /// For `BETWEEN ? AND ?`.
    pub fn parameters(&self) -> Vec<Value> {
        values![&self.first[..], &self.last[..]]
    }

    /// The key of the row that follows the range's first `rows` in a table. None if it has no more than those.
    pub fn key_past(&self, db: &mut Db, table: TableName, rows: usize) -> Result<Option<Vec<u8>>> {
        let table = db.name(table);
        let sql = format!(
            "SELECT `name` FROM `{table}` WHERE `name` BETWEEN ? AND ? ORDER BY `name` LIMIT 1 OFFSET {rows}"
        );
        let row = db.query(&sql, self.parameters())?.pop();
        Ok(row.map(|row| {
            let [key] = cells(row);
            key.bytes()
        }))
    }
}
