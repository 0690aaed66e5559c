//! Whether the database answers, is the right one, and holds anything that waits for a person.

use super::{Caller, Probed, tables};
use crate::cluster;
use crate::db::Db;
use crate::declaration::Features;
use crate::declaration::{Findings, Topic};
use crate::error::{Failure, Result};
use crate::flush::rejected;
use crate::operate::slot;
use crate::settings::{Database, Sharing};
use crate::site;
use crate::site::{LAST_SLOW_READ, Site};
use crate::trusted_time;

/// What the last caller found, whoever that was.
pub fn last_known(site: &Site, findings: &mut Findings) {
    let store = &site.store;
    if let Err(error) = site.own_database() {
        findings.critical(Topic::WRONG_DATABASE, error);
    } else if site.was_database_away() {
        findings.critical(Topic::DATABASE_AWAY, store.text(site::slot::DATABASE_ERROR));
    } else if site.is_any_scope_blocked() {
        let cause = store.text(site::slot::DATABASE_ERROR);
        findings.warn(
            Topic::DATABASE_LOCKED,
            format!("pages do without the database for a moment: {cause}"),
        );
    }
    if let Some(message) = LAST_SLOW_READ.read::<String>(site) {
        findings.warn(Topic::SLOW_READS, message);
    }
}

pub fn probe(site: &Site, features: &Features, caller: Caller) -> Probed {
    let mut findings = Findings::default();
    cluster::valkey::probe(site, &mut findings);
    let Err(error) = site.try_database(|db| look(site, features, caller, db, &mut findings)) else {
        return Probed::Found(findings);
    };
    match error.failure() {
        Some(Failure::Away) => findings.critical(Topic::DATABASE_AWAY, error),
        Some(Failure::OutOfTime) => return Probed::Unfinished(Topic::TABLES, "all the tables"),
        Some(Failure::Locked | Failure::Slow) => findings.warn(Topic::DATABASE_LOCKED, error),
        _ => findings.critical(Topic::TABLES, error),
    }
    Probed::Found(findings)
}

fn look(
    site: &Site,
    features: &Features,
    caller: Caller,
    db: &mut Db,
    findings: &mut Findings,
) -> Result<()> {
    let database = site.own_database()?;
    db.require_writable()?;
    trusted_time::of_database(site, db)?; // It notes how far the clocks differ.
    if matches!(database, Database::Embedded) && site.store.get(slot::TAKEN_OVER) != 0 {
        findings.warn(
            Topic::WRONG_DATABASE,
            "Tally has taken over the site's own functions, and their data now goes to SQLite, not the site's \
             database; set tally.database and run `tally move`",
        );
    }
    if site.settings.cluster == Sharing::On && cluster::possible_back_end(site).is_none() {
        findings.warn(
            Topic::WRONG_DATABASE,
            "tally.cluster is on, but with SQLite that means this host alone; set tally.database to a server that all \
             hosts share",
        );
    }
    tables::look(site, features, db, findings)?;
    let set_aside = rejected::count(db)?;
    if set_aside > 0 {
        findings.warn(
            Topic::SET_ASIDE,
            format!("{set_aside} rows are set aside; see `tally rejected`"),
        );
    }
    for feature in features.iter() {
        (feature.health)(site, db, findings)?;
        if matches!(caller, Caller::Check(_)) {
            (feature.health_in_depth)(site, db, findings)?;
        }
    }
    findings.ok(
        Topic::WRONG_DATABASE,
        format!("{} answers", site.settings.identity()?),
    );
    Ok(())
}
