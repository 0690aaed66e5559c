//! What Tally sets on a new MySQL session, and what it learns of the server.

use super::Connection;
use crate::db::Wait;
use crate::error::{Failure, Result};
use crate::sys::clock::Deadline;

#[derive(Default)]
pub struct Session {
    pub is_read_only: bool,
    pub has_row_aliases: bool,
}

impl Connection {
    pub(super) fn prepare_session(&mut self, wait: Wait, deadline: Deadline) -> Result<()> {
        // The server gives up on a lock before the client gives up on the server, and on a client that has
        // stalled with rows locked before other hosts have waited long.
        let lock_wait = (wait.answer.as_secs() / 3).max(1);
        let idle = wait.answer.as_secs() * 2 + 10;
        let settings = format!(
            "SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO', \
             autocommit = 1, innodb_lock_wait_timeout = {lock_wait}, lock_wait_timeout = {lock_wait}, \
             wait_timeout = {idle}"
        );
        self.ask(&settings, deadline)?;
        self.ask(
            "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
            deadline,
        )?;
        let rows = self.ask("SELECT @@read_only, VERSION()", deadline)?;
        let is_mariadb = rows
            .first()
            .is_some_and(|row| row[1].text().contains("MariaDB"));
        self.session.is_read_only = rows
            .first()
            .is_some_and(|row| !["0", "OFF"].contains(&row[0].text().as_str()));
        self.session.has_row_aliases = !is_mariadb && self.conn.server_version() >= (8, 0, 19);
        // A Galera node then catches up before it answers, and refuses if it is cut off. Others lack the variable.
        match self.ask("SET wsrep_sync_wait = 1", deadline) {
            Err(error) if error.failure() == Some(Failure::Away) => Err(error),
            _ => Ok(()),
        }
    }
}
