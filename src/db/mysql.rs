//! Connections to MySQL and MariaDB, and what their errors mean.

use super::{Row, Value};
use crate::error::{Error, Failure, Result};
use crate::settings::{MySql, Tls};
use mysql::prelude::Queryable;
use mysql::{ClientIdentity, Conn, OptsBuilder, Params, SslOpts};
use std::net::ToSocketAddrs;
use std::time::Duration;

pub struct Connection {
    conn: Conn,
    /// For messages.
    place: String,
    pub read_only: bool,
    pub has_row_aliases: bool,
}

/// Connects to the first address that takes writes, or failing that to one that is read-only.
pub fn connect(settings: &MySql, timeout: Duration, first: usize) -> Result<(Connection, usize)> {
    let password = settings
        .login
        .password()
        .map_err(|why| Error::database(Failure::Away, why))?;
    let count = settings.places().len();
    let (mut read_only, mut failures) = (None, Vec::new());
    for address in (0..count).map(|offset| (first % count + offset) % count) {
        match connect_to(settings, address, &password, timeout) {
            Ok(connection) if connection.read_only => {
                read_only = read_only.or(Some((connection, address)))
            }
            Ok(connection) => return Ok((connection, address)),
            Err(error) => failures.push(error.to_string()),
        }
    }
    read_only.ok_or_else(|| {
        Error::database(
            Failure::Away,
            format!(
                "{}; check the server and tally.database",
                failures.join("; ")
            ),
        )
    })
}

fn connect_to(
    settings: &MySql,
    address: usize,
    password: &str,
    timeout: Duration,
) -> Result<Connection> {
    let place = settings.places().swap_remove(address);
    let (host, port) = &settings.hosts[address];
    let options = OptsBuilder::new()
        .user(Some(&settings.login.user))
        .pass(Some(password))
        .db_name(Some(&settings.name))
        .socket(settings.socket.as_ref())
        .tcp_port(*port)
        .prefer_socket(false)
        .additional_capabilities(mysql::consts::CapabilityFlags::CLIENT_FOUND_ROWS)
        .tcp_connect_timeout(Some(timeout.min(Duration::from_secs(3))))
        // The server cannot give up on a lock in under a second, and that answer is worth waiting for.
        .read_timeout(Some(if timeout.as_secs() == 1 {
            timeout.max(Duration::from_millis(1200))
        } else {
            timeout
        }))
        .write_timeout(Some(timeout))
        .max_allowed_packet(Some(64 << 20))
        .ssl_opts(tls(settings));
    // The crate tries only a name's first address, which for localhost is often one that MySQL does not serve.
    let mut names = vec![host.clone()];
    if settings.socket.is_none() && settings.tls != Tls::VerifyIdentity {
        let found = (host.as_str(), *port)
            .to_socket_addrs()
            .map_err(|cause| failure(&place, cause.into()))?;
        names = found.take(3).map(|found| found.ip().to_string()).collect();
    }
    let mut attempt = Err(mysql::Error::from(std::io::Error::other(
        "the name has no address",
    )));
    for name in names {
        attempt = Conn::new(options.clone().ip_or_hostname(Some(name)));
        if !attempt.as_ref().is_err_and(|error| {
            matches!(
                error,
                mysql::Error::DriverError(mysql::DriverError::CouldNotConnect(_))
            )
        }) {
            break;
        }
    }
    let conn = attempt.map_err(|cause| failure(&place, cause))?;
    let mut connection = Connection {
        conn,
        place,
        read_only: false,
        has_row_aliases: false,
    };
    match connection.prepare_session(timeout) {
        Ok(()) => Ok(connection),
        Err(error) => {
            connection.cut();
            Err(error)
        }
    }
}

fn tls(settings: &MySql) -> Option<SslOpts> {
    (settings.tls != Tls::Disabled && settings.socket.is_none()).then(|| {
        SslOpts::default()
            .with_root_cert_path(settings.ca.clone())
            .with_client_identity(settings.identity.clone().map(ClientIdentity::new))
            .with_danger_accept_invalid_certs(settings.tls == Tls::Required)
            .with_danger_skip_domain_validation(settings.tls != Tls::VerifyIdentity)
    })
}

