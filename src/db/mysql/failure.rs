//! What MySQL's errors mean for the statement that met them.

use crate::db::statement;
use crate::error::{Error, Failure};
use mysql_async::{DriverError, IoError, ServerError};
use std::fmt::Display;

pub fn unreachable(place: &str, cause: impl Display) -> Error {
    Error::database(
        Failure::Away,
        format!("cannot reach the database at {place}: {cause}"),
    )
}

pub fn locked(sql: &str, cause: &Error) -> Error {
    let what =
        statement::table(sql).map_or("the database".into(), |table| format!("the table {table}"));
    Error::database(
        Failure::Locked,
        format!(
            "{what} is locked, as by a backup or an open transaction; `SHOW PROCESSLIST` shows by whom: {cause}"
        ),
    )
}

/// An error of the server, or of the link to it.
pub fn refusal(place: &str, cause: mysql_async::Error) -> Error {
    match cause {
        mysql_async::Error::Server(answer) => of_server(place, &answer),
        mysql_async::Error::Io(IoError::Io(cause))
            if cause.kind() == std::io::ErrorKind::WouldBlock =>
        {
            unreachable(place, "it has stopped taking connections")
        }
        mysql_async::Error::Io(IoError::Io(cause)) => unreachable(place, cause),
        mysql_async::Error::Io(IoError::Tls(cause)) => unreachable(place, cause),
        mysql_async::Error::Driver(DriverError::UnknownAuthPlugin { name }) => unreachable(
            place,
            format!(
                "the account logs in by {name}; change it to caching_sha2_password, mysql_native_password, \
                 ed25519 or parsec"
            ),
        ),
        mysql_async::Error::Driver(cause) => unreachable(place, cause),
        other => unreachable(place, other),
    }
}

fn of_server(place: &str, answer: &ServerError) -> Error {
    let said = answer.message.replace(char::is_control, " ");
    let remedy = match answer.code {
        9006 => "; have the proxy send all of this account's statements to the primary",
        _ => "",
    };
    Error::database(
        meaning(answer.code, &answer.state),
        format!(
            "the database at {place} says: {said} (error {}){remedy}",
            answer.code
        ),
    )
}

fn meaning(code: u16, state: &str) -> Failure {
    match (code, state.get(..2).unwrap_or_default()) {
        (1062 | 1586, _) => Failure::Duplicate,
        (1205, _) => Failure::Locked,
        // MariaDB's and MySQL's limits on a statement's time, and a sort that either has stopped.
        (1969 | 3024 | 1028, _) => Failure::Slow,
        // Deadlock or failed certification, a row changed since the snapshot, an aborted statement.
        (1213 | 1020 | 1180 | 1317 | 1412 | 3101, _) => Failure::Conflict,
        (1146, _) => Failure::MissingTable,
        // Truncation, bad text, text that the column's character set lacks, or a failed CHECK.
        (1265 | 1300 | 1366 | 1267 | 1270 | 1271 | 3819 | 3854 | 3988, _) | (_, "22" | "23") => {
            Failure::Content
        }
        // A row that is too large, that no partition takes, or that a view's CHECK OPTION refuses.
        (1118 | 1526 | 1748 | 1369, _) => Failure::Content,
        // A trigger's SIGNAL, under any number that it chooses, or its SELECT INTO that finds too much or nothing.
        (1643 | 1644 | 1172 | 1242 | 1329, _) | (_, "45") => Failure::Content,
        // Read-only in one of five ways, shutting down, killed, or a Galera node that is not ready.
        (1036 | 1290 | 1792 | 1836 | 1874 | 1927 | 4031, _) | (_, "08" | "70") => Failure::Away,
        // The login is refused: no such database, too many connections, a blocked host, an expired password, a
        // locked account.
        (1044 | 1049 | 1040 | 1203 | 1226 | 1129 | 1130 | 1820 | 1862 | 3118 | 4151, _)
        | (_, "28") => Failure::Away,
        // ProxySQL has no server to pass the statement to.
        (9001 | 9002, _) => Failure::Away,
        _ => Failure::Schema,
    }
}
