//! A connection to MySQL or MariaDB.

mod failure;
mod galera;
mod login;
mod session;
mod tls;

pub use login::connect;

use super::{Answer, Row, Value, Wait, statement};
use crate::error::{Error, Failure, Result};
use crate::net::Driver;
use crate::sys::clock::Deadline;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Params};
use session::Session;
use std::fmt::Display;
use std::time::Duration;

/// How long the client waits past a statement's deadline, at most, for the server's own timeout error.
const MAX_GRACE: Duration = Duration::from_millis(200);
/// For the read that tells a locked table from a slow statement.
const MIN_PROBE_WAIT: Duration = Duration::from_millis(20);
const QUIT_WAIT: Duration = Duration::from_millis(20);

/// Dropping one closes the socket without sending `QUIT`.
pub struct Connection {
    conn: Conn,
    driver: Driver,
    /// Which of the database's addresses this is, counted from 0.
    pub address: usize,
    /// That address, for messages.
    place: String,
    pub session: Session,
    watch: galera::Watch,
    /// A reply timed out. The connection is unusable, since that reply would be taken for the next statement's.
    pub is_cut_off: bool,
}

impl Connection {
    /// Checked before a write, since a privileged account could write to a read-only replica.
    pub fn require_writable(&self) -> Result<()> {
        if self.session.is_read_only {
            let message = format!(
                "the database at {} is read-only; point tally.database at the primary",
                self.place
            );
            return Err(Error::database(Failure::Away, message));
        }
        Ok(())
    }

    pub fn run(&mut self, sql: &str, parameters: Vec<Value>, wait: Wait) -> Result<Answer> {
        self.require_room(sql, &parameters)?;
        let deadline = wait.deadline();
        let grace = (deadline.left() / 5).min(MAX_GRACE);
        self.limit_statements(deadline, grace / 2)?;
        let outcome = self.exchange(sql, parameters, deadline.plus(grace));
        outcome.map_err(|error| match error.failure() {
            Some(Failure::Slow) => self.explain_stop(sql, &error, grace),
            Some(Failure::Locked) => failure::locked(sql, &error),
            _ => error,
        })
    }

    /// The server would disconnect on a statement that is too large. This fails with `Failure::Content` instead, so
    /// that the caller retries it in halves.
    fn require_room(&self, sql: &str, parameters: &[Value]) -> Result<()> {
        let bytes = sql.len() + parameters.iter().map(Value::wire_bytes).sum::<usize>();
        let max = self.session.largest_packet;
        if bytes > max {
            let message = format!(
                "a statement of {bytes} bytes is over the database's max_allowed_packet of {max}; raise that"
            );
            return Err(Error::database(Failure::Content, message));
        }
        Ok(())
    }

    /// Finds out why the server timed a statement out: it gives the same error for a lock wait as for a slow query. A
    /// read of no rows tells them apart. Tally's writes are all short, so one that timed out was waiting for a lock.
    fn explain_stop(&mut self, sql: &str, stop: &Error, wait: Duration) -> Error {
        if !statement::is_plain_read(sql) {
            return failure::locked(sql, stop);
        }
        let Some(table) = statement::table(sql) else {
            return failure::locked(sql, stop);
        };
        let deadline = Deadline::after(wait.max(MIN_PROBE_WAIT));
        match self.ask(&statement::read_of_no_rows(table), deadline) {
            Ok(_) => super::too_slow(table),
            Err(_) => failure::locked(sql, stop),
        }
    }

    fn ask(&mut self, sql: &str, deadline: Deadline) -> Result<Vec<Row>> {
        Ok(self.exchange(sql, Vec::new(), deadline)?.rows)
    }

    fn exchange(
        &mut self,
        sql: &str,
        parameters: Vec<Value>,
        deadline: Deadline,
    ) -> Result<Answer> {
        if self.session.is_galera && !parameters.is_empty() {
            self.prepare_on_galera(sql, deadline)?;
        }
        let asking = if parameters.is_empty() {
            self.conn.query::<mysql_async::Row, _>(sql)
        } else {
            let parameters = parameters.into_iter().map(to_mysql).collect();
            self.conn.exec(sql, Params::Positional(parameters))
        };
        let answer = self.driver.run(deadline, asking);
        let rows = self.accept(answer)?;
        self.note_transaction();
        Ok(Answer {
            rows: rows.into_iter().map(from_mysql_row).collect(),
            found: self.conn.affected_rows(),
        })
    }

    /// Unwraps a reply. The outer error is a timeout, and the inner one is the server's or the connection's.
    fn accept<T>(
        &mut self,
        answer: std::result::Result<mysql_async::Result<T>, impl Display>,
    ) -> Result<T> {
        self.is_cut_off = answer.is_err();
        let answer = answer.map_err(|cause| failure::unreachable(&self.place, cause))?;
        answer.map_err(|cause| failure::refusal(&self.place, cause))
    }

    /// Sends `QUIT`, without which the server logs an aborted connection.
    pub fn close(self) {
        let _ = self
            .driver
            .run(Deadline::after(QUIT_WAIT), self.conn.disconnect());
    }
}

fn to_mysql(value: Value) -> mysql_async::Value {
    match value {
        Value::Null => mysql_async::Value::NULL,
        Value::Int(value) => mysql_async::Value::Int(value),
        Value::Text(bytes) | Value::Blob(bytes) => mysql_async::Value::Bytes(bytes),
    }
}

fn from_mysql_row(row: mysql_async::Row) -> Row {
    let cells = mysql_async::Row::unwrap(row);
    cells.into_iter().map(from_mysql).collect()
}

fn from_mysql(value: mysql_async::Value) -> Value {
    match value {
        mysql_async::Value::NULL => Value::Null,
        mysql_async::Value::Int(value) => Value::Int(value),
        mysql_async::Value::UInt(value) => match i64::try_from(value) {
            Ok(small) => Value::Int(small),
            Err(_) => value.to_string().into(),
        },
        mysql_async::Value::Bytes(bytes) => Value::Text(bytes),
        // Dates, times and fractions become their text.
        other => other.as_sql(true).trim_matches('\'').into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mysql_async::Value as Wire;

    #[test]
    fn what_is_no_signed_number_arrives_as_text() {
        assert_eq!(from_mysql(Wire::UInt(7)), Value::Int(7));
        assert_eq!(
            from_mysql(Wire::UInt(u64::MAX)),
            "18446744073709551615".into()
        );
        assert_eq!(
            from_mysql(Wire::Date(2025, 1, 31, 0, 0, 0, 0)),
            "2025-01-31".into()
        );
        assert_eq!(from_mysql(Wire::Double(1.5)), "1.5".into());
    }
}
