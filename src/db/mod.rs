//! MySQL and SQLite behind one interface. Names are quoted with backticks, which both understand.

mod bulk;
mod mysql;
mod sqlite;
mod table;
mod value;
mod wait;

pub use bulk::marks;
pub use table::Table;
pub use value::{Row, Value};
pub use wait::{Patience, Wait};

use crate::error::{Error, Failure, Result};
use crate::settings::Database;
use crate::sys::clock::Deadline;
use crate::sys::folder::Folder;
use std::time::Duration;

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
    is_mysql: bool,
    /// Set by each caller that takes up the connection.
    pub wait: Wait,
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
                let (connection, address) = mysql::connect(settings, wait, first)?;
                (Connection::MySql(Box::new(connection)), address)
            }
            Database::Embedded => (
                Connection::Sqlite(sqlite::open(folder, EMBEDDED_FILE, wait.answer)?),
                0,
            ),
            Database::Sqlite(path) => {
                (Connection::Sqlite(sqlite::open_path(path, wait.answer)?), 0)
            }
        };
        Ok(Self {
            is_mysql: matches!(connection, Connection::MySql(_)),
            connection: Some(connection),
            wait,
            address,
            may_have_committed: false,
        })
    }

    pub fn is_mysql(&self) -> bool {
        self.is_mysql
    }

    pub fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    /// The text for this dialect.
    pub fn pick<'a>(&self, mysql: &'a str, sqlite: &'a str) -> &'a str {
        if self.is_mysql { mysql } else { sqlite }
    }

    fn run(&mut self, sql: &str, parameters: Vec<Value>) -> Result<Answer> {
        let outcome = match &mut self.connection {
            Some(Connection::MySql(connection)) => connection.run(sql, parameters, self.wait),
            Some(Connection::Sqlite(connection)) => sqlite::run(connection, sql, &parameters),
            None => Err(Error::database(
                Failure::Away,
                "the connection to the database was lost",
            )),
        };
        if outcome
            .as_ref()
            .is_err_and(|error| error.failure() == Some(Failure::Away))
        {
            self.disconnect();
        }
        outcome
    }

    /// Closes the link without the goodbye that could wait for a stalled server.
    fn disconnect(&mut self) {
        self.connection = None;
    }

    /// For a connection that belongs to the parent of this process.
    pub fn abandon(mut self) {
        if let Some(Connection::MySql(connection)) = self.connection.take() {
            // Dropping it would take the parent's socket out of the poll set that the two share.
            std::mem::forget(connection);
        }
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

    /// Runs `work` in a transaction, and again, for a bounded time, whenever it loses a race.
    pub fn transaction<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        if let Some(Connection::MySql(connection)) = &self.connection
            && let Err(error) = connection.require_writable()
        {
            self.disconnect();
            return Err(error);
        }
        let deadline = Deadline::after(self.wait.answer * 2);
        let mut pause = 500;
        loop {
            match self.enclosed(self.pick("START TRANSACTION", "BEGIN IMMEDIATE"), &mut work) {
                Err(error) if error.failure() == Some(Failure::Conflict) && !deadline.passed() => {
                    std::thread::sleep(Duration::from_micros(crate::sys::random() % pause));
                    pause = (pause * 2).min(self.wait.answer.as_micros() as u64 / 30);
                }
                outcome => return outcome,
            }
        }
    }

    /// Like `transaction`, unless some table has no transactions: servers refuse to mix those with others.
    /// `work` then runs bare, and a named lock keeps the other hosts out.
    pub fn exclusively<T>(
        &mut self,
        is_weak: bool,
        mut work: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if !is_weak {
            return self.transaction(work);
        }
        self.transaction(|_| Ok(()))?; // Fails on a read-only node.
        let name = "CONCAT('tally ', LEFT(DATABASE(), 58))";
        if self.number(
            &format!(
                "SELECT GET_LOCK({name}, {})",
                self.wait.answer.as_secs() / 2
            ),
            Vec::new(),
        )? != 1
        {
            return Err(Error::database(
                Failure::Conflict,
                "another host is writing to a table without transactions",
            ));
        }
        let outcome = work(self);
        let released = self.execute(&format!("DO RELEASE_LOCK({name})"), Vec::new());
        outcome.and_then(|value| released.map(|_| value))
    }

    /// Runs reads that all see the same instant.
    pub fn snapshot<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.enclosed(
            self.pick("START TRANSACTION WITH CONSISTENT SNAPSHOT", "BEGIN"),
            work,
        )
    }

    fn enclosed<T>(&mut self, begin: &str, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.execute(begin, Vec::new())?;
        let outcome = work(self).and_then(|value| {
            self.may_have_committed = true;
            self.execute("COMMIT", Vec::new()).map(|_| value)
        });
        if outcome.is_err() && self.is_connected() {
            let _ = self.execute("ROLLBACK", Vec::new()); // SQLite may have rolled back already.
        }
        outcome
    }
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
