//! Transactions, and what stands in for them where a table has none.

use super::{Connection, Db};
use crate::error::{Error, Failure, Result};
use crate::sys::clock::Deadline;
use std::time::Duration;

impl Db {
    /// Runs `work` in a transaction, and again, for a bounded time, whenever it loses a race.
    pub fn transaction<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        self.require_writable()?;
        let deadline = self.wait.deadline();
        let mut longest_pause = Duration::from_micros(500);
        loop {
            match self.enclosed(self.pick("START TRANSACTION", "BEGIN IMMEDIATE"), &mut work) {
                Err(error) if self.may_retry(&error, deadline) => {
                    let pause = crate::sys::random() % longest_pause.as_micros() as u64;
                    std::thread::sleep(Duration::from_micros(pause));
                    longest_pause = (longest_pause * 2).min(self.wait.answer / 30);
                }
                outcome => return outcome,
            }
        }
    }

    /// A slice of housekeeping waits for a lock only once, and leaves the rest of its time to other tables.
    fn may_retry(&self, error: &Error, deadline: Deadline) -> bool {
        let is_worth_it = match error.failure() {
            Some(Failure::Conflict) => true,
            Some(Failure::Locked) => self.wait.retries_locks,
            _ => false,
        };
        is_worth_it && self.is_connected() && !deadline.passed()
    }

    /// Fails on a read-only node, and lets go of it, so that the next try starts with another address.
    pub fn require_writable(&mut self) -> Result<()> {
        let Some(Connection::MySql(connection)) = &self.connection else {
            return Ok(());
        };
        connection
            .require_writable()
            .inspect_err(|_| self.disconnect())
    }

    /// Like `transaction`, unless some table has no transactions: servers refuse to mix those with others.
    /// `work` then runs bare, and a named lock keeps the other hosts out.
    pub fn exclusively<T>(
        &mut self,
        is_weak: bool,
        mut work: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if !is_weak {
            return self.transaction(work);
        }
        self.require_writable()?;
        let name = "CONCAT('tally ', LEFT(DATABASE(), 58))";
        let seconds = self.wait.deadline().left().as_secs() / 2;
        if self.number(&format!("SELECT GET_LOCK({name}, {seconds})"), Vec::new())? != 1 {
            return Err(Error::database(
                Failure::Conflict,
                "another host is writing to a table without transactions",
            ));
        }
        // Work that is cut off here is repeated, and counts twice. So it goes on while each answer comes in time.
        let end = self.wait.end.take();
        let outcome = work(self);
        let released = self.execute(&format!("DO RELEASE_LOCK({name})"), Vec::new());
        self.wait.end = end;
        outcome.and_then(|value| released.map(|_| value))
    }

    /// Runs reads that all see the same instant.
    pub fn snapshot<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.enclosed(
            self.pick("START TRANSACTION WITH CONSISTENT SNAPSHOT", "BEGIN"),
            work,
        )
    }

    fn enclosed<T>(&mut self, begin: &str, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.execute(begin, Vec::new())?;
        let outcome = work(self).and_then(|value| {
            self.may_have_committed = true;
            self.execute("COMMIT", Vec::new()).map(|_| value)
        });
        if outcome.is_err() {
            self.roll_back();
        }
        outcome
    }

    /// Closing the connection undoes the transaction too, and needs no answer from the server.
    fn roll_back(&mut self) {
        if self.wait.deadline().passed() || self.execute("ROLLBACK", Vec::new()).is_err() {
            self.disconnect();
        }
    }
}
