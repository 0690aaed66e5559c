//! `tally move`: brings what a site has recorded to the database and the folder that its settings now name.
//!
//! Every part can be killed and run again. An embedded SQLite database is first renamed with a random id, from
//! which the ids of its batches are derived, so each of its rows lands once.

use super::interim;
use super::neighbours::other_stores;
use crate::data::Data;
use crate::db::{Db, EMBEDDED_FILE, SIDE_FILES, Wait, WaitBudget};
use crate::declaration::Features;
use crate::error::{Error, Result};
use crate::flush::{Deltas, EXPORT_ROWS, Flusher, rejected, write_once};
use crate::outbox::{self, queue};
use crate::settings::{Database, Identity, Raw, Settings};
use crate::site::{IfMissing, Site, StandIn, Worker};
use crate::store::{FILE_NAME, Text};
use crate::{cluster, crash_point, data};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// Begins the name of an embedded database whose rows have yet to be copied. Its id follows, in
/// hexadecimal, and then the prefix of its tables.
const MOVING: &str = "tally.sqlite.moving-";
const ID_DIGITS: usize = 16;
/// Batches that are written under no host's name have their ids kept for as long as any are.
const NO_HOST: i64 = 0;
/// Workers look for the site's own store once a second.
const WORKERS_LEAVE_WITHIN: Duration = Duration::from_millis(1500);

/// A store to move.
enum Source {
    /// In `tally.dir`, by its name. It may be the site's own.
    Named(String),
    StandIn(StandIn),
}

/// What has been moved so far.
#[derive(Default)]
struct Moved {
    from: Vec<String>,
    rows: u64,
    backlog: u64,
    /// By feature.
    records: BTreeMap<&'static str, u64>,
    mails: usize,
}

/// `from` names the old store. It may be left out if the site has stand-ins, or if its store belongs to another
/// database or is the only one.
pub fn relocate(worker: &mut Worker, features: &Features, from: Option<&str>) -> Result<Data> {
    let settings = worker.settings.clone();
    let stand_ins = StandIn::trusted(&settings);
    let mut moved = Moved::default();
    if from.is_some() || stand_ins.is_empty() {
        let site = worker.site()?;
        let source = Source::Named(source_name(site, from)?);
        move_store(site, features, &source, &mut moved)?;
    } else {
        move_stand_ins(worker, features, stand_ins, &mut moved)?;
    }
    let report = data! {
        "from" => moved.from.join(", "),
        "to" => settings.identity()?.to_string(),
        "rows" => moved.rows,
        "backlog" => moved.backlog,
        "mails" => moved.mails,
    };
    Ok(report.and(Data::map(moved.records)))
}

/// Empties each into the site's own store, and removes it.
fn move_stand_ins(
    worker: &mut Worker,
    features: &Features,
    stand_ins: Vec<StandIn>,
    moved: &mut Moved,
) -> Result<()> {
    let settings = worker.settings.clone();
    if let Some(locked_out) = stand_ins.iter().find(|each| each.is_locked_out(&settings)) {
        return Err(Error::File(locked_out.advice(&settings)));
    }
    Site::open_own(settings, worker.runtime, IfMissing::Create)?;
    std::thread::sleep(WORKERS_LEAVE_WITHIN);
    let site = worker.site()?;
    if site.own_database().is_err() {
        let own = Source::Named(site.settings.site.clone());
        move_store(site, features, &own, moved)?;
    }
    for stand_in in stand_ins {
        let emptied = move_store(site, features, &Source::StandIn(stand_in), moved)?;
        crash_point!("move-stand-in-emptied");
        // A newer release's messages stay where they are.
        if queue::list_all(&emptied).is_empty() {
            emptied.folder.remove(FILE_NAME)?;
        }
    }
    Ok(())
}

/// Returns the store that it has moved.
fn move_store(site: &Site, features: &Features, from: &Source, moved: &mut Moved) -> Result<Site> {
    let is_another_store = !matches!(from, Source::Named(name) if *name == site.settings.site);
    let source = open_source(site, from, settings_for_source(site, is_another_store)?)?;
    let identity = source.settings.identity()?;
    // Nothing is touched if the new database is away.
    source.database(WaitBudget::Full, |db| db.transaction(|_| Ok(())))?;

    let old_identity = source.store.text(Text::DATABASE);
    let (old_database, old_prefix) = Identity::parts_of(&old_identity);
    if old_database == Database::Embedded.identity() && !identity.is(&old_identity) {
        let raw = site.settings.raw.clone();
        let raw = raw.with("database", "").with("table_prefix", old_prefix);
        let embedded = open_source(site, from, raw)?;
        let flusher = Flusher::new(&embedded, WaitBudget::Full)?;
        // Only SQLite can say whether a batch that is still sealed has landed there.
        flusher.flush(features.deltas(), None)?;
        retire_embedded_database(&embedded)?;
        // Still holding the job lock, so that no old worker flushes to a new SQLite file first.
        bind_store(&source, identity)?;
    }

    let flusher = Flusher::new(&source, WaitBudget::Full)?;
    moved.rows += copy_retired_databases(&source, features)?;
    bind_store(&source, identity)?;
    interim::empty(&source, features, WaitBudget::Full)?;
    let flushed = flusher.flush(features.deltas(), None)?;
    moved.backlog += flushed.written.iter().map(|(_, count)| count).sum::<u64>();

    for feature in features.iter() {
        if let Some(carry) = feature.moving.carry_records {
            let count = moved.records.entry(feature.name).or_default();
            if is_another_store {
                *count += carry(&source, site)?;
            }
        }
    }
    if is_another_store {
        moved.mails += outbox::carry_messages(&source, site, Duration::from_secs(30))?;
    }
    for feature in features.iter() {
        (feature.moving.after)(site)?;
    }
    site.store.invalidate_whole_cache();
    site.store.sync()?;
    moved.from.push(match from {
        Source::Named(name) => name.clone(),
        Source::StandIn(_) => source.store.path.display().to_string(),
    });
    drop(flusher);
    Ok(source)
}

