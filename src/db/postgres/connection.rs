//! A connection that is logged in, and the state of its transaction.
//!
//! A statement runs in a transaction, since only there can its time be limited. After an error PostgreSQL refuses
//! all else in that transaction, and answers a `COMMIT` with success although it rolls back.

use super::failure::losing_the_connection;
use super::link::{Link, Request};
use crate::db::failure::read_only;
use crate::db::transaction::Control;
use crate::db::{Answer, Value, Wait};
use crate::error::{Error, Result};
use crate::sys::clock::Deadline;
use std::time::Duration;

/// A constraint that waited for the commit could not be traced to its row.
const BEGIN_WRITING: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE;";
const BEGIN_SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;";

/// Dropping one closes the socket without a goodbye.
pub struct Connection {
    link: Link,
    /// Which of the database's addresses this is, counted from 0.
    pub address: usize,
    pub is_read_only: bool,
    /// The command that sets the search path. Empty if the URL names none.
    search_path: String,
    /// Where Tally's tables are.
    pub schema: String,
    /// A bare statement has timed out.
    pub is_cut_off: bool,
    may_run_bare: bool,
    transaction: Transaction,
    /// Commands that go out with the next statement, which saves their round trips.
    queued: String,
}

enum Transaction {
    None,
    Open,
    /// By this error.
    Aborted(Error),
}

impl Connection {
    pub(super) fn new(link: Link, address: usize, search_path: String) -> Self {
        Self {
            link,
            address,
            is_read_only: false,
            search_path,
            schema: String::new(),
            is_cut_off: false,
            may_run_bare: false,
            transaction: Transaction::None,
            queued: String::new(),
        }
    }

    pub fn require_writable(&self) -> Result<()> {
        if self.is_read_only {
            return Err(read_only(&self.link.place));
        }
        Ok(())
    }

    pub fn is_in_a_transaction(&self) -> bool {
        !matches!(self.transaction, Transaction::None)
    }

    pub fn run(&mut self, sql: &str, parameters: &[Value], wait: Wait) -> Result<Answer> {
        self.require_not_aborted()?;
        let is_alone = !self.is_in_a_transaction();
        if is_alone {
            self.queue_begin(BEGIN_WRITING, wait);
        }
        let (prelude, deadline) = self.prelude(wait);
        let request = Request {
            prelude: &prelude,
            sql,
            parameters,
            commits: is_alone,
        };
        let outcome = self.link.exchange(request, deadline);
        if let (Err(error), false) = (&outcome, is_alone) {
            self.transaction = Transaction::Aborted(error.clone());
        }
        outcome
    }

    /// The server puts no limit on a bare statement, and goes on waiting for a lock after the client has left. So a
    /// connection sends one only once the last has gone well, and a long lock leaves no more waiters than there were
    /// connections.
    pub fn run_bare(&mut self, sql: &str, parameters: &[Value], wait: Wait) -> Result<Answer> {
        let outcome = if self.may_run_bare {
            let answer = self.link.exchange_bare(sql, parameters, wait.deadline());
            self.is_cut_off = answer.is_err();
            answer.flatten()
        } else {
            self.run(sql, parameters, wait)
        };
        self.may_run_bare = outcome.is_ok();
        outcome
    }

    pub fn control(&mut self, control: Control, wait: Wait) -> Result<()> {
        match control {
            Control::BeginSnapshot => {
                self.queue_begin(BEGIN_SNAPSHOT, wait);
                self.transaction = Transaction::Open;
            }
            // This one is waited for. A write that followed a failed BEGIN would be committed by itself.
            Control::BeginWriting => {
                self.queue_begin(BEGIN_WRITING, wait);
                self.send_queued("", wait).map_err(losing_the_connection)?;
                self.transaction = Transaction::Open;
            }
            Control::Savepoint => {
                self.require_not_aborted()?;
                self.queued += "SAVEPOINT part;";
            }
            Control::Release => {
                self.require_not_aborted()?;
                self.queued += "RELEASE part;";
            }
            Control::RollBackToSavepoint => {
                self.queued += "ROLLBACK TO part; RELEASE part;";
                self.transaction = Transaction::Open;
            }
            // The server refuses the prelude of an aborted transaction too, and so never gets to the COMMIT.
            Control::Commit => {
                self.require_not_aborted()?;
                self.send_queued("COMMIT", wait)?;
                self.transaction = Transaction::None;
            }
            Control::RollBack => {
                self.queued.clear();
                self.transaction = Transaction::None;
                self.link.command("ROLLBACK", wait.deadline())?;
            }
        }
        Ok(())
    }

    fn require_not_aborted(&self) -> Result<()> {
        match &self.transaction {
            Transaction::Aborted(error) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// Compiling a query to machine code would take longer than any of Tally's.
    fn queue_begin(&mut self, begin: &str, wait: Wait) {
        self.queued = format!(
            "{begin}{}SET LOCAL jit = off; SET LOCAL idle_in_transaction_session_timeout = {};",
            self.search_path,
            millis(wait.for_a_stalled_client())
        );
    }

    fn send_queued(&mut self, last: &str, wait: Wait) -> Result<()> {
        let (prelude, deadline) = self.prelude(wait);
        self.link.command(&(prelude + last), deadline)
    }

    /// The queued commands with the limits for what follows them, and the client's own deadline.
    ///
    /// A lock is given up first, which tells it from a slow statement. The client gives up last, since that would not
    /// stop the statement.
    fn prelude(&mut self, wait: Wait) -> (String, Deadline) {
        let deadline = wait.deadline();
        let left = deadline.left();
        let grace = Wait::grace(left);
        let prelude = format!(
            "{}SET LOCAL lock_timeout = {}; SET LOCAL statement_timeout = {};",
            std::mem::take(&mut self.queued),
            millis(left.min(wait.for_a_lock())),
            millis(left + grace / 3)
        );
        (prelude, deadline.plus(grace))
    }

    pub fn close(self) {
        self.link.close();
    }
}

/// Rounded up, since 0 means no limit.
fn millis(time: Duration) -> u128 {
    time.as_millis() + 1
}
