//! MySQL, PostgreSQL and SQLite behind one interface, [`Db`].
//!
//! Callers write their own SQL, with `?` for each parameter and names in backticks, which serves all three.
//! [`Dialect`] gives the pieces that differ. Every statement ends at a deadline that a [`Wait`] sets, and every error
//! carries a [`Failure`] that tells the caller what it can do next.

mod bulk;
mod column;
mod column_type;
mod connection;
mod conversion;
mod copy;
mod dialect;
mod estimate;
mod failure;
mod inspect;
mod mysql;
mod postgres;
mod qualify;
mod route;
mod schema;
mod sqlite;
mod statement;
mod table;
mod table_name;
#[cfg(test)]
mod tests;
mod tls;
mod transaction;
mod value;
mod wait;
mod zone;

pub use column::{Column, Holds};
pub use column_type::ColumnType;
pub use dialect::Dialect;
pub use schema::unless_missing;
pub use sqlite::{EMBEDDED_FILE, SIDE_FILES};
pub use statement::placeholders;
pub use table::Table;
pub use table_name::TableName;
pub use tls::tls_client;
pub use transaction::Exclusion;
pub use value::{Row, Value, cells};
pub use wait::{Wait, WaitBudget};

use crate::error::{Error, Failure, Result};
use crate::settings::{Database, Server};
use crate::sys::folder::Folder;
use crate::time::UnixTime;
use connection::Connection;
use std::collections::HashMap;
use value::Answer;
use wait::too_slow;

/// One connection. Once it is lost, every statement fails with `Failure::Away`, and the caller connects anew.
pub struct Db {
    /// None after a failure of the link: a connection that timed out answers with the previous query's rows.
    connection: Option<Connection>,
    dialect: Dialect,
    /// `tally.table_prefix`.
    prefix: String,
    /// On PostgreSQL, the schema of every table but `members_table`.
    schema: Option<String>,
    members_table: String,
    pub wait: Wait,
    /// A cache of a server's tables' columns. It is cleared for each new caller.
    known_columns: HashMap<String, Vec<Column>>,
    /// Which of the database's addresses this is, counted from 0.
    pub address: usize,
    /// The current caller has sent a `COMMIT`, so its work may have landed even if it then met an error.
    pub may_have_committed: bool,
}

impl Db {
    /// Tries each address of the database, starting with number `first_address`. `folder` is the store's.
    pub fn connect(
        database: &Database,
        folder: &Folder,
        wait: Wait,
        first_address: usize,
    ) -> Result<Self> {
        let connection = Connection::open(database, folder, wait, first_address)?;
        Ok(Self::on(connection, wait))
    }

    /// Like [`Self::connect`], for a caller that has no store.
    pub fn connect_to(server: &Server, wait: Wait, first_address: usize) -> Result<Self> {
        let connection = Connection::to_a_server(server, wait, first_address)?;
        Ok(Self::on(connection, wait))
    }

    fn on(connection: Connection, wait: Wait) -> Self {
        Self {
            dialect: connection.dialect(),
            address: connection.address(),
            schema: connection.schema(),
            connection: Some(connection),
            prefix: String::new(),
            members_table: String::new(),
            wait,
            known_columns: HashMap::new(),
            may_have_committed: false,
        }
    }

    pub fn with_prefix(mut self, prefix: &str) -> Self {
        self.prefix = prefix.into();
        self
    }

    /// What one of Tally's tables is called in this database.
    pub fn name(&self, table: TableName) -> String {
        format!("{}{}", self.prefix, table.0)
    }

    /// What a table that Tally may create is called in this database.
    pub fn name_of(&self, table: &Table) -> String {
        table.name_with(&self.prefix)
    }

