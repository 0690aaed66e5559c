//! MySQL and SQLite behind one interface. Names are quoted with backticks, which both understand.

mod bulk;
mod column;
mod column_type;
mod dialect;
mod mysql;
mod schema;
mod sqlite;
mod statement;
mod superseded;
mod table;
mod transaction;
mod value;
mod wait;
mod zone;

pub use bulk::placeholders;
pub use column::{Column, Holds};
pub use column_type::ColumnType;
pub use dialect::Dialect;
pub use sqlite::SIDE_FILES;
pub use superseded::marks;
pub use table::Table;
pub use value::{Row, Value};
pub use wait::{Patience, Wait};

use crate::error::{Error, Failure, Result};
use crate::settings::Database;
use crate::sys::folder::Folder;
use std::collections::HashMap;

pub const EMBEDDED_FILE: &str = "tally.sqlite";

/// What a statement gave back.
struct Answer {
    rows: Vec<Row>,
    /// The rows that a change found, whether or not they were different afterwards.
    found: u64,
}

enum Connection {
    MySql(Box<mysql::Connection>),
    Sqlite(rusqlite::Connection),
}

pub struct Db {
    /// None after a failure of the link: a connection that timed out answers with the previous query's rows.
    connection: Option<Connection>,
    dialect: Dialect,
    pub wait: Wait,
    /// Of the tables that the current caller has looked at.
    known_columns: HashMap<String, Vec<Column>>,
    /// Which of the database's addresses this is.
    pub address: usize,
    /// A `COMMIT` has been sent since this was last cleared.
    pub may_have_committed: bool,
}

impl Db {
    /// Tries each address, starting with number `first`.
    pub fn connect(database: &Database, folder: &Folder, wait: Wait, first: usize) -> Result<Self> {
        let (connection, address) = match database {
            Database::MySql(settings) => {
                let (connection, address) =
                    wait.excusing(|| mysql::connect(settings, wait, first))?;
                (Connection::MySql(Box::new(connection)), address)
            }
            Database::Embedded => (Connection::Sqlite(sqlite::open_embedded(folder, wait)?), 0),
            Database::Sqlite(path) => (Connection::Sqlite(sqlite::open_path(path, wait)?), 0),
        };
        Ok(Self {
            dialect: match connection {
                Connection::MySql(_) => Dialect::MySql,
                Connection::Sqlite(_) => Dialect::Sqlite,
            },
            connection: Some(connection),
            wait,
            known_columns: HashMap::new(),
            address,
            may_have_committed: false,
        })
    }

    /// Readies a connection that was kept for its next caller.
    pub fn take_up(&mut self, wait: Wait) {
        self.wait = wait;
        self.may_have_committed = false;
        self.known_columns.clear();
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    fn run(&mut self, sql: &str, parameters: Vec<Value>) -> Result<Answer> {
        let wait = self.wait;
        let outcome = wait.excusing(|| match &mut self.connection {
            Some(Connection::MySql(connection)) => connection.run(sql, parameters, wait),
            Some(Connection::Sqlite(connection)) => sqlite::run(connection, sql, &parameters, wait),
            None => Err(Error::database(
                Failure::Away,
                "the connection to the database was lost",
            )),
        });
        let is_away = outcome
            .as_ref()
            .is_err_and(|error| error.failure() == Some(Failure::Away));
        if is_away
            || matches!(&self.connection, Some(Connection::MySql(connection)) if connection.is_cut_off)
        {
            self.disconnect();
        }
        outcome.map_err(|error| naming_the_table(error, sql))
    }

    /// Closes the link without the goodbye that could wait for a stalled server.
    fn disconnect(&mut self) {
        self.connection = None;
    }

    /// For a connection that belongs to the parent of this process.
    pub fn abandon(mut self) {
        match self.connection.take() {
            // Dropping it would take the parent's socket out of the poll set that the two share.
            Some(Connection::MySql(connection)) => std::mem::forget(connection),
            Some(Connection::Sqlite(connection)) => sqlite::abandon(connection),
            None => {}
        }
    }

    /// Leaves all that is committed in SQLite's own file, and nothing in its write-ahead log.
    pub fn empty_the_log(&mut self) -> Result<()> {
        if !self.is_mysql() && self.number("PRAGMA wal_checkpoint(TRUNCATE)", Vec::new())? != 0 {
            return Err(Error::Busy("reading the SQLite database"));
        }
        Ok(())
    }

    pub fn query(&mut self, sql: &str, parameters: Vec<Value>) -> Result<Vec<Row>> {
        self.run(sql, parameters).map(|answer| answer.rows)
    }

    /// The first column of the first row, or 0.
    pub fn number(&mut self, sql: &str, parameters: Vec<Value>) -> Result<i64> {
        Ok(self
            .query(sql, parameters)?
            .first()
            .map_or(0, |row| row[0].int()))
    }

    pub fn execute(&mut self, sql: &str, parameters: Vec<Value>) -> Result<u64> {
        self.run(sql, parameters).map(|answer| answer.found)
    }

    /// Fails as the statement would for a missing right or column, but runs, locks and logs nothing.
    pub fn rehearse(&mut self, sql: &str) -> Result<()> {
        let rehearsal = if self.is_mysql() {
            format!("PREPARE `rehearsal` FROM '{}'", sql.replace('\'', "''"))
        } else {
            format!("EXPLAIN {sql}")
        };
        self.run(&rehearsal, Vec::new()).map(drop)
    }
}

/// A server that misses a column does not say in which table.
fn naming_the_table(error: Error, sql: &str) -> Error {
    match statement::table(sql) {
        Some(table) if error.failure() == Some(Failure::Schema) => {
            Error::database(Failure::Schema, format!("{error}, for the table {table}"))
        }
        _ => error,
    }
}

fn too_slow(table: &str) -> Error {
    Error::database(
        Failure::Slow,
        format!(
            "a read of {table} took too long, and was stopped; ask for fewer days, set tally.keep_days, or raise \
             the timeout in tally.database"
        ),
    )
}

impl Drop for Db {
    fn drop(&mut self) {
        if let Some(Connection::MySql(connection)) = self.connection.take()
            && !std::thread::panicking()
        {
            connection.close();
        }
    }
}
