//! `tally check`: tries everything that a site depends on, and gives the remedy for each fault.

use super::status::{backlog, fullest, other_stores, stores};
use super::{ALERT_AT_FILL, web_settings};
use crate::data::Data;
use crate::db::{Db, Patience};
use crate::error::{Error, Result};
use crate::flush::{rejected, weakness};
use crate::members::MembersTable;
use crate::settings::{Database, Settings};
use crate::site::{Host, Site, Worker};
use crate::store::{Kind, Slot, Text};
use crate::sys::folder::Folder;
use crate::{cluster, data, mail};
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;

/// The automatic flush may rightly wait ten intervals for a busy server.
const LATE_INTERVALS: i64 = 15;
const MAIL_LATE: i64 = 1800;

const OK: &str = "ok";
const WARNING: &str = "warning";
const CRITICAL: &str = "critical";

#[derive(Default)]
struct Findings(Vec<Data>);

impl Findings {
    fn add(&mut self, subject: &str, level: &str, message: impl ToString) {
        self.0.push(
            data! { "subject" => subject, "level" => level, "message" => message.to_string() },
        );
    }
}

pub fn check(worker: &mut Worker, time_zone: &str) -> Data {
    let (settings, host, mut findings) =
        (&*worker.settings.clone(), worker.host, Findings::default());
    for problem in &settings.problems {
        let has_no_default = settings
            .database
            .as_ref()
            .is_err_and(|error| error.to_string() == *problem);
        findings.add(
            "settings",
            if has_no_default { CRITICAL } else { WARNING },
            problem,
        );
    }
    folder(settings, &mut findings);
    for stray in stores(&settings.dir).unwrap_or_default() {
        if stray.is_stray && stray.name != settings.site {
            let remedy = format!(
                "if it is this site's, run `tally move --from {}`",
                stray.name
            );
            let message = format!(
                "a store holds what was recorded while a tally.database was unreadable; {remedy}"
            );
            findings.add("store", WARNING, message);
        }
    }
    match worker.existing_site() {
        Ok(site) => {
            store(site, time_zone, &mut findings);
            servers(site, &mut findings);
        }
        Err(error) => {
            without_store(settings, &error, &mut findings);
            with_scratch_store(settings, host, |site| servers(site, &mut findings)).unwrap_or_else(
                |error| findings.add("database", WARNING, format!("it was not tried: {error}")),
            );
        }
    }
    Data::List(findings.0)
}

fn without_store(settings: &Settings, error: &Error, findings: &mut Findings) {
    let (dir, others) = (
        settings.dir.display(),
        other_stores(settings).unwrap_or_default(),
    );
    let is_roots_alone = settings.dir.metadata().is_ok_and(|dir| {
        dir.uid() == 0 && (dir.gid() == 0 || dir.mode() & 0o020 == 0) && dir.mode() & 0o002 == 0
    });
    match error {
        Error::NoStore(_) if is_roots_alone && !settings.dir_is_private => {
            let remedy =
                format!("if PHP runs as www-data, run: sudo install -d -g www-data -m 3771 {dir}");
            findings.add(
                "folder",
                CRITICAL,
                format!("only root may create a store in {dir}; {remedy}"),
            );
        }
        Error::NoStore(_) if others.is_empty() => findings.add("store", WARNING, error),
        Error::NoStore(_) => findings.add(
            "store",
            CRITICAL,
            format!("{error}. The folder holds {}", others.join(", ")),
        ),
        _ => findings.add("store", CRITICAL, error),
    }
}

/// The servers can be tried before the site's first visitor, without leaving a store where it would look for one.
fn with_scratch_store(settings: &Settings, host: Host, work: impl FnOnce(&Site)) -> Result<()> {
    let path = std::env::temp_dir().join(format!("tally-check-{:016x}", crate::sys::random()));
    Folder::create_private(&path)?.require_private()?;
    let mut scratch = Settings::new(settings.raw.clone());
    (scratch.dir, scratch.dir_is_private) = (path.clone(), true);
    let outcome = Site::open(Rc::new(scratch), host, true).map(|site| {
        site.store.tidy();
        work(&site)
    });
    outcome.and(std::fs::remove_dir_all(&path).map_err(|cause| Error::file("remove", &path, cause)))
}

