//! Keeps a transaction from going on after Galera has silently ended it.
//!
//! A node rolls back a transaction that stands in the way of another node's commit, and normally says so in its next
//! answer. If it is preparing or closing a statement at that moment, it says nothing, and each statement that follows is
//! committed by itself. A limit would then be exceeded, or a batch land in part.

use super::Connection;
use crate::error::{Error, Failure, Result};
use crate::sys::clock::Deadline;
use mysql_async::DEFAULT_STMT_CACHE_SIZE;
use mysql_async::consts::StatusFlags;
use mysql_async::prelude::Queryable;
use std::collections::HashSet;

#[derive(Default)]
pub(super) struct Watch {
    /// According to the status flags of the server's last successful reply.
    is_in_a_transaction: bool,
    /// The statements prepared so far. Each is prepared only once, until there are more than the client caches.
    statements: HashSet<String>,
}

impl Watch {
    fn has_all_cached(&self) -> bool {
        self.statements.len() <= DEFAULT_STMT_CACHE_SIZE
    }

    fn is_cached(&self, sql: &str) -> bool {
        self.has_all_cached() && self.statements.contains(sql)
    }

    fn note_prepared(&mut self, sql: &str) {
        if self.has_all_cached() {
            self.statements.insert(sql.into());
        }
    }
}

impl Connection {
    /// Prepares a statement ahead of its use. Fails with `Failure::Conflict` if the transaction was rolled back
    /// meanwhile.
    pub(super) fn prepare_on_galera(&mut self, sql: &str, deadline: Deadline) -> Result<()> {
        if self.watch.is_cached(sql) {
            return Ok(());
        }
        let answer = self.driver.run(deadline, self.conn.prep(sql));
        self.accept(answer)?;
        self.watch.note_prepared(sql);
        if !self.watch.is_in_a_transaction {
            return Ok(());
        }
        self.ask("DO 0", deadline)?;
        if self.watch.is_in_a_transaction {
            Ok(())
        } else {
            Err(Error::database(
                Failure::Conflict,
                "another node's commit has rolled the transaction back",
            ))
        }
    }

    /// To be called after each statement that has succeeded.
    pub(super) fn note_transaction(&mut self) {
        if let Some(answer) = self.conn.last_ok_packet() {
            self.watch.is_in_a_transaction = answer
                .status_flags()
                .contains(StatusFlags::SERVER_STATUS_IN_TRANS);
        }
    }
}
