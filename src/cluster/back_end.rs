//! Where shared limits are kept. A back end stores values, and knows no rule.

use super::swap::{Address, Entry, Name, Reply, Swap};
use super::{pool, shared_row, slot, valkey};
use crate::db::{Db, Dialect, WaitBudget};
use crate::error::Result;
use crate::site::Site;
use crate::store::{BackOffScope, Kind, Slot};
use crate::time::Millis;
use std::time::Duration;

const NAMES_A_TRANSACTION: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BackEnd {
    /// Rows of `tally_limits`.
    Database,
    /// `tally.cluster_store`, which may also be a Redis.
    Valkey,
}

impl BackEnd {
    /// Makes a swap, or without one reads the value.
    pub(super) fn exchange(
        self,
        site: &Site,
        budget: WaitBudget,
        address: Address,
        swap: Option<&Swap>,
    ) -> Result<Reply> {
        if self == Self::Valkey {
            return valkey::exchange(site, budget, address, swap);
        }
        site.store.set(slot::IS_USED, true);
        site.with_back_off(BackOffScope::Decisions, budget, || {
            site.reaching_database(budget, |database, wait| {
                if budget == WaitBudget::Page
                    && let Some(reply) = pool::exchange(site, database, wait, address, swap)
                {
                    return reply;
                }
                site.on_a_connection(database, wait, |db| shared_row::exchange(db, address, swap))
            })
        })
    }

    /// Whether a swap that fails tells what is there. MySQL takes a second statement for that.
    pub(super) fn answers_a_failed_swap(self, site: &Site) -> bool {
        let dialect = Dialect::of_the_server(site.settings.database.as_ref().ok());
        self == Self::Valkey || dialect == Dialect::Postgres
    }

    pub(super) fn timeout(self, site: &Site) -> Duration {
        match (self, &site.settings.cluster_store) {
            (Self::Valkey, Ok(Some(store))) => store.options.timeout,
            _ => site.timeout(),
        }
    }

    pub(super) fn clock_offset(self) -> Slot<Millis> {
        match self {
            Self::Database => slot::DATABASE_AHEAD_BY,
            Self::Valkey => slot::VALKEY_AHEAD_BY,
        }
    }

    /// Whether the last decision, in any process, could not be made.
    pub fn is_away(self, site: &Site) -> bool {
        match self {
            Self::Database => site.is_blocked(BackOffScope::Decisions),
            Self::Valkey => valkey::is_away(site),
        }
    }

    /// The values of one key, of any kind and period.
    pub fn read_all(self, site: &Site, name: Name) -> Result<Vec<Entry>> {
        let budget = WaitBudget::Housekeeping;
        match self {
            Self::Database => site.database(budget, |db| shared_row::read_all(db, name)),
            Self::Valkey => valkey::read_all(site, budget, name),
        }
    }

    /// The values of a kind without a period that hold each of these parts. It goes through all that there are.
    pub fn search(self, site: &Site, kind: Kind, parts: &[&[u8]]) -> Result<Vec<Entry>> {
        let budget = WaitBudget::Housekeeping;
        match self {
            Self::Database => site.database(budget, |db| shared_row::search(db, kind, parts)),
            Self::Valkey => valkey::search(site, budget, kind, parts),
        }
    }

    /// Deletes all the values of these keys.
    pub fn delete(self, site: &Site, budget: WaitBudget, names: &[Name]) -> Result<()> {
        if self == Self::Valkey {
            return names
                .iter()
                .try_for_each(|&name| valkey::delete(site, budget, name));
        }
        for names in names.chunks(NAMES_A_TRANSACTION) {
            let delete = |db: &mut Db| {
                names
                    .iter()
                    .try_for_each(|&name| super::delete_key(db, name))
            };
            super::in_a_transaction(site, budget, &[], delete)?;
        }
        Ok(())
    }
}
