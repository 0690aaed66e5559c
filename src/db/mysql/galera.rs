//! Keeps a transaction from going on after Galera has silently ended it.
//!
//! A node rolls back a transaction that stands in the way of another node's commit, and normally says so in its next
//! answer. If it is preparing or closing a statement at that moment, it says nothing, and each statement that follows is
//! committed by itself. A limit would then be exceeded, or a batch land in part.

use super::link::Link;
use crate::error::{Error, Failure, Result};
use crate::sys::clock::Deadline;
use mysql_async::DEFAULT_STMT_CACHE_SIZE;
use std::collections::HashSet;

/// The statements that a connection has prepared. Each is prepared only once, until there are more than the client
/// caches.
#[derive(Default)]
pub struct Prepared(HashSet<String>);

impl Prepared {
    fn are_all_cached(&self) -> bool {
        self.0.len() <= DEFAULT_STMT_CACHE_SIZE
    }

    /// Prepares a statement ahead of its use. Fails with `Failure::Conflict` if the transaction was rolled back
    /// meanwhile.
    pub fn prepare(&mut self, link: &mut Link, sql: &str, deadline: Deadline) -> Result<()> {
        if self.are_all_cached() && self.0.contains(sql) {
            return Ok(());
        }
        link.prepare(sql, deadline)?;
        if self.are_all_cached() {
            self.0.insert(sql.into());
        }
        if !link.is_in_a_transaction {
            return Ok(());
        }
        // The reply to this says whether the transaction is still open.
        link.ask("DO 0", deadline)?;
        if link.is_in_a_transaction {
            Ok(())
        } else {
            Err(Error::database(
                Failure::Conflict,
                "another node's commit has rolled the transaction back",
            ))
        }
    }
}
