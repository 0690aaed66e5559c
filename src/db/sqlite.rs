//! Connections to SQLite, through the system's library: a second copy of it in a process that also uses PDO
//! would lose commits.

use super::{Answer, EMBEDDED_FILE, Value, Wait, statement};
use crate::error::{Error, Failure, Result};
use crate::sys::folder::Folder;
use rusqlite::config::DbConfig;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};
use std::path::Path;
use std::time::Duration;

const LEAST_VERSION: i32 = 3_026_000;
/// The endings of the files that SQLite keeps beside a database.
pub const SIDE_FILES: [&str; 3] = ["-journal", "-wal", "-shm"];
/// The name of `SaturatingSum` in SQL.
pub const SUM: &str = "tally_sum";
/// How many of SQLite's own instructions run between two looks at the deadline.
const INSTRUCTIONS_A_LOOK: i32 = 10_000;

/// A database that is the application's, whose way of journalling is left as it is.
pub fn open_path(path: &Path, wait: Wait) -> Result<Connection> {
    let folder = path
        .parent()
        .map(Folder::open)
        .transpose()
        .map_err(away)?
        .flatten();
    match folder.zip(path.file_name()) {
        Some((folder, name)) => open(&folder, &name.to_string_lossy(), wait),
        None => Err(away(format!(
            "the folder of {} does not exist; create it",
            path.display()
        ))),
    }
}

/// Tally's own database. With a write-ahead log, readers and the flush never wait for each other.
pub fn open_embedded(folder: &Folder, wait: Wait) -> Result<Connection> {
    let connection = open(folder, EMBEDDED_FILE, wait)?;
    // The switch needs the file to itself. If it is in use, a later connection makes the switch.
    let _ = connection
        .busy_timeout(Duration::ZERO)
        .and_then(|()| connection.pragma_update(None, "journal_mode", "WAL"));
    Ok(connection)
}

fn open(folder: &Folder, name: &str, wait: Wait) -> Result<Connection> {
    if rusqlite::version_number() < LEAST_VERSION {
        return Err(away(format!(
            "Tally needs SQLite 3.26 or later, and this is {}",
            rusqlite::version()
        )));
    }
    folder.ensure_file(name).map_err(away)?; // SQLite would create it for this user alone.
    for ending in SIDE_FILES {
        folder
            .require_regular_if_there(&format!("{name}{ending}"))
            .map_err(away)?;
    }
    let path = folder.path.join(name);
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
        | OpenFlags::SQLITE_OPEN_NOFOLLOW
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let opened = Connection::open_with_flags(&path, flags).and_then(|connection| {
        connection.busy_timeout(wait.deadline().left())?;
        // EXTRA also syncs the journal's deletion, without which a power cut could undo a commit.
        connection.execute_batch("PRAGMA synchronous = EXTRA")?;
        // What is forgotten must not stay behind in free pages.
        connection.pragma_update(None, "secure_delete", "ON")?;
        connection.create_aggregate_function(SUM, 1, FunctionFlags::SQLITE_UTF8, SaturatingSum)?;
        Ok(connection)
    });
    opened.map_err(|cause| {
        away(format!(
            "cannot open the database {}: {cause}",
            path.display()
        ))
    })
}

/// Closes a connection that belongs to the parent of this process, and leaves the log to the parent.
pub fn abandon(connection: Connection) {
    let _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
}

/// SQLite's own `SUM` fails once it passes 2^63.
struct SaturatingSum;

impl Aggregate<i64, i64> for SaturatingSum {
    fn init(&self, _: &mut Context) -> rusqlite::Result<i64> {
        Ok(0)
    }

    fn step(&self, row: &mut Context, sum: &mut i64) -> rusqlite::Result<()> {
        *sum = sum.saturating_add(from_sqlite(row.get_raw(0)).int());
        Ok(())
    }

    fn finalize(&self, _: &mut Context, sum: Option<i64>) -> rusqlite::Result<i64> {
        Ok(sum.unwrap_or(0))
    }
}

fn away(message: impl ToString) -> Error {
    Error::database(Failure::Away, message.to_string())
}

pub fn run(connection: &Connection, sql: &str, parameters: &[Value], wait: Wait) -> Result<Answer> {
    if parameters
        .iter()
        .any(|value| matches!(value, Value::Text(bytes) if str::from_utf8(bytes).is_err()))
    {
        return Err(Error::database(
            Failure::Content,
            "a value for a text column is not UTF-8",
        )); // As on MySQL.
    }
    let deadline = wait.deadline();
    connection.progress_handler(INSTRUCTIONS_A_LOOK, Some(move || deadline.passed()));
    let prepared = connection
        .busy_timeout(deadline.left())
        .and_then(|()| connection.prepare_cached(sql));
    let rows = prepared.and_then(|mut statement| {
        let columns = statement.column_count();
        let read = |row: &rusqlite::Row| {
            (0..columns)
                .map(|column| row.get_ref(column).map(from_sqlite))
                .collect()
        };
        statement
            .query_map(
                rusqlite::params_from_iter(
                    parameters.iter().map(to_sqlite).map(ToSqlOutput::Borrowed),
                ),
                read,
            )?
            .collect()
    });
    Ok(Answer {
        rows: rows.map_err(|cause| failure(connection, sql, &cause))?,
        found: connection.changes(),
    })
}

fn to_sqlite(value: &Value) -> ValueRef<'_> {
    match value {
        Value::Null => ValueRef::Null,
        Value::Int(value) => ValueRef::Integer(*value),
        Value::Text(bytes) => ValueRef::Text(bytes),
        Value::Blob(bytes) => ValueRef::Blob(bytes),
    }
}

fn from_sqlite(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(value) => Value::Int(value),
        ValueRef::Real(value) => value.to_string().into(),
        ValueRef::Text(bytes) => Value::Text(bytes.into()),
        ValueRef::Blob(bytes) => Value::Blob(bytes.into()),
    }
}

fn failure(connection: &Connection, sql: &str, cause: &rusqlite::Error) -> Error {
    let said = cause.to_string();
    let failure = match cause
        .sqlite_error()
        .map(|error| (error.code, error.extended_code))
    {
        _ if said.starts_with("no such table") => Failure::MissingTable,
        Some((_, ffi::SQLITE_CONSTRAINT_PRIMARYKEY | ffi::SQLITE_CONSTRAINT_UNIQUE)) => {
            Failure::Duplicate
        }
        Some((ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch | ErrorCode::TooBig, _)) => {
            Failure::Content
        }
        Some((ErrorCode::OperationInterrupted, _)) => {
            return super::too_slow(statement::table(sql).unwrap_or("the database"));
        }
        Some((ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked, _)) => Failure::Locked,
        Some((ErrorCode::Unknown, _)) | None => Failure::Schema,
        Some(_) => Failure::Away,
    };
    Error::database(
        failure,
        format!(
            "the database {} says: {said}",
            connection.path().unwrap_or_default()
        ),
    )
}
