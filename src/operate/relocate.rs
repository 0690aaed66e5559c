//! `tally move`: brings what a site has recorded to the database that its settings now name.
//!
//! Every part can be killed and run again. An embedded SQLite database is first renamed with a random id, from
//! which the ids of its batches are derived, so each of its rows lands once.

use super::FEATURES;
use super::neighbours::other_stores;
use crate::data::Data;
use crate::db::{Db, EMBEDDED_FILE, Patience, SIDE_FILES, Wait};
use crate::error::{Error, Result};
use crate::features::{events, expiry, limits};
use crate::flush;
use crate::flush::{EXPORT_ROWS, Flusher, rejected, write_once};
use crate::outbox;
use crate::outbox::queue;
use crate::settings::{Database, Settings};
use crate::site::Site;
use crate::store::Text;
use crate::{cluster, crash_point, data};
use std::rc::Rc;
use std::time::Duration;

const MOVING: &str = "tally.sqlite.moving-";

/// `from` names the old store. It may be left out if this store belongs to another database, or is the only one.
pub fn relocate(site: &Site, from: Option<&str>) -> Result<Data> {
    let from = source_name(site, from)?;
    let open = |raw: crate::settings::Raw| {
        let raw = raw
            .with("config", "")
            .with("site", &from)
            .with("dir", site.settings.dir.display());
        let mut source = Site::open(
            Rc::new(Settings::new(raw)),
            site.runtime,
            crate::site::IfMissing::Fail,
        )?;
        source.is_moving = true;
        source.set_clock(site.clock());
        Ok::<_, Error>(source)
    };
    let mut raw = site.settings.raw.clone();
    if from != site.settings.site && matches!(site.own_database()?, Database::Embedded) {
        // To the old store, the embedded database would mean the one in its own folder.
        site.database(Patience::Full, |_| Ok(()))?;
        raw = raw.with(
            "database",
            Database::Sqlite(site.folder.path.join(EMBEDDED_FILE)).identity(),
        );
    }
    let source = open(raw)?;
    let database = source.own_database()?;
    source.database(Patience::Full, |db| db.transaction(|_| Ok(())))?; // Nothing is touched if the new one is away.
    // From here on a batch may land in the new database, so the store must flush to no other.
    let rebind = || {
        source.store.set_text(Text::DATABASE, &database.identity());
        source.store.sync()
    };
    let (old, mut rows) = (source.store.text(Text::DATABASE), 0);
    if old == Database::Embedded.identity() && !database.is(&old) {
        // Only SQLite can say whether a batch that is still sealed has landed there.
        let embedded = open(site.settings.raw.clone().with("database", ""))?;
        let flusher = Flusher::new(&embedded, Patience::Full)?;
        flusher.flush(&FEATURES, None)?;
        cluster::outbox::fetch(&embedded, Patience::Full, Duration::from_secs(10))?;
        embedded.database(Patience::Full, Db::empty_the_log)?;
        embedded.disconnect();
        embedded.folder.rename(
            EMBEDDED_FILE,
            &format!("{MOVING}{:016x}", crate::sys::random()),
        )?;
        for ending in SIDE_FILES {
            // They are there only if another process has the database open, and must not serve a new one.
            let _ = embedded.folder.remove(&format!("{EMBEDDED_FILE}{ending}"));
        }
        embedded.folder.list()?.sync()?;
        crash_point!("move-renamed");
        rebind()?; // Still holding the duty, so that no old worker flushes to a new SQLite file first.
    }
    let flusher = Flusher::new(&source, Patience::Full)?;
    for name in source.folder.list()?.names().collect::<Result<Vec<_>>>()? {
        if let Some(id) = name
            .strip_prefix(MOVING)
            .and_then(|id| u64::from_str_radix(id, 16).ok())
        {
            rows += copy_sqlite(&source, &name, id)?;
            source
                .folder
                .rename(&name, &name.replace("moving", "moved"))?;
        }
    }
    rebind()?;
    let backlog: u64 = flusher
        .flush(&FEATURES, None)?
        .written
        .iter()
        .map(|written| written.1)
        .sum();
    let (limits, mails) = if from == site.settings.site {
        (0, 0)
    } else {
        carry(&source, site)?
    };
    events::outdate_copies(site)?;
    site.store.add(flush::slot::CACHE_GENERATION, 1);
    site.store.sync()?;
    Ok(
        data! { "from" => from, "to" => database.identity(), "rows" => rows, "backlog" => backlog, "limits" => limits, "mails" => mails },
    )
}

fn source_name(site: &Site, from: Option<&str>) -> Result<String> {
    if let Some(from) = from {
        let name = crate::settings::site_name(from)
            .map_err(|why| Error::Argument(format!("--from {why}")))?;
        return name.ok_or_else(|| Error::Argument("--from needs the name of a store".into()));
    }
    let is_half_moved = site
        .folder
        .list()?
        .names()
        .flatten()
        .any(|name| name.starts_with(MOVING));
    if site.own_database().is_err() || is_half_moved {
        return Ok(site.settings.site.clone());
    }
    // Another store may be another site's, whose counts must not come here by a guess.
    match &other_stores(&site.settings)?[..] {
        [] => Ok(site.settings.site.clone()),
        others => Err(Error::Argument(format!(
            "say which store to move with --from: {}, or this site's own, {}",
            others.join(", "),
            site.settings.site
        ))),
    }
}

fn copy_sqlite(source: &Site, name: &str, id: u64) -> Result<u64> {
    let file = Database::Sqlite(source.folder.path.join(name));
    let (mut old, mut rows) = (
        Db::connect(
            &file,
            &source.folder,
            Wait::for_each_answer(Patience::Full.timeout(file.timeout())),
            0,
        )?,
        0,
    );
    for feature in FEATURES {
        for offset in (0..).step_by(EXPORT_ROWS) {
            let entries = (feature.export)(source, &mut old, offset)?;
            if entries.is_empty() {
                break;
            }
            let batch =
                rapidhash::v3::rapidhash_v3(format!("{id} {} {offset}", feature.name).as_bytes())
                    >> 1;
            // Under no host's name, so that the ids are kept for as long as any are.
            rows += source
                .database(Patience::Full, |db| {
                    write_once(source, db, feature, (batch, 0), &entries)
                })?
                .written;
            crash_point!("move-batch-written");
        }
    }
    let aside = if old.has_table(rejected::TABLE)? {
        rejected::rows(&mut old)?
    } else {
        Vec::new()
    };
    source.database(Patience::Full, |db| {
        expiry::copy_tables(&mut old, db)?;
        let copy = |db: &mut Db| {
            db.insert(
                rejected::TABLE,
                &rejected::COLUMNS,
                aside.iter().cloned(),
                &db.ignoring("id"),
            )
        };
        db.with_tables(|| vec![rejected::table()], copy)
    })?;
    Ok(rows)
}

/// Limits and mail, from one store to another.
fn carry(source: &Site, site: &Site) -> Result<(u64, usize)> {
    let mut count = 0;
    limits::inspect::each(source, None, |usage| {
        count += 1;
        usage.carry_to(site)
    })?;
    let _delivery = source
        .store
        .hold(outbox::slot::DELIVERING, Duration::from_secs(30))
        .ok_or(Error::Busy("sending mail"))?;
    let mails = queue::list(source);
    for queued in &mails {
        if let Some(mail) = queued.mail(source)? {
            queue::queue_alone(site, &mail, queued.progress)?;
        }
    }
    site.store.sync()?;
    mails.iter().try_for_each(|queued| queued.remove(source))?;
    Ok((count, mails.len()))
}
