//! Where shared limits are kept. A back end stores values, and knows no rule.

use super::value::{Address, Entry, Name, Operation};
use super::{shared_row, update, valkey};
use crate::db::{Db, WaitBudget};
use crate::error::Result;
use crate::site::Site;
use crate::store::{BackOffScope, Kind};

const NAMES_A_TRANSACTION: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BackEnd {
    /// Rows of `tally_limits`.
    Database,
    /// `tally.cluster_store`, which may also be a Redis.
    Valkey,
}

impl BackEnd {
    /// Applies an operation to a value, as one step for all hosts.
    pub fn apply<O: Operation>(
        self,
        site: &Site,
        budget: WaitBudget,
        address: Address,
        operation: &O,
    ) -> Result<O::Answer> {
        match self {
            Self::Database => update::apply(site, budget, address, operation),
            Self::Valkey => valkey::apply(site, budget, address, operation),
        }
    }

    /// Whether the last decision, in any process, could not be made.
    pub fn is_away(self, site: &Site) -> bool {
        match self {
            Self::Database => site.is_blocked(BackOffScope::Decisions),
            Self::Valkey => valkey::is_away(site),
        }
    }

    /// The values of one key, of any period. `O` is what changes them.
    pub fn read_all<O: Operation>(self, site: &Site, name: Name) -> Result<Vec<Entry>> {
        let budget = WaitBudget::Housekeeping;
        match self {
            Self::Database => site.database(budget, |db| shared_row::read_all(db, name)),
            Self::Valkey => valkey::read_all::<O>(site, budget, name),
        }
    }

    /// The values of a kind without a period that hold each of these parts. It goes through all that there are.
    pub fn search<O: Operation>(
        self,
        site: &Site,
        kind: Kind,
        parts: &[&[u8]],
    ) -> Result<Vec<Entry>> {
        let budget = WaitBudget::Housekeeping;
        match self {
            Self::Database => site.database(budget, |db| shared_row::search(db, kind, parts)),
            Self::Valkey => valkey::search::<O>(site, budget, kind, parts),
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