/// The site's own settings, as they have to read for the old store to reach the site's database.
fn settings_for_source(site: &Site, is_another_store: bool) -> Result<Raw> {
    let raw = site.settings.raw.clone();
    if !is_another_store || !matches!(site.own_database()?, Database::Embedded) {
        return Ok(raw);
    }
    // To the old store, the embedded database would mean the one in its own folder. Connecting creates this one.
    site.database(WaitBudget::Full, |_| Ok(()))?;
    let file = Database::Sqlite(site.folder.path.join(EMBEDDED_FILE));
    Ok(raw.with("database", file.identity()))
}

/// Opens a store for a database that it may not belong to.
fn open_source(site: &Site, from: &Source, raw: Raw) -> Result<Site> {
    let raw = raw
        .with("config", "")
        .with("dir", site.settings.dir.display());
    let settings_of = |name: &str| Arc::new(Settings::new(raw.with("site", name)));
    let mut source = match from {
        Source::Named(name) => Site::open(settings_of(name), site.runtime, IfMissing::Fail)?,
        Source::StandIn(stand_in) => {
            let settings = settings_of(&site.settings.site);
            Site::open_stand_in(settings, site.runtime, stand_in.clone(), IfMissing::Fail)?
        }
    };
    source.is_moving = true;
    source.set_clock(site.clock());
    Ok(source)
}

/// From here on a batch may land in the new database, so the store must flush to no other.
fn bind_store(source: &Site, identity: Identity) -> Result<()> {
    source.store.set_text(Text::DATABASE, &identity.to_string());
    source.store.sync()
}

/// Takes the embedded database out of use, under a name that says that its rows are still to be copied.
fn retire_embedded_database(embedded: &Site) -> Result<()> {
    cluster::outbox::fetch(embedded, WaitBudget::Full, Duration::from_secs(10))?;
    embedded.database(WaitBudget::Full, Db::empty_the_log)?;
    embedded.disconnect();
    let prefix = &embedded.settings.table_prefix;
    let name = format!("{MOVING}{:016x}{prefix}", crate::sys::random());
    embedded.folder.rename(EMBEDDED_FILE, &name)?;
    for ending in SIDE_FILES {
        // They are there only if another process has the database open, and must not serve a new one.
        let _ = embedded.folder.remove(&format!("{EMBEDDED_FILE}{ending}"));
    }
    embedded.folder.list()?.sync()?;
    crash_point!("move-renamed");
    Ok(())
}

/// Returns the number of rows.
fn copy_retired_databases(source: &Site, features: &Features) -> Result<u64> {
    let mut rows = 0;
    let names: Vec<String> = source.folder.list()?.names().collect::<Result<_>>()?;
    for name in names {
        if let Some(rest) = name.strip_prefix(MOVING)
            && !SIDE_FILES.iter().any(|ending| rest.ends_with(ending))
            && let Some((digits, prefix)) = rest.split_at_checked(ID_DIGITS)
            && let Ok(id) = u64::from_str_radix(digits, 16)
        {
            rows += copy_sqlite(source, features, &name, prefix, id)?;
            source
                .folder
                .rename(&name, &name.replacen("moving", "moved", 1))?;
        }
    }
    Ok(rows)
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

fn copy_sqlite(
    source: &Site,
    features: &Features,
    name: &str,
    prefix: &str,
    id: u64,
) -> Result<u64> {
    let file = Database::Sqlite(source.folder.path.join(name));
    let wait = Wait::for_each_answer(WaitBudget::Full.timeout(file.timeout()));
    let mut old = Db::connect(&file, &source.folder, wait, 0)?.with_prefix(prefix);
    let mut rows = 0;
    for deltas in features.deltas() {
        rows += copy_in_batches(source, &mut old, deltas, id)?;
    }
    let set_aside = if old.has_table(&old.name(rejected::TABLE))? {
        rejected::rows(&mut old)?
    } else {
        Vec::new()
    };
    source.database(WaitBudget::Full, |db| {
        for feature in features.iter() {
            (feature.moving.copy_tables)(&mut old, db)?;
        }
        let unless_there = db.dialect().keeping_existing_row("id");
        let copy = |db: &mut Db| {
            db.insert(
                &db.name(rejected::TABLE),
                &rejected::COLUMNS,
                set_aside.iter().cloned(),
                &unless_there,
            )
        };
        db.with_tables(|| vec![rejected::table()], copy)
    })?;
    Ok(rows)
}

/// The id of each batch follows from `file_id` and the batch's place in the file, so none lands twice.
fn copy_in_batches(source: &Site, old: &mut Db, deltas: &Deltas, file_id: u64) -> Result<u64> {
    let mut rows = 0;
    for offset in (0..).step_by(EXPORT_ROWS) {
        let entries = (deltas.export)(source, old, offset)?;
        if entries.is_empty() {
            break;
        }
        let place = format!("{file_id} {} {offset}", deltas.name);
        let batch_id = rapidhash::v3::rapidhash_v3(place.as_bytes()) >> 1;
        let landing = source.database(WaitBudget::Full, |db| {
            write_once(source, db, deltas, (batch_id, NO_HOST), &entries)
        })?;
        rows += landing.written;
        crash_point!("move-batch-written");
    }
    Ok(rows)
}
