//! The site's way to its database: one connection at a time, and one back-off shared by all workers.

use super::Site;
use crate::db::{Db, Patience, Wait};
use crate::error::{Error, Failure, Result};
use crate::settings::Database;
use crate::store::{Slot, Text};
use crate::sys::clock::Clock;
use std::time::{Duration, Instant};

/// After a failure, pages leave the database alone for this many seconds, and then one of them tries it.
const BACK_OFF: i64 = 5;
/// Less than the server's `wait_timeout` for Tally's sessions.
const LONGEST_IDLE: Duration = Duration::from_secs(8);

pub(super) struct Connection {
    db: Option<Db>,
    patience: Patience,
    process: u32,
    used: Instant,
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(db) = self
            .db
            .take()
            .filter(|_| self.process != std::process::id())
        {
            db.abandon();
        }
    }
}

impl Site {
    /// The database in the settings, if it is the one that this store belongs to.
    pub fn own_database(&self) -> Result<&Database> {
        let database = self.settings.database.as_ref().map_err(Clone::clone)?;
        let owner = self.store.text(Text::Database);
        if self.is_moving || database.is(&owner) {
            return Ok(database);
        }
        Err(Error::Setting(format!(
            "the store {} belongs to {owner}, but tally.database is {}; run `tally move` if the database has changed, \
             or give this site a tally.site of its own",
            self.store.path.display(),
            database.identity()
        )))
    }

    pub fn has_spare_address(&self) -> bool {
        matches!(&self.settings.database, Ok(Database::MySql(mysql)) if mysql.places().len() > 1)
    }

    /// Runs `work` on the database. It may run twice, if a connection that had been idle turns out to be closed.
    pub fn database<T>(
        &self,
        patience: Patience,
        mut work: impl FnMut(&mut Db) -> Result<T>,
    ) -> Result<T> {
        let (database, store) = (self.own_database()?, &self.store);
        let is_failing = store.get(Slot::DatabaseFailures) != 0;
        if patience == Patience::Page
            && is_failing
            && !store.claim(Slot::DatabaseRetryAt, Clock::REAL.seconds(), BACK_OFF)
        {
            return Err(Error::database(
                Failure::Away,
                format!("the database is away: {}", store.text(Text::DatabaseError)),
            ));
        }
        let is_away = |outcome: &Result<T>| {
            outcome
                .as_ref()
                .is_err_and(|error| error.failure() == Some(Failure::Away))
        };
        let started = Instant::now();
        let kept = self
            .connection
            .take()
            .filter(|kept| kept.patience == patience && kept.used.elapsed() < LONGEST_IDLE);
        let outcome = kept.and_then(|mut kept| kept.db.take()).and_then(|db| {
            let (outcome, may_have_committed) = self.work_on(db, patience, &mut work);
            let was_closed = is_away(&outcome)
                && !may_have_committed
                && started.elapsed() < Duration::from_millis(200);
            (!was_closed).then_some(outcome)
        });
        let outcome = outcome.unwrap_or_else(|| {
            let db = Db::connect(
                database,
                &self.folder,
                Wait::for_each_answer(patience.timeout(database.timeout())),
                store.get(Slot::DatabaseAddress) as usize,
            )?;
            store.set(Slot::DatabaseAddress, db.address as i64);
            self.work_on(db, patience, &mut work).0
        });
        match &outcome {
            Err(error) if is_away(&outcome) => {
                store.set_text(Text::DatabaseError, &error.to_string());
                store.set(Slot::DatabaseRetryAt, Clock::REAL.seconds() + BACK_OFF);
                store.add(Slot::DatabaseFailures, 1);
                store.add(Slot::DatabaseAddress, 1);
            }
            _ if is_failing => store.set(Slot::DatabaseFailures, 0),
            _ => {}
        }
        outcome
    }

    /// Also says whether a commit was sent.
    fn work_on<T>(
        &self,
        mut db: Db,
        patience: Patience,
        work: &mut impl FnMut(&mut Db) -> Result<T>,
    ) -> (Result<T>, bool) {
        let outcome = (work(&mut db), std::mem::take(&mut db.may_have_committed));
        if db.is_connected() {
            let kept = Connection {
                db: Some(db),
                patience,
                process: std::process::id(),
                used: Instant::now(),
            };
            self.connection.replace(Some(kept));
        }
        outcome
    }

    /// No connection outlives a request.
    #[inline]
    pub fn disconnect(&self) {
        self.connection.take();
    }
}