fn servers(site: &Site, findings: &mut Findings) {
    if let Err(error) = site.database(Patience::Slice, |db| database(site, db, findings)) {
        findings.add("database", CRITICAL, error);
    }
    outbox(site, findings);
}

fn folder(settings: &Settings, findings: &mut Findings) {
    if let Some(warning) = settings.private_dir_warning() {
        findings.add("folder", WARNING, warning);
    }
    let folder = settings.dir.join(&settings.site);
    let Ok(about) = folder.metadata() else { return };
    let entries = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut faults = 0;
    for (path, entry) in entries
        .filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
        .chain([(folder.clone(), about.clone())])
    {
        let (path, is_shared) = (
            path.display(),
            entry.gid() == about.gid() && entry.mode() & 0o060 == 0o060,
        );
        let fault = if entry.mode() & 0o006 != 0 {
            format!("{path} is open to all users; run: chmod o= {path}")
        } else if !is_shared && about.mode() & 0o070 != 0 {
            format!(
                "{path} is closed to the folder's group; run: chgrp {} {path} && chmod g+rw {path}",
                about.gid()
            )
        } else {
            continue;
        };
        findings.add("folder", CRITICAL, fault);
        faults += 1;
    }
    if faults == 0 {
        findings.add(
            "folder",
            OK,
            format!(
                "{} belongs to user {} and group {}",
                folder.display(),
                about.uid(),
                about.gid()
            ),
        );
    }
}

fn store(site: &Site, time_zone: &str, findings: &mut Findings) {
    let (store, backlog, (kind, fill)) = (&site.store, backlog(site), fullest(site));
    let room = format!("{} have {:.0}% of their room", kind.name(), fill * 100.0);
    match fill {
        1.0.. => findings.add(
            "store",
            CRITICAL,
            format!("{room}, and new keys are refused; flush, or raise tally.max_size"),
        ),
        ALERT_AT_FILL.. => findings.add("store", WARNING, format!("{room}; raise tally.max_size")),
        _ => findings.add("store", OK, format!("{:.0}% full", fill * 100.0)),
    }
    backlog
        .error
        .into_iter()
        .for_each(|error| findings.add("store", CRITICAL, error));

    let (age, failures) = (backlog.age.unwrap_or(0), store.get(Slot::FlushFailures));
    let waiting = format!(
        "{} records wait, the oldest for {age} s",
        backlog.records.iter().map(|count| count.1).sum::<u64>()
    );
    if failures != 0 {
        findings.add(
            "flush",
            CRITICAL,
            format!(
                "{waiting}; the last {failures} flushes failed: {}",
                store.text(Text::FlushError)
            ),
        );
    } else if age > LATE_INTERVALS * site.settings.flush_interval() {
        findings.add(
            "flush",
            CRITICAL,
            format!("{waiting}, and nothing is flushing them; run `tally flush` from cron, or set tally.auto_flush"),
        );
    } else {
        findings.add("flush", OK, waiting);
    }

    let others = other_stores(&site.settings).unwrap_or_default();
    match web_settings::differences(site, time_zone) {
        Some(differences) if differences.is_empty() => findings.add("settings", OK, "web requests have the same settings"),
        Some(differences) => differences.iter().for_each(|line| findings.add("settings", WARNING, format!("{line}; put the settings in one file that tally.config names"))),
        None if others.is_empty() => findings.add("settings", OK, "no web request has used this store yet"),
        None => findings.add("settings", WARNING, format!(
            "no web request has used this store, and the folder also holds {}; if the site uses one of those, its tally.database or tally.site differs from the command line's",
            others.join(", ")
        )),
    }
}

