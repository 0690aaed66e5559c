//! Statements that cover many rows.

use super::{Connection, Db, Value};
use crate::error::Result;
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
        let row = format!("({})", marks(columns.len()));
        let rows = vec![row.as_str(); parameters.len() / columns.len()].join(",");
        let sql = format!(
            "INSERT INTO `{table}` (`{}`) VALUES {rows} {on_duplicate}",
            columns.join("`, `")
        );
        self.execute(&sql, parameters).map(drop)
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
        let clause = match &self.connection {
            // MySQL has deprecated VALUES(), and MariaDB lacks its replacement.
            Some(Connection::MySql(connection)) if connection.session.has_row_aliases => {
                format!("AS fresh ON DUPLICATE KEY UPDATE {sum} fresh.`count`")
            }
            Some(Connection::MySql(_)) => format!("ON DUPLICATE KEY UPDATE {sum} VALUES(`count`)"),
            _ => format!("ON CONFLICT DO UPDATE SET {sum} excluded.`count`"),
        };
        self.insert(table, columns, rows, &clause)
    }

    /// The clause by which an insert leaves an existing row alone. `INSERT IGNORE` would also truncate values.
    pub fn ignoring(&self, column: &str) -> String {
        match self.is_mysql {
            true => format!("ON DUPLICATE KEY UPDATE `{column}` = `{column}`"),
            false => "ON CONFLICT DO NOTHING".into(),
        }
    }

    /// Deletes old rows a few thousand at a time, until none is left or time is up.
    pub fn prune(
        &mut self,
        table: &str,
        condition: &str,
        parameters: Vec<Value>,
        deadline: Deadline,
    ) -> Result<()> {
        let sql = match self.is_mysql {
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

/// `?,?,…`
pub fn marks(count: usize) -> String {
    vec!["?"; count].join(",")
}
