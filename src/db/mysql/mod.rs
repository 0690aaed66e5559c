//! A connection to MySQL or MariaDB.

mod failure;
mod login;
mod session;

pub use login::connect;

use super::{Answer, Row, Value, Wait, statement};
use crate::error::{Error, Failure, Result};
use crate::net::Driver;
use crate::sys::clock::Deadline;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Params};
use session::Session;
use std::time::Duration;

/// The server gives up on a lock or a statement by itself, and that answer is worth this much more waiting.
const LONGEST_GRACE: Duration = Duration::from_millis(200);
const LEAST_PROBE_WAIT: Duration = Duration::from_millis(20);
const GOODBYE_WAIT: Duration = Duration::from_millis(20);

/// Dropping one closes the link without a word.
pub struct Connection {
    conn: Conn,
    driver: Driver,
    /// For messages.
    place: String,
    pub session: Session,
    /// An answer did not come in time, and would be taken for the next statement's.
    pub is_cut_off: bool,
}

impl Connection {
    fn prepare(
        driver: Driver,
        conn: Conn,
        place: String,
        wait: Wait,
        deadline: Deadline,
    ) -> Result<Self> {
        let mut connection = Self {
            conn,
            driver,
            place,
            session: Session::default(),
            is_cut_off: false,
        };
        connection.prepare_session(wait, deadline)?;
        Ok(connection)
    }

    /// Asked first, since a privileged account could write to a replica.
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
        let grace = (deadline.left() / 5).min(LONGEST_GRACE);
        self.limit_statements(deadline, grace / 2)?;
        match self.exchange(sql, parameters, deadline.plus(grace)) {
            Err(error) if error.failure() == Some(Failure::Slow) => {
                Err(self.explain_stop(sql, &error, grace))
            }
            Err(error) if error.failure() == Some(Failure::Locked) => {
                Err(failure::locked(sql, &error))
            }
            outcome => outcome,
        }
    }

    /// The server would hang up on a statement that is too large. As a fault of its content, it is tried in halves.
    fn require_room(&self, sql: &str, parameters: &[Value]) -> Result<()> {
        let bytes = sql.len() + parameters.iter().map(Value::wire_bytes).sum::<usize>();
        let most = self.session.largest_packet;
        if bytes > most {
            let message = format!(
                "a statement of {bytes} bytes is over the database's max_allowed_packet of {most}; raise that"
            );
            return Err(Error::database(Failure::Content, message));
        }
        Ok(())
    }

    /// The server stops a statement that waits for a lock in the same way as one that has much to do.
    /// A read of no rows tells them apart. Tally's writes are all short, so one that is stopped was waiting.
    fn explain_stop(&mut self, sql: &str, stop: &Error, wait: Duration) -> Error {
        let Some(table) = statement::table(sql).filter(|_| statement::is_plain_read(sql)) else {
            return failure::locked(sql, stop);
        };
        let nothing = format!("SELECT 1 FROM `{table}` LIMIT 0");
        match self.ask(&nothing, Deadline::after(wait.max(LEAST_PROBE_WAIT))) {
            Ok(_) => super::too_slow(table),
            Err(_) => failure::locked(sql, stop),
        }
    }

    fn ask(&mut self, sql: &str, deadline: Deadline) -> Result<Vec<Row>> {
        self.exchange(sql, Vec::new(), deadline)
            .map(|answer| answer.rows)
    }

    fn exchange(
        &mut self,
        sql: &str,
        parameters: Vec<Value>,
        deadline: Deadline,
    ) -> Result<Answer> {
        let asking = if parameters.is_empty() {
            self.conn.query::<mysql_async::Row, _>(sql)
        } else {
            self.conn.exec(
                sql,
                Params::Positional(parameters.into_iter().map(to_mysql).collect()),
            )
        };
        let answer = self.driver.run(deadline, asking);
        self.is_cut_off = answer.is_err();
        let rows = answer
            .map_err(|cause| failure::unreachable(&self.place, cause))?
            .map_err(|cause| failure::refusal(&self.place, cause))?;
        let rows = rows.into_iter().map(|row| {
            mysql_async::Row::unwrap(row)
                .into_iter()
                .map(from_mysql)
                .collect()
        });
        Ok(Answer {
            rows: rows.collect(),
            found: self.conn.affected_rows(),
        })
    }

    /// Says goodbye, without which the server logs an aborted connection.
    pub fn close(self) {
        let _ = self
            .driver
            .run(Deadline::after(GOODBYE_WAIT), self.conn.disconnect());
    }
}

fn to_mysql(value: Value) -> mysql_async::Value {
    match value {
        Value::Null => mysql_async::Value::NULL,
        Value::Int(value) => mysql_async::Value::Int(value),
        Value::Text(bytes) | Value::Blob(bytes) => mysql_async::Value::Bytes(bytes),
    }
}

fn from_mysql(value: mysql_async::Value) -> Value {
    match value {
        mysql_async::Value::NULL => Value::Null,
        mysql_async::Value::Int(value) => Value::Int(value),
        mysql_async::Value::UInt(value) => {
            i64::try_from(value).map_or_else(|_| value.to_string().into(), Value::Int)
        }
        mysql_async::Value::Bytes(bytes) => Value::Text(bytes),
        other => other.as_sql(true).trim_matches('\'').into(),
    }
}
