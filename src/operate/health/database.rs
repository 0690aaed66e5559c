//! Whether the database answers, is the right one, and holds anything that waits for a person.

use super::{Findings, Probed, Trouble, tables};
use crate::db::Db;
use crate::error::{Failure, Result};
use crate::features::expiry;
use crate::flush::rejected;
use crate::operate::slot;
use crate::settings::Database;
use crate::site;
use crate::site::{LAST_SLOW_READ, Site};
use crate::trusted_time;

/// What the last caller found, whoever that was.
pub fn last_known(site: &Site, findings: &mut Findings) {
    let store = &site.store;
    if let Err(error) = site.own_database() {
        findings.critical(Trouble::WrongDatabase, error);
    } else if store.get(site::slot::DATABASE_FAILURES) != 0 {
        findings.critical(
            Trouble::DatabaseAway,
            store.text(site::slot::DATABASE_ERROR),
        );
    } else if site.is_any_lane_blocked() {
        let cause = store.text(site::slot::DATABASE_ERROR);
        findings.warn(
            Trouble::DatabaseLocked,
            format!("pages do without the database for a moment: {cause}"),
        );
    }
    if let Some(message) = LAST_SLOW_READ.read::<String>(site) {
        findings.warn(Trouble::SlowReads, message);
    }
}

pub fn probe(site: &Site) -> Probed {
    let mut findings = Findings::default();
    let Err(error) = site.try_database(|db| look(site, db, &mut findings)) else {
        return Probed::Found(findings);
    };
    match error.failure() {
        Some(Failure::Away) => findings.critical(Trouble::DatabaseAway, error),
        Some(Failure::OutOfTime) => return Probed::Unfinished(Trouble::Tables, "all the tables"),
        Some(Failure::Locked | Failure::Slow) => findings.warn(Trouble::DatabaseLocked, error),
        _ => findings.critical(Trouble::Tables, error),
    }
    Probed::Found(findings)
}

fn look(site: &Site, db: &mut Db, findings: &mut Findings) -> Result<()> {
    let database = site.own_database()?;
    db.require_writable()?;
    trusted_time::of_database(site, db)?; // It notes how far the clocks differ.
    if matches!(database, Database::Embedded) && site.store.get(slot::TAKEN_OVER) != 0 {
        findings.warn(
            Trouble::WrongDatabase,
            "Tally has taken over the site's own functions, and their data now goes to SQLite, not the site's \
             MySQL; set tally.database and run `tally move`",
        );
    }
    if !db.is_mysql() && site.settings.cluster {
        findings.warn(
            Trouble::WrongDatabase,
            "tally.cluster is on, but with SQLite that means this host alone; set tally.database to a MySQL that all \
             hosts share",
        );
    }
    tables::look(site, db, findings)?;
    let set_aside = rejected::count(db)?;
    if set_aside > 0 {
        findings.warn(
            Trouble::SetAside,
            format!("{set_aside} rows are set aside; see `tally rejected`"),
        );
    }
    if let Some((count, example)) = expiry::unchecked_pages(site, db)? {
        findings.warn(
            Trouble::Pages,
            format!(
                "{count} pages could not be checked, such as {example}; see `tally expiry list`"
            ),
        );
    }
    findings.ok(
        Trouble::WrongDatabase,
        format!("{} answers", database.identity()),
    );
    Ok(())
}