    /// Resets a kept connection for its next caller.
    pub fn reuse(&mut self, wait: Wait) {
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

    pub fn query(&mut self, sql: &str, parameters: Vec<Value>) -> Result<Vec<Row>> {
        Ok(self.run(sql, parameters)?.rows)
    }

    /// Like [`Self::query`], for a short statement that is sent often and never in a transaction. PostgreSQL gets it
    /// without the commands that set its limits and its search path.
    pub fn query_bare(&mut self, sql: &str, parameters: Vec<Value>) -> Result<Vec<Row>> {
        let qualified = self.qualified(sql);
        let answer = self.exchange(|connection, wait| match connection {
            Connection::Postgres(postgres) => postgres.run_bare(&qualified, &parameters, wait),
            other => other.run(sql, parameters, wait, None),
        });
        Ok(answer.map_err(|error| naming_the_table(error, sql))?.rows)
    }

    /// Like [`Self::query`], for an answer of many rows that need not be kept.
    pub fn each_row(
        &mut self,
        sql: &str,
        parameters: Vec<Value>,
        mut visit: impl FnMut(&Row),
    ) -> Result<()> {
        let rows = self.run_visiting(sql, parameters, Some(&mut visit))?.rows;
        rows.iter().for_each(visit);
        Ok(())
    }

    /// The first column of the first row, or 0.
    pub fn number(&mut self, sql: &str, parameters: Vec<Value>) -> Result<i64> {
        let cell = self.first_cell(sql, parameters)?;
        Ok(cell.map_or(0, |cell| cell.int()))
    }

    /// The first column of the first row, if there is a row.
    pub fn first_cell(&mut self, sql: &str, parameters: Vec<Value>) -> Result<Option<Value>> {
        let rows = self.query(sql, parameters)?;
        Ok(rows.into_iter().flatten().next())
    }

    /// None for SQLite, whose clock is the host's.
    pub fn server_time(&mut self) -> Result<Option<UnixTime>> {
        let Some(now) = self.dialect.server_seconds() else {
            return Ok(None);
        };
        let seconds = self.number(&format!("SELECT {now}"), Vec::new())?;
        Ok(Some(UnixTime(seconds)))
    }

    /// Returns how many rows the statement matched, whether or not it changed them.
    pub fn execute(&mut self, sql: &str, parameters: Vec<Value>) -> Result<u64> {
        Ok(self.run(sql, parameters)?.found)
    }

    /// Runs a long read that is made of short statements. If they use up a fair wait between them, the read is too slow,
    /// which is no fault of the database's and starts no back-off.
    pub fn in_many_statements<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let is_fair = self.wait.is_fair(self.wait.deadline().left());
        match read(self) {
            Err(error) if is_fair && error.failure() == Some(Failure::OutOfTime) => {
                Err(too_slow("the database"))
            }
            outcome => outcome,
        }
    }

    /// Runs a statement that has no parameters, and whose answer is of no interest.
    fn command(&mut self, sql: &str) -> Result<()> {
        self.run(sql, Vec::new())?;
        Ok(())
    }

    /// A dry run: fails as the statement would for a missing right or column, but runs, locks and logs nothing.
    pub fn dry_run(&mut self, sql: &str) -> Result<()> {
        self.command(&self.dialect.dry_run_of(sql))
    }

    /// Checkpoints SQLite, so that its write-ahead log is empty.
    pub fn empty_the_log(&mut self) -> Result<()> {
        if self.dialect != Dialect::Sqlite {
            return Ok(());
        }
        let was_blocked = self.number("PRAGMA wal_checkpoint(TRUNCATE)", Vec::new())? != 0;
        if was_blocked {
            return Err(Error::Busy("reading the SQLite database"));
        }
        Ok(())
    }

    fn run(&mut self, sql: &str, parameters: Vec<Value>) -> Result<Answer> {
        self.run_visiting(sql, parameters, None)
    }

    fn run_visiting(
        &mut self,
        sql: &str,
        parameters: Vec<Value>,
        visit: Option<&mut dyn FnMut(&Row)>,
    ) -> Result<Answer> {
        let qualified = self.qualified(sql);
        self.exchange(|connection, wait| connection.run(&qualified, parameters, wait, visit))
            .map_err(|error| naming_the_table(error, sql))
    }

    /// Every statement passes through here.
    fn exchange<T>(&mut self, ask: impl FnOnce(&mut Connection, Wait) -> Result<T>) -> Result<T> {
        let wait = self.wait;
        let Some(connection) = &mut self.connection else {
            let lost = Error::database(Failure::Away, "the connection to the database was lost");
            return wait.within_budget(|| Err(lost));
        };
        let mut is_lost = false;
        let outcome = wait.within_budget(|| {
            let outcome = ask(connection, wait);
            is_lost = failure_of(&outcome) == Some(Failure::Away);
            outcome
        });
        if is_lost || connection.is_cut_off() {
            self.disconnect();
        }
        outcome
    }

    /// The connection, if it is to MySQL and is not lost.
    fn mysql(&self) -> Option<&mysql::Connection> {
        match &self.connection {
            Some(Connection::MySql(connection)) => Some(connection),
            _ => None,
        }
    }

    /// Drops the connection without sending `QUIT`, which could wait for a stalled server.
    fn disconnect(&mut self) {
        self.connection = None;
    }

    /// For a forked child: lets go of the parent's connection without disturbing the parent.
    pub fn abandon(mut self) {
        if let Some(connection) = self.connection.take() {
            connection.abandon();
        }
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take()
            && !std::thread::panicking()
        {
            connection.close();
        }
    }
}

/// None if the outcome is a success, or an error that is not the database's.
fn failure_of<T>(outcome: &Result<T>) -> Option<Failure> {
    outcome.as_ref().err()?.failure()
}

/// Adds the table to a schema error, since a server that reports a missing column does not name it.
fn naming_the_table(error: Error, sql: &str) -> Error {
    match statement::table(sql) {
        Some(table) if error.failure() == Some(Failure::Schema) => {
            Error::database(Failure::Schema, format!("{error}, for the table {table}"))
        }
        _ => error,
    }
}
