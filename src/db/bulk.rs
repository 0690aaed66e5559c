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
        let head = format!("INSERT INTO `{table}` (`{}`) VALUES ", columns.join("`, `"));
        let marks = format!("({})", marks(columns.len()));
        let most = ROWS_A_STATEMENT.min(MOST_PARAMETERS / columns.len());
        let mut rows = rows.peekable();
        while rows.peek().is_some() {
            let parameters: Vec<_> = rows.by_ref().take(most).flatten().collect();
            let values = vec![marks.as_str(); parameters.len() / columns.len()].join(",");
            self.execute(&format!("{head}{values} {on_duplicate}"), parameters)?;
        }
        Ok(())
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
