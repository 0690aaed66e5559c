//! A connection to any of the three databases.

use super::transaction::Control;
use super::{Answer, Dialect, Row, Value, Wait, mysql, postgres, sqlite};
use crate::error::Result;
use crate::settings::{Database, Engine, Server};
use crate::sys::folder::Folder;

pub enum Connection {
    MySql(Box<mysql::Connection>),
    Postgres(Box<postgres::Connection>),
    Sqlite(rusqlite::Connection),
}

impl Connection {
    pub fn open(
        database: &Database,
        folder: &Folder,
        wait: Wait,
        first_address: usize,
    ) -> Result<Self> {
        match database {
            Database::Server(server) => Self::to_a_server(server, wait, first_address),
            Database::Embedded => Ok(Self::Sqlite(sqlite::open_embedded(folder, wait)?)),
            Database::Sqlite(path) => Ok(Self::Sqlite(sqlite::open_path(path, wait)?)),
        }
    }

    pub fn to_a_server(server: &Server, wait: Wait, first_address: usize) -> Result<Self> {
        wait.within_budget(|| {
            Ok(match &server.engine {
                Engine::MySql => Self::MySql(mysql::connect(server, wait, first_address)?.into()),
                Engine::Postgres(options) => {
                    Self::Postgres(postgres::connect(server, options, wait, first_address)?.into())
                }
            })
        })
    }

    pub fn dialect(&self) -> Dialect {
        match self {
            Self::MySql(_) => Dialect::MySql,
            Self::Postgres(_) => Dialect::Postgres,
            Self::Sqlite(_) => Dialect::Sqlite,
        }
    }

    pub fn address(&self) -> usize {
        match self {
            Self::MySql(connection) => connection.address,
            Self::Postgres(connection) => connection.address,
            Self::Sqlite(_) => 0,
        }
    }

    /// Where Tally's tables are. None unless the database is PostgreSQL.
    pub fn schema(&self) -> Option<String> {
        match self {
            Self::Postgres(connection) => Some(connection.schema.clone()),
            _ => None,
        }
    }

    pub fn require_writable(&self) -> Result<()> {
        match self {
            Self::MySql(connection) => connection.require_writable(),
            Self::Postgres(connection) => connection.require_writable(),
            Self::Sqlite(_) => Ok(()),
        }
    }

    /// Whether it still waits for an answer that its caller has given up on.
    pub fn is_cut_off(&self) -> bool {
        match self {
            Self::MySql(connection) => connection.is_cut_off(),
            Self::Postgres(connection) => connection.is_cut_off,
            Self::Sqlite(_) => false,
        }
    }

    /// Whether a statement that failed now would take a transaction with it.
    pub fn is_aborted_by_errors(&self) -> bool {
        matches!(self, Self::Postgres(connection) if connection.is_in_a_transaction())
    }

    /// SQLite gives its rows to `visit` if there is one, and not to the answer.
    pub fn run(
        &mut self,
        sql: &str,
        parameters: Vec<Value>,
        wait: Wait,
        visit: Option<&mut dyn FnMut(&Row)>,
    ) -> Result<Answer> {
        match self {
            Self::MySql(connection) => connection.run(sql, parameters, wait),
            Self::Postgres(connection) => connection.run(sql, &parameters, wait),
            Self::Sqlite(connection) => sqlite::run(connection, sql, &parameters, wait, visit),
        }
    }

    pub fn control(&mut self, control: Control, wait: Wait) -> Result<()> {
        let sql = match (&mut *self, control) {
            (Self::Postgres(connection), _) => return connection.control(control, wait),
            (Self::MySql(_), Control::BeginWriting) => "START TRANSACTION",
            // SQLite takes its lock at once, since it would not wait for it later.
            (Self::Sqlite(_), Control::BeginWriting) => "BEGIN IMMEDIATE",
            (Self::MySql(_), Control::BeginSnapshot) => {
                "START TRANSACTION WITH CONSISTENT SNAPSHOT"
            }
            (Self::Sqlite(_), Control::BeginSnapshot) => "BEGIN",
            (_, Control::Savepoint) => "SAVEPOINT part",
            // On these two savepoints are never nested, so the next takes its place.
            (_, Control::Release) => return Ok(()),
            (_, Control::RollBackToSavepoint) => "ROLLBACK TO SAVEPOINT part",
            (_, Control::Commit) => "COMMIT",
            (_, Control::RollBack) => "ROLLBACK",
        };
        self.run(sql, Vec::new(), wait, None)?;
        Ok(())
    }

    pub fn close(self) {
        match self {
            Self::MySql(connection) => connection.close(),
            Self::Postgres(connection) => connection.close(),
            Self::Sqlite(_) => {}
        }
    }

    /// For a forked child: lets go of the parent's connection without disturbing the parent.
    pub fn abandon(self) {
        match self {
            Self::Sqlite(connection) => sqlite::abandon(connection),
            // Dropping it would take the parent's socket out of the poll set that the two share.
            server => std::mem::forget(server),
        }
    }
}