fn database(site: &Site, db: &mut Db, findings: &mut Findings) -> Result<()> {
    let (settings, is_embedded) = (
        &site.settings,
        matches!(site.settings.database, Ok(Database::Embedded)),
    );
    db.require_writable()?;
    findings.add(
        "database",
        OK,
        format!("{} answers", site.own_database()?.identity()),
    );
    if is_embedded && site.store.get(Slot::TakeoverLogged) != 0 {
        findings.add("database", WARNING, "Tally has taken over the site's own functions, and their data now goes to SQLite, not the site's MySQL; set tally.database and run `tally move`");
    }
    if !db.is_mysql() && settings.cluster {
        findings.add("database", WARNING, "tally.cluster is on, but with SQLite that means this host alone; set tally.database to a MySQL that all hosts share");
    }
    let mut missing = Vec::new();
    for table in super::admin::tables(settings, cluster::is_in_use(site))
        .iter()
        .filter(|table| !table.mysql.is_empty())
    {
        if !db.has_table(&table.name)? {
            missing.push(table.name.clone());
        } else if let Some(engine) = db.weak_engine(&table.name)? {
            findings.add("tables", WARNING, weakness(&table.name, &engine));
        }
    }
    for (table, columns) in [
        ("site_hits", "`date`, `count`".into()),
        ("ceventlog", crate::events::sql::COLUMNS.join(", ")),
    ] {
        let write = format!(
            "UPDATE `{table}` SET `{0}` = `{0}` WHERE 0",
            if table == "site_hits" { "count" } else { "t1" }
        );
        if db.has_table(table)?
            && let Err(error) = db
                .query(
                    &format!("SELECT {columns} FROM `{table}` LIMIT 0"),
                    Vec::new(),
                )
                .and_then(|_| db.execute(&write, Vec::new()))
        {
            findings.add(
                "tables",
                CRITICAL,
                format!("{error}; {table} needs the columns {columns}, and this account must be able to change them"),
            );
        }
    }
    match missing.is_empty() {
        true => findings.add("tables", OK, "all are there"),
        false if db.may_create()? => findings.add(
            "tables",
            OK,
            format!("{} will be created when first needed", missing.join(", ")),
        ),
        false => findings.add(
            "tables",
            WARNING,
            format!(
                "this account may not create {}; run the SQL that `tally schema` prints",
                missing.join(", ")
            ),
        ),
    }
    members(site, db, findings)?;
    let aside = rejected::count(db)?;
    if aside > 0 {
        findings.add(
            "tables",
            WARNING,
            format!("{aside} rows are set aside; see `tally rejected`"),
        );
    }
    Ok(())
}

fn members(site: &Site, db: &mut Db, findings: &mut Findings) -> Result<()> {
    let names = &site.settings.members;
    let is_used = site.store.shards_with(Kind::Member).next().is_some() || !names.fields.is_empty();
    if !(db.has_table(&names.table)? || (is_used && db.is_mysql())) {
        return Ok(());
    }
    match MembersTable::inspect(&site.settings, db) {
        Ok(table) => {
            for field in names
                .fields
                .iter()
                .filter(|field| !table.is_own && !table.has(field))
            {
                findings.add(
                    "members",
                    WARNING,
                    format!(
                        "{} has no column {field}; add it, or take it out of tally.members_fields",
                        names.table
                    ),
                );
            }
            db.weak_engine(&names.table)?
                .into_iter()
                .for_each(|engine| {
                    findings.add("members", WARNING, weakness(&names.table, &engine))
                });
        }
        Err(error @ Error::Database { .. }) if is_used => findings.add("members", CRITICAL, error),
        Err(_) => {} // The application has a table of that name, and does not use it with Tally.
    }
    Ok(())
}

fn outbox(site: &Site, findings: &mut Findings) {
    let settings = &site.settings;
    let mail::Backlog {
        waiting,
        refused,
        age,
        ..
    } = mail::Backlog::of(site);
    let is_wanted = waiting > 0
        || !matches!(settings.smtp, Ok(None))
        || !settings.expiry.hosts.is_empty()
        || !settings.admin_email.is_empty()
        || !settings.alert_email.is_empty();
    match mail::Transport::new(settings, site.host, mail::Wait::of_one_try()).check() {
        Ok(way) => findings.add("mail", OK, format!("it leaves by {way}")),
        Err(error) if is_wanted => findings.add("mail", CRITICAL, error),
        Err(error) => findings.add(
            "mail",
            OK,
            format!("none is set up or waiting, and none could leave: {error}"),
        ),
    }
    if let Some(age) = age.filter(|&age| age > MAIL_LATE) {
        findings.add(
            "mail",
            WARNING,
            format!("{waiting} mails wait, the oldest for {age} s; see `tally outbox`"),
        );
    }
    if refused > 0 {
        findings.add(
            "mail",
            WARNING,
            format!("{refused} mails were refused for good; see `tally outbox`"),
        );
    }
}
