//! What the stages of one run share, and the transaction in which each of them changes the state.

use super::state::State;
use super::tables;
use crate::cluster::outbox;
use crate::crash_point;
use crate::db::{Db, Exclusion, Table, WaitBudget};
use crate::error::Result;
use crate::outbox::Channel;
use crate::settings::Recipient;
use crate::site::Site;
use crate::sys::clock::Deadline;
use crate::time::LocalTime;

pub struct Runner<'a> {
    pub site: &'a Site,
    pub budget: WaitBudget,
    /// The end of housekeeping's time budget. None for a run that was started explicitly.
    pub deadline: Option<Deadline>,
    pub now: LocalTime,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Done,
    /// Time ran out, or another host is doing the stage.
    Unfinished,
}

/// The checker's tables, and those that its messages are queued in.
pub fn needed_tables(site: &Site) -> Vec<Table> {
    let mut tables = tables::all();
    tables.push(outbox::table(Channel::Mail));
    if !site
        .settings
        .expiry
        .webmaster
        .iter()
        .all(Recipient::is_address)
    {
        tables.push(outbox::table(Channel::Webhooks));
    }
    tables
}

impl Runner<'_> {
    pub fn has_time_budget(&self) -> bool {
        self.deadline.is_some()
    }

    pub fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(Deadline::passed)
    }

    /// Reads the state, and creates it if the site has none.
    pub fn state(&self) -> Result<State> {
        let read = |db: &mut Db| db.with_tables(|| needed_tables(self.site), State::read);
        match self.site.database(self.budget, read)? {
            Some(state) => Ok(state),
            None => self.change_state(|_, state| Ok(*state)),
        }
    }

    /// Locks the state, runs `work` and saves the state, in one transaction. `work` may run more than once.
    pub fn change_state<T>(
        &self,
        mut work: impl FnMut(&mut Db, &mut State) -> Result<T>,
    ) -> Result<T> {
        self.site.database(self.budget, |db| {
            for table in needed_tables(self.site) {
                db.create(&table)?;
            }
            let exclusion = exclusion_for_public_tables(db);
            db.with_exclusion(exclusion, |db| {
                let mut state = State::lock(db, State::first(self.now))?;
                let value = work(db, &mut state)?;
                crash_point!("expiry-committing");
                state.save(db)?;
                Ok(value)
            })
        })
    }
}

fn exclusion_for_public_tables(db: &mut Db) -> Exclusion {
    let mut exclusion = Exclusion::Transaction;
    for table in tables::PUBLIC {
        if let Ok(Some(_engine)) = db.weak_engine(&db.name(table)) {
            exclusion = Exclusion::NamedLock;
        }
    }
    exclusion
}
