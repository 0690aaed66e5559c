//! Statements that cover many rows.

use super::{Column, Connection, Db, Value};
use crate::error::{Failure, Result};
use crate::sys::clock::Deadline;

const ROWS_A_STATEMENT: usize = 1000;
const MOST_PARAMETERS: usize = 30_000;

impl Db {
    /// Inserts rows, many to a statement. `on_duplicate` comes from `ignoring`, or is empty.
    pub fn insert(
        &mut self,
        table: &str,
        columns: &[&str],
        rows: impl Iterator<Item = impl IntoIterator<Item = Value>>,
        on_duplicate: &str,
    ) -> Result<()> {
        let most_rows = ROWS_A_STATEMENT.min(MOST_PARAMETERS / columns.len());
        let most_bytes = self.largest_statement() / 2;
        let mut parameters = Vec::new();
        let mut bytes = 0;
        for row in rows {
            let earlier = parameters.len();
            parameters.extend(row);
            bytes += parameters[earlier..]
                .iter()
                .map(Value::wire_bytes)
                .sum::<usize>();
            if parameters.len() == most_rows * columns.len() || bytes >= most_bytes {
                self.insert_once(
                    table,
                    columns,
                    std::mem::take(&mut parameters),
                    on_duplicate,
                )?;
                bytes = 0;
            }
        }
        if parameters.is_empty() {
            return Ok(());
        }
        self.insert_once(table, columns, parameters, on_duplicate)
    }

    fn insert_once(
        &mut self,
        table: &str,
        columns: &[&str],
        parameters: Vec<Value>,
        on_duplicate: &str,
    ) -> Result<()> {
        let rows = parameters.len() / columns.len();
        let sql = |more: &[Column]| {
            let names: String = more
                .iter()
                .map(|column| format!(", {}", column.quoted()))
                .collect();
            let defaults: String = more
                .iter()
                .map(|column| format!(",{}", column.implicit_default()))
                .collect();
            let row = format!("({}{defaults})", placeholders(columns.len()));
            let values = vec![row.as_str(); rows].join(",");
            format!(
                "INSERT INTO `{table}` (`{}`{names}) VALUES {values} {on_duplicate}",
                columns.join("`, `")
            )
        };
        // Tally's own tables have no further columns, so their many rows need not be kept for a second try.
        if is_own(table) {
            return self.execute(&sql(&[]), parameters).map(drop);
        }
        match self.execute(&sql(&[]), parameters.clone()) {
            // Tally's session is strict, where the application's may never have been.
            Err(error) if error.failure() == Some(Failure::Schema) => {
                let more = self.columns_to_fill(table, columns)?;
                if more.is_empty() {
                    return Err(error);
                }
                self.execute(&sql(&more), parameters).map(drop)
            }
            outcome => outcome.map(drop),
        }
    }

    /// In bytes.
    fn largest_statement(&self) -> usize {
        match &self.connection {
            Some(Connection::MySql(connection)) => connection.session.largest_packet,
            _ => usize::MAX,
        }
    }

    /// Inserts rows whose last column is `count`, or adds to the count of a row that is there.
    pub fn add_counts(
        &mut self,
        table: &str,
        columns: &[&str],
        rows: impl Iterator<Item = impl IntoIterator<Item = Value>>,
    ) -> Result<()> {
        let sum = format!("`count` = COALESCE(`{table}`.`count`, 0) +");
        let key = columns[..columns.len() - 1].join("`, `");
        let clause = match &self.connection {
            // MySQL has deprecated VALUES(), and MariaDB lacks its replacement.
            Some(Connection::MySql(connection)) if connection.session.has_row_aliases => {
                format!("AS fresh ON DUPLICATE KEY UPDATE {sum} fresh.`count`")
            }
            Some(Connection::MySql(_)) => format!("ON DUPLICATE KEY UPDATE {sum} VALUES(`count`)"),
            _ => format!("ON CONFLICT (`{key}`) DO UPDATE SET {sum} excluded.`count`"),
        };
        let still = if is_own(table) {
            String::new()
        } else {
            self.holding_still(table, columns)?
        };
        self.insert(table, columns, rows, &format!("{clause}{still}"))
    }

    /// Deletes old rows a few thousand at a time, until none is left or time is up.
    pub fn prune(
        &mut self,
        table: &str,
        condition: &str,
        parameters: Vec<Value>,
        deadline: Deadline,
    ) -> Result<()> {
        let sql = match self.is_mysql() {
            true => format!("DELETE FROM `{table}` WHERE {condition} LIMIT 5000"),
            false => format!(
                "DELETE FROM `{table}` WHERE rowid IN (SELECT rowid FROM `{table}` WHERE {condition} LIMIT 5000)"
            ),
        };
        if self.has_table(table)? {
            while self.transaction(|db| db.execute(&sql, parameters.clone()))? == 5000
                && !deadline.passed()
            {}
        }
        Ok(())
    }
}

/// Any other table may be the application's, and have further columns.
fn is_own(table: &str) -> bool {
    table.starts_with("tally_")
}

/// `?,?,…`
pub fn placeholders(count: usize) -> String {
    vec!["?"; count].join(",")
}
