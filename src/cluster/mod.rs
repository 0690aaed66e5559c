//! Decisions that the database makes for all hosts, each in one transaction and by the database's clock.

pub mod outbox;
pub mod row;
pub mod slot;

use crate::db::{Db, Patience, Table};
use crate::error::Result;
use crate::flush::Pruning;
use crate::settings::Database;
use crate::site::Site;
use crate::store::Lane;
use crate::values;

/// How long a refusal is repeated without asking, and so how long a reset takes to show on other hosts.
pub const REMEMBER_MILLIS: i64 = 4000;
/// Unix milliseconds, free of the session's time zone and its ambiguous hour.
const NOW: &str = "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000)";

/// With SQLite there is only this host.
#[inline(always)]
pub fn applies(site: &Site, choice: Option<bool>) -> bool {
    choice.unwrap_or(site.settings.cluster)
        && !matches!(
            site.settings.database,
            Ok(Database::Embedded | Database::Sqlite(_))
        )
}

/// Whether the database may hold limits to prune, or mail to fetch.
pub fn is_in_use(site: &Site) -> bool {
    applies(site, None) || site.store.get(slot::IS_USED)
}

pub fn tables() -> Vec<Table> {
    vec![row::table(), outbox::table()]
}

/// Runs `work` in a transaction. None if the database could not decide, which is counted and logged.
pub fn decide<T>(
    site: &Site,
    more_tables: &[Table],
    mut work: impl FnMut(&mut Db) -> Result<T>,
) -> Option<T> {
    site.store.set(slot::IS_USED, true);
    let all_tables = || [&tables(), more_tables].concat();
    let ask = || {
        site.database(Patience::Page, |db| {
            db.with_tables(all_tables, |db| db.transaction(&mut work))
        })
    };
    let decision = site.in_lane(Lane::Decisions, Patience::Page, ask);
    decision.inspect_err(|error| site.degrade(error)).ok()
}

pub fn prune(site: &Site, db: &mut Db, pruning: Pruning) -> Result<()> {
    if is_in_use(site) && db.is_mysql() {
        db.prune(
            row::TABLE,
            "`lapses` < ?",
            values![pruning.now.millis().0],
            pruning.deadline,
        )
    } else {
        Ok(())
    }
}
