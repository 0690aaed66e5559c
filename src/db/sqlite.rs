//! Connections to SQLite, through the system's library: a second copy of it in a process that also uses PDO
//! would lose commits.

use super::{Answer, Row, Value, Wait, statement};
use crate::error::{Error, Failure, Result};
use crate::sys::clock::Deadline;
use crate::sys::folder::Folder;
use rusqlite::config::DbConfig;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};
use std::path::Path;
use std::time::Duration;

/// The name of Tally's own database, in the store's folder.
pub const EMBEDDED_FILE: &str = "tally.sqlite";
const MIN_VERSION: i32 = 3_026_000;
/// The endings of the files that SQLite keeps beside a database.
pub const SIDE_FILES: [&str; 3] = ["-journal", "-wal", "-shm"];
/// The name of `SaturatingSum` in SQL.
pub const SUM: &str = "tally_sum";
/// How many of SQLite's own instructions run between two looks at the deadline.
const INSTRUCTIONS_A_CHECK: i32 = 10_000;

/// A database that is the application's, whose way of journalling is left as it is.
pub fn open_path(path: &Path, wait: Wait) -> Result<Connection> {
    let no_folder = || {
        away(format!(
            "the folder of {} does not exist; create it",
            path.display()
        ))
    };
    let parent = path.parent().ok_or_else(no_folder)?;
    let folder = Folder::open(parent).map_err(away)?.ok_or_else(no_folder)?;
    let name = path.file_name().ok_or_else(no_folder)?;
    open(&folder, &name.to_string_lossy(), wait)
}

/// Tally's own database. With a write-ahead log, readers and the flush never wait for each other.
pub fn open_embedded(folder: &Folder, wait: Wait) -> Result<Connection> {
    let connection = open(folder, EMBEDDED_FILE, wait)?;
    // The switch needs the file to itself. If it is in use, a later connection makes the switch.
    let _ = switch_to_a_log(&connection);
    Ok(connection)
}

fn switch_to_a_log(connection: &Connection) -> rusqlite::Result<()> {
    connection.busy_timeout(Duration::ZERO)?;
    connection.pragma_update(None, "journal_mode", "WAL")
}

fn open(folder: &Folder, name: &str, wait: Wait) -> Result<Connection> {
    if rusqlite::version_number() < MIN_VERSION {
        return Err(away(format!(
            "Tally needs SQLite 3.26 or later, and this is {}",
            rusqlite::version()
        )));
    }
    ensure_file(folder, name)?;
    for ending in SIDE_FILES {
        folder
            .require_regular_if_there(&format!("{name}{ending}"))
            .map_err(away)?;
    }
    let path = folder.path.join(name);
    open_checked_file(&path, wait).map_err(|cause| {
        away(format!(
            "cannot open the database {}: {cause}",
            path.display()
        ))
    })
}

/// SQLite would create it for this user alone.
fn ensure_file(folder: &Folder, name: &str) -> Result<()> {
    // Closing the new file would drop any lock that another thread's SQLite had taken on it by then.
    static CREATING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let _one_at_a_time = CREATING.lock();
    folder.ensure_file(name).map_err(away)
}

fn open_checked_file(path: &Path, wait: Wait) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
        | OpenFlags::SQLITE_OPEN_NOFOLLOW
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(wait.deadline().left())?;
    // EXTRA also syncs the journal's deletion, without which a power cut could undo a commit.
    connection.execute_batch("PRAGMA synchronous = EXTRA")?;
    // What is forgotten must not stay behind in free pages.
    connection.pragma_update(None, "secure_delete", "ON")?;
    connection.create_aggregate_function(SUM, 1, FunctionFlags::SQLITE_UTF8, SaturatingSum)?;
    Ok(connection)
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

pub fn run(
    connection: &Connection,
    sql: &str,
    parameters: &[Value],
    wait: Wait,
    mut visit: Option<&mut dyn FnMut(&Row)>,
) -> Result<Answer> {
    // SQLite would keep such text, where MySQL refuses it.
    if parameters.iter().any(is_broken_text) {
        return Err(Error::database(
            Failure::Content,
            "a value for a text column is not UTF-8",
        ));
    }
    let mut rows = Vec::new();
    let take = |row: &mut Row| match &mut visit {
        Some(visit) => visit(row),
        None => rows.push(std::mem::take(row)),
    };
    step_through(connection, sql, parameters, wait.deadline(), take)
        .map_err(|cause| refusal(connection, sql, &cause))?;
    Ok(Answer {
        rows,
        found: connection.changes(),
    })
}

fn is_broken_text(value: &Value) -> bool {
    matches!(value, Value::Text(bytes) if str::from_utf8(bytes).is_err())
}

/// A row that `visit` leaves in place is overwritten by the next, which saves allocating it.
fn step_through(
    connection: &Connection,
    sql: &str,
    parameters: &[Value],
    deadline: Deadline,
    mut visit: impl FnMut(&mut Row),
) -> rusqlite::Result<()> {
    // The first bounds the statement's own work, and the second its wait for another connection's lock.
    connection.progress_handler(INSTRUCTIONS_A_CHECK, Some(move || deadline.passed()));
    connection.busy_timeout(deadline.left())?;

    let mut statement = connection.prepare_cached(sql)?;
    let columns = statement.column_count();
    let parameters = parameters.iter().map(to_sqlite).map(ToSqlOutput::Borrowed);
    let mut results = statement.query(rusqlite::params_from_iter(parameters))?;
    let mut row = Row::new();
    while let Some(result) = results.next()? {
        row.resize(columns, Value::Null);
        for (column, cell) in row.iter_mut().enumerate() {
            match (cell, result.get_ref(column)?) {
                (Value::Blob(room), ValueRef::Blob(bytes))
                | (Value::Text(room), ValueRef::Text(bytes)) => bytes.clone_into(room),
                (cell, value) => *cell = from_sqlite(value),
            }
        }
        visit(&mut row);
    }
    Ok(())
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

fn refusal(connection: &Connection, sql: &str, cause: &rusqlite::Error) -> Error {
    let failure = meaning(cause);
    if failure == Failure::Slow {
        return super::too_slow(statement::table(sql).unwrap_or("the database"));
    }
    let path = connection.path().unwrap_or_default();
    Error::database(failure, format!("the database {path} says: {cause}"))
}

fn meaning(cause: &rusqlite::Error) -> Failure {
    // This has no code of its own.
    if cause.to_string().starts_with("no such table") {
        return Failure::MissingTable;
    }
    let Some(error) = cause.sqlite_error() else {
        return Failure::Schema;
    };
    if let ffi::SQLITE_CONSTRAINT_PRIMARYKEY | ffi::SQLITE_CONSTRAINT_UNIQUE = error.extended_code {
        return Failure::Duplicate;
    }
    match error.code {
        ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch | ErrorCode::TooBig => {
            Failure::Content
        }
        // The progress handler has stopped it.
        ErrorCode::OperationInterrupted => Failure::Slow,
        ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked => Failure::Locked,
        // SQLite's code for SQL that it cannot run, such as one that names a missing column.
        ErrorCode::Unknown => Failure::Schema,
        _ => Failure::Away,
    }
}
