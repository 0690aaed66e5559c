//! The site's way to its database: one connection at a time, and one back-off shared by all workers.

use super::Site;
use super::slot;
use crate::db::{Db, Wait, WaitBudget};
use crate::error::{Error, Failure, Result, unless_it_panics};
use crate::settings::Database;
use crate::store::Text;
use crate::sys::clock::Clock;
use crate::time::Seconds;
use std::time::{Duration, Instant};

/// After a failure, pages leave the database alone for this long, and then one of them tries it.
pub const BACK_OFF: Seconds = Seconds(5);
/// Less than the server's `wait_timeout` for Tally's sessions.
const MAX_IDLE: Duration = Duration::from_secs(8);

/// A connection that fails sooner than this had been closed by the server while it was idle.
const NOTICED_AT_ONCE: Duration = Duration::from_millis(200);

/// A connection that is kept between calls.
pub(super) struct Connection {
    db: Option<Db>,
    /// Which made it. A forked child must not close it as its own.
    process: u32,
    used: Instant,
}

impl Drop for Connection {
    fn drop(&mut self) {
        let is_inherited = self.process != std::process::id();
        if is_inherited && let Some(db) = self.db.take() {
            db.abandon();
        }
    }
}

impl Site {
    /// The database in the settings, if it is the one that this store belongs to.
    pub fn own_database(&self) -> Result<&Database> {
        let identity = self.settings.identity()?;
        let owner = self.store.text(Text::DATABASE);
        if self.is_moving || identity.is(&owner) {
            return Ok(identity.database);
        }
        Err(Error::Setting(format!(
            "the store {} belongs to {owner}, but tally.database is {identity}; run `tally move` if the database has changed, \
             or give this site a tally.site of its own",
            self.store.path.display(),
        )))
    }

    pub fn has_spare_address(&self) -> bool {
        matches!(&self.settings.database, Ok(Database::Server(server)) if server.places().len() > 1)
    }

    /// Runs `work` on the database. It may run twice, if a connection that had been idle turns out to be closed.
    pub fn database<T>(
        &self,
        budget: WaitBudget,
        work: impl FnMut(&mut Db) -> Result<T>,
    ) -> Result<T> {
        self.reaching_database(budget, |database, wait| {
            self.on_a_connection(database, wait, work)
        })
    }

    /// Like [`Self::database`], with the same back-off and wait budget, for a caller that finds its own connection.
    pub fn reaching_database<T>(
        &self,
        budget: WaitBudget,
        reach: impl FnOnce(&Database, Wait) -> Result<T>,
    ) -> Result<T> {
        let database = self.own_database()?;
        let wait = self.wait(budget)?;
        let store = &self.store;
        let was_away = self.was_database_away();
        let must_take_turns = was_away && budget == WaitBudget::Page;
        if must_take_turns && !store.claim(slot::DATABASE_RETRY_AT, Clock::REAL.now(), BACK_OFF) {
            let cause = store.text(slot::DATABASE_ERROR);
            return Err(Error::database(
                Failure::Away,
                format!("the database is away: {cause}"),
            ));
        }
        let started = Instant::now();
        // A panic drops the connection, which undoes its transaction. What is left is an outage like any other.
        let outcome = unless_it_panics(|| reach(database, wait));
        let outcome =
            outcome.unwrap_or_else(|panic| Err(Error::database(Failure::Away, panic.to_string())));
        self.spend(budget, started.elapsed());
        match &outcome {
            Err(error) if is_away(&outcome) => {
                store.set_text(slot::DATABASE_ERROR, &error.to_string());
                store.set(slot::DATABASE_RETRY_AT, Clock::REAL.now() + BACK_OFF);
                store.add(slot::DATABASE_FAILURES, 1);
                store.add(slot::DATABASE_ADDRESS, 1);
            }
            Err(error) if error.failure() == Some(Failure::OutOfTime) => {}
            _ if was_away => store.set(slot::DATABASE_FAILURES, 0),
            _ => {}
        }
        outcome
    }

    /// Runs `work` to see how the database is. A failure does not start the back-off, since whoever looks may lack
    /// something that the pages have, such as the password.
    pub fn try_database(&self, work: impl FnMut(&mut Db) -> Result<()>) -> Result<()> {
        let database = self.own_database()?;
        let wait = self.wait(WaitBudget::Housekeeping)?;
        unless_it_panics(|| self.on_a_connection(database, wait, work))??;
        self.store.set(slot::DATABASE_FAILURES, 0);
        Ok(())
    }

    /// Uses the connection that is kept, or else a new one.
    pub fn on_a_connection<T>(
        &self,
        database: &Database,
        wait: Wait,
        mut work: impl FnMut(&mut Db) -> Result<T>,
    ) -> Result<T> {
        if let Some(mut db) = self.take_kept(wait) {
            let started = Instant::now();
            let outcome = work(&mut db);
            let was_closed =
                is_away(&outcome) && !db.may_have_committed && started.elapsed() < NOTICED_AT_ONCE;
            if !was_closed {
                self.keep(db);
                return outcome;
            }
        }
        let first_address = self.store.get(slot::DATABASE_ADDRESS) as usize;
        let db = Db::connect(database, &self.folder, wait, first_address)?;
        let mut db = db
            .with_prefix(&self.settings.table_prefix)
            .with_members_table(&self.settings.members.table);
        self.store.set(slot::DATABASE_ADDRESS, db.address as u64);
        let outcome = work(&mut db);
        self.keep(db);
        outcome
    }

    /// A session's own time-outs were set for one wait budget, so it serves no other.
    fn take_kept(&self, wait: Wait) -> Option<Db> {
        let mut kept = self
            .connection
            .take()
            .filter(|kept| kept.used.elapsed() < MAX_IDLE)?;
        let mut db = kept.db.take_if(|db| db.wait.answer == wait.answer)?;
        db.reuse(wait);
        Some(db)
    }

    fn keep(&self, db: Db) {
        if db.is_connected() {
            let kept = Connection {
                db: Some(db),
                process: std::process::id(),
                used: Instant::now(),
            };
            self.connection.replace(Some(kept));
        }
    }

    /// A site's own connection does not outlive a request.
    #[inline]
    pub fn disconnect(&self) {
        if self.connection.borrow().is_some() {
            self.close_connection();
        }
    }

    #[cold]
    fn close_connection(&self) {
        self.connection.take();
    }
}

fn is_away<T>(outcome: &Result<T>) -> bool {
    outcome
        .as_ref()
        .is_err_and(|error| error.failure() == Some(Failure::Away))
}