impl Connection {
    fn prepare_session(&mut self, timeout: Duration) -> Result<()> {
        // The server gives up on a lock before the client gives up on the server, and on a client that has
        // stalled with rows locked before other hosts have waited long.
        let (lock_wait, idle) = ((timeout.as_secs() / 3).max(1), timeout.as_secs() * 2 + 10);
        let session = format!(
            "SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO', autocommit = 1, \
             innodb_lock_wait_timeout = {lock_wait}, lock_wait_timeout = {lock_wait}, wait_timeout = {idle}"
        );
        self.run(&session, Vec::new())?;
        self.run(
            "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
            Vec::new(),
        )?;
        let (rows, _) = self.run("SELECT @@read_only, VERSION()", Vec::new())?;
        let is_mariadb = rows
            .first()
            .is_some_and(|row| row[1].text().contains("MariaDB"));
        self.read_only = rows
            .first()
            .is_some_and(|row| !["0", "OFF"].contains(&row[0].text().as_str()));
        self.has_row_aliases = !is_mariadb && self.conn.server_version() >= (8, 0, 19);
        // A Galera node then catches up before it answers, and refuses if it is cut off. Others lack the variable.
        match self.run("SET wsrep_sync_wait = 1", Vec::new()) {
            Err(error) if error.failure() == Some(Failure::Away) => Err(error),
            _ => Ok(()),
        }
    }

    /// Asked first, since a privileged account could write to a replica.
    pub fn require_writable(&self) -> Result<()> {
        if self.read_only {
            let message = format!(
                "the database at {} is read-only; point tally.database at the primary",
                self.place
            );
            return Err(Error::database(Failure::Away, message));
        }
        Ok(())
    }

    pub fn run(&mut self, sql: &str, parameters: Vec<Value>) -> Result<(Vec<Row>, u64)> {
        let rows: mysql::Result<Vec<mysql::Row>> = if parameters.is_empty() {
            self.conn.query(sql)
        } else {
            self.conn.exec(
                sql,
                Params::Positional(parameters.into_iter().map(to_mysql).collect()),
            )
        };
        let rows = rows.map_err(|cause| failure(&self.place, cause))?;
        let rows = rows.into_iter().map(|row| {
            mysql::Row::unwrap(row)
                .into_iter()
                .map(from_mysql)
                .collect()
        });
        Ok((rows.collect(), self.conn.affected_rows()))
    }

    pub fn cut(self) {
        crate::sys::shut_down(&self.conn);
    }

    pub fn abandon(self) {
        crate::sys::abandon(self.conn);
    }
}

fn to_mysql(value: Value) -> mysql::Value {
    match value {
        Value::Null => mysql::Value::NULL,
        Value::Int(value) => mysql::Value::Int(value),
        Value::Text(bytes) | Value::Blob(bytes) => mysql::Value::Bytes(bytes),
    }
}

fn from_mysql(value: mysql::Value) -> Value {
    match value {
        mysql::Value::NULL => Value::Null,
        mysql::Value::Int(value) => Value::Int(value),
        mysql::Value::UInt(value) => {
            i64::try_from(value).map_or_else(|_| value.to_string().into(), Value::Int)
        }
        mysql::Value::Bytes(bytes) => Value::Text(bytes),
        other => other.as_sql(true).trim_matches('\'').into(),
    }
}

fn failure(place: &str, cause: mysql::Error) -> Error {
    let mysql::Error::MySqlError(answer) = cause else {
        let cause = cause.to_string();
        let cause = match &cause {
            text if text.contains("temporarily unavailable") || text.contains("imeout") => {
                "it did not answer in time"
            }
            text => text
                .rsplit("{ ")
                .next()
                .unwrap_or(text)
                .trim_end_matches([' ', '}']),
        };
        return Error::database(
            Failure::Away,
            format!("cannot reach the database at {place}: {cause}"),
        );
    };
    let failure = match (answer.code, answer.state.get(..2).unwrap_or_default()) {
        (1062 | 1586, _) => Failure::Duplicate,
        // Deadlock or failed certification, lock time-out, a row changed since the snapshot, an aborted statement.
        (1213 | 1205 | 1020 | 1180 | 1317 | 1412 | 3101, _) => Failure::Conflict,
        (1146, _) => Failure::MissingTable,
        // Truncation, bad text, text that the column's character set lacks, a failed CHECK, a trigger's SIGNAL.
        (1265 | 1300 | 1366 | 1267 | 1270 | 1271 | 3819 | 3854 | 3988 | 1644, _)
        | (_, "22" | "23") => Failure::Content,
        // Read-only, shutting down, killed, refused or a Galera node that is not ready.
        (1290 | 1836 | 1792 | 1927 | 1044 | 1049 | 4031, _) | (_, "08" | "28" | "70") => {
            Failure::Away
        }
        _ => Failure::Schema,
    };
    let said: String = answer
        .message
        .chars()
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect();
    Error::database(
        failure,
        format!(
            "the database at {place} says: {said} (error {})",
            answer.code
        ),
    )
}
