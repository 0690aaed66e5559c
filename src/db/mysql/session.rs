//! What Tally sets on a MySQL session, and what it learns of the server.

use super::Connection;
use super::failure::unreachable;
use crate::db::{Value, Wait};
use crate::error::{Failure, Result};
use crate::sys::clock::Deadline;
use std::time::Duration;

/// The last is whether the server's defaults would refuse Tally's statements, cut their answers short, or change
/// what a commit does.
const FACTS: &str = "SELECT VERSION(), @@read_only, @@innodb_read_only, @@max_allowed_packet, \
                     @@sql_safe_updates OR NOT @@sql_big_selects OR @@sql_select_limit < 4294967295 \
                     OR @@completion_type <> 'NO_CHAIN' LIMIT 1";
const UNRESTRICTED: &str = "SET sql_safe_updates = 0, sql_big_selects = 1, sql_select_limit = 18446744073709551615, \
                            completion_type = 0";

#[derive(Default)]
pub struct Session {
    pub is_read_only: bool,
    pub has_row_aliases: bool,
    /// The most bytes that the server takes in one statement.
    pub largest_packet: usize,
    is_mariadb: bool,
    /// After this long the server stops a statement by itself. None on a server that cannot.
    statement_limit: Option<Duration>,
}

impl Connection {
    pub(super) fn prepare_session(&mut self, wait: Wait, deadline: Deadline) -> Result<()> {
        // A proxy sends what is inside a transaction to the primary, and a bare SELECT to any replica.
        self.ask("START TRANSACTION", deadline)?;
        let facts = self.ask(FACTS, deadline)?.pop().unwrap_or_default();
        let Ok(
            [
                version,
                read_only,
                engine_read_only,
                largest_packet,
                is_restricted,
            ],
        ) = <[Value; 5]>::try_from(facts)
        else {
            return Err(unreachable(&self.place, "it does not say what it is"));
        };
        let is_mariadb = version.text().contains("MariaDB");
        let can_stop_statements = is_mariadb || self.conn.server_version() >= (5, 7, 8);
        self.session = Session {
            is_read_only: is_on(&read_only) || is_on(&engine_read_only),
            has_row_aliases: !is_mariadb && self.conn.server_version() >= (8, 0, 19),
            largest_packet: largest_packet.int() as usize,
            is_mariadb,
            statement_limit: can_stop_statements.then(|| wait.deadline().left()),
        };
        // Only where it is needed, since a proxy may keep a session that has set these to itself.
        if is_on(&is_restricted) {
            self.ask(UNRESTRICTED, deadline)?;
        }
        self.ask(&self.session.settings(wait), deadline)?;
        self.ask("COMMIT", deadline)?;
        self.ask(
            "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
            deadline,
        )?;
        // A Galera node then catches up before it answers, and refuses if it is cut off. Others lack the variable.
        match self.ask("SET wsrep_sync_wait = 1", deadline) {
            Err(error) if error.failure() == Some(Failure::Away) => Err(error),
            _ => Ok(()),
        }
    }

    /// Has the server stop the next statement at about `deadline`, so that none runs on after Tally has given up.
    pub(super) fn limit_statements(
        &mut self,
        deadline: Deadline,
        tolerance: Duration,
    ) -> Result<()> {
        let wanted = deadline.left();
        if self
            .session
            .statement_limit
            .is_some_and(|limit| limit.abs_diff(wanted) > tolerance)
        {
            self.session.statement_limit = Some(wanted);
            self.ask(
                &format!("SET {}", self.session.limit_setting(wanted)),
                deadline.plus(tolerance),
            )?;
        }
        Ok(())
    }
}

impl Session {
    fn settings(&self, wait: Wait) -> String {
        // The server gives up on a lock before the client gives up on the server, and on a client that has
        // stalled with rows locked before other hosts have waited long.
        let lock_wait = (wait.answer.as_secs() / 3).max(1);
        let idle = wait.answer.as_secs() * 2 + 10;
        let mut settings = format!(
            "SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO', \
             autocommit = 1, innodb_lock_wait_timeout = {lock_wait}, lock_wait_timeout = {lock_wait}, \
             wait_timeout = {idle}"
        );
        if let Some(limit) = self.statement_limit {
            settings += &format!(", {}", self.limit_setting(limit));
        }
        settings
    }

    /// MySQL's limit holds for reads alone. To both servers, 0 means none.
    fn limit_setting(&self, limit: Duration) -> String {
        let limit = limit.max(Duration::from_millis(1));
        if self.is_mariadb {
            format!("max_statement_time = {:.3}", limit.as_secs_f64())
        } else {
            format!("max_execution_time = {}", limit.as_millis())
        }
    }
}

fn is_on(variable: &Value) -> bool {
    !["0", "OFF"].contains(&variable.text().as_str())
}
