//! What the `tally` command and the dashboard ask for, by name. Arguments and results are plain data.

use super::health::{self, Asker, CommandLine};
use super::status::status;
use super::{Arguments, FEATURES, housekeeping, neighbours, relocate};
use crate::data::Data;
use crate::db::{Patience, Table};
use crate::error::{Error, Result, quoted};
use crate::features::counters;
use crate::features::events::{self, Name};
use crate::features::expiry;
use crate::features::limits::inspect;
use crate::features::members::{self, session::SessionFiles};
use crate::flush::rejected;
use crate::outbox::{Occasion, queue};
use crate::settings::Settings;
use crate::site::{LAST_LOSS, Site, Worker};
use crate::{cluster, data};

/// What the dashboard and the checker image need.
pub const FOR_PAGES: [&str; 8] = [
    "now",
    "dashboard_status",
    "report",
    "hits_by_day",
    "hits_by_minute",
    "members_online",
    "limits",
    "expiry_list",
];

/// Every table that Tally may create, each once.
pub(super) fn tables(settings: &Settings, with_cluster: bool) -> Vec<Table> {
    let is_used = |name: &str| {
        name != expiry::DELTAS.name || with_cluster || !settings.expiry.hosts.is_empty()
    };
    let mut tables: Vec<_> = FEATURES
        .iter()
        .filter(|feature| is_used(feature.name))
        .flat_map(|feature| feature.all_tables(settings))
        .collect();
    tables.extend(
        cluster::tables()
            .into_iter()
            .filter(|_| with_cluster || !settings.expiry.hosts.is_empty()),
    );
    tables.sort_by(|one, other| one.name.cmp(&other.name));
    tables.dedup_by(|one, other| one.name == other.name);
    tables
}

pub fn run(worker: &mut Worker, operation: &str, given: &Arguments) -> Result<Data> {
    let settings = worker.settings.clone();
    Ok(match operation {
        "settings" => Data::map(settings.shown()),
        "unknown_setting" => crate::settings::unknown(&given.text(0).unwrap_or_default()).into(),
        "catch_stop" => {
            crate::sys::stop::catch();
            Data::Null
        }
        "is_stopping" => crate::sys::stop::is_requested().into(),
        "is_busy" => super::is_busy(settings.busy_load).into(),
        "schema" => {
            let tables = tables(&settings, true)
                .into_iter()
                .filter(|table| given.flag(0) || !table.mysql.is_empty());
            Data::list(tables.flat_map(|table| table.statements(!given.flag(0))))
        }
        "stores" => {
            let stores = neighbours::stores(&settings.dir)?.into_iter();
            Data::list(stores.map(|store| {
                data! { "current" => store.name == settings.site, "site" => store.name, "database" => store.database }
            }))
        }
        // A folder that is missing, or one user's own, may just be the wrong place to look.
        "is_unused" => (!settings.dir_is_private
            && settings.dir.is_dir()
            && neighbours::stores(&settings.dir)?.is_empty())
        .into(),
        "health" => health::check(worker, &command_line(given)?).into(),
        "check" => {
            let set_up = CommandLine::in_zone(given.text(0).unwrap_or_default());
            Data::list(health::check(worker, &set_up).sorted())
        }
        "notify" => crate::outbox::send_trial(
            &settings,
            worker.runtime,
            &given.text(0).unwrap_or_default(),
        )?,
        "require_store" => match (worker.existing_site(), &settings.database) {
            // Without its settings, nobody can say where the site's store would be.
            (Err(Error::NoStore(_)), Err(cause)) => return Err(cause.clone()),
            (site, _) => site.map(|_| Data::Null)?,
        },
        _ => on_site(worker.site()?, operation, given)?,
    })
}

fn on_site(site: &Site, operation: &str, given: &Arguments) -> Result<Data> {
    Ok(match operation {
        "now" => site.now().into(),
        "status" => status(
            site,
            health::examine(site, Asker::Monitor(&command_line(given)?)),
        ),
        "dashboard_status" => status(site, health::examine(site, Asker::Dashboard)),
        "trust_clock" => {
            crate::trusted_time::trust_the_clock(site);
            site.store.make_due(crate::flush::slot::PRUNE_AT);
            Data::Null
        }
        "report" => {
            site.fault(&Error::Loss(format!(
                "{} {}",
                given.text(0).unwrap_or_default(),
                quoted(given.bytes(1).unwrap_or_default())
            )));
            Data::Null
        }
        "serve" => {
            housekeeping::serve(site);
            Data::Null
        }
        "move" => relocate::relocate(site, given.text(0).as_deref())?,
        "repair" => site.store.repair()?.into(),
        "verify" => {
            let (records, faults) = site.store.verify()?;
            data! { "records" => records, "faults" => Data::list(faults), "repaired" => Data::list(site.store.take_notices()) }
        }
        "hits" => {
            let days = counters::by_day(
                site,
                Patience::Full,
                given.bytes(0).unwrap_or_default(),
                given.days()?,
            )?;
            data! { "total" => days.values().copied().fold(0, i64::saturating_add), "days" => Data::map(days) }
        }
        "hits_by_day" => Data::map(counters::by_day(
            site,
            Patience::Page,
            given.bytes(0).unwrap_or_default(),
            given.days()?,
        )?),
        "top" => {
            let (prefix, length) = (
                given.bytes(0).unwrap_or_default(),
                given.int(3).unwrap_or(10),
            );
            counters::top(site, Patience::Full, length, given.days()?, prefix)?
        }
        "hits_by_minute" => Data::map(counters::by_minute(site, given.int(0).unwrap_or(3600))?),
        "members_online" => {
            let online = members::online(site, given.int(0).unwrap_or(300))?;
            Data::list(
                online
                    .into_iter()
                    .map(|(id, seen)| data! { "member" => id, "seen" => seen }),
            )
        }
        "events" => Data::list(
            events::sql::list(site, Patience::Slice)?
                .into_iter()
                .map(|(uid, row)| event(site, uid, &row)),
        ),
        "events_edit" => {
            let name = Name::new(
                given.int(0).unwrap_or(0),
                given.bytes(1).unwrap_or_default(),
            )?;
            let change = |row: &mut events::Row| {
                (row.limit, row.period) = (
                    given.int(2).unwrap_or(row.limit),
                    given.int(3).unwrap_or(row.period),
                );
                row.times = if given.flag(4) { [0; 5] } else { row.times };
            };
            events::sql::edit(site, &name, change)?.into()
        }
        "limits" => limits(
            site,
            given.bytes(0),
            given.flag(1),
            given.int(2).unwrap_or(i64::MAX) as usize,
        )?,
        "limits_reset" => {
            let key = given.bytes(0).unwrap_or_default();
            if cluster::is_in_use(site) && cluster::applies(site, Some(true)) {
                let delete = |db: &mut crate::db::Db| {
                    cluster::row::delete(db, &crate::features::limits::stored_key(key))
                };
                site.database(Patience::Slice, |db| {
                    db.with_tables(cluster::tables, |db| db.transaction(delete))
                })?;
            }
            crate::features::limits::reset(site, key, Some(false))?;
            site.store.erase_free_room()?;
            site.store.sync()?.into()
        }
        "send_mail" => {
            let delivery = super::send_mail(site, Patience::Full, Occasion::Asked);
            let unsent = delivery.refused + delivery.deferred;
            let unsent = (unsent > 0)
                .then(|| format!("{unsent} recipients did not take it; see `tally outbox`"));
            Data::list(
                delivery
                    .error
                    .map(|error| error.to_string())
                    .into_iter()
                    .chain(unsent),
            )
        }
        "outbox" | "outbox_retry" | "outbox_drop" => mails(site, operation, given.text(0))?,
        "rejected_count" => site.database(Patience::Page, rejected::count)?.into(),
        "rejected" | "rejected_retry" | "rejected_drop" => {
            set_aside(site, operation, given.int(0))?
        }
        "sessions_gc" => {
            // The second argument names a serializer, which each file shows for itself.
            let files = SessionFiles::new(&given.text(0).unwrap_or_default())?;
            let harvest = files.collect(site, given.int(2).unwrap_or(-1))?;
            if let Some(first) = harvest.messages.first() {
                let _ = LAST_LOSS.write(site, first); // The command prints it, but perhaps only to cron.
            }
            data! {
                "removed" => harvest.removed,
                "hits" => harvest.hits,
                "in_use" => harvest.in_use,
                "faults" => harvest.faults,
                "messages" => Data::list(harvest.messages.iter().cloned().chain(harvest.about_other_files())),
                "passed_over" => harvest.passed_over,
            }
        }
        "expiry_list" => expiry::list(site, Patience::Page)?,
        "expiry_scan" => expiry::scan(site, &given.text(0).unwrap_or_default(), given.flag(1))?,
        _ => {
            return Err(Error::Argument(format!(
                "{} is no operation",
                quoted(operation.as_bytes())
            )));
        }
    })
}

fn command_line(given: &Arguments) -> Result<CommandLine> {
    CommandLine::from_json(&given.text(0).unwrap_or_default())
}

fn event(site: &Site, uid: i64, row: &events::Row) -> Data {
    data! {
        "uid" => uid,
        "event" => &row.spelling[..],
        "limit" => row.limit,
        "period" => row.period,
        "reached" => row.is_reached(site.now().0),
        "times" => Data::list(row.times),
    }
}

fn limits(site: &Site, key: Option<&[u8]>, only_reached: bool, most: usize) -> Result<Data> {
    let mut shown = Vec::new();
    let mut show = |key: &[u8], kind: &str, period: Option<i64>, used: i64, limit: Option<i64>| {
        if shown.len() < most && (!only_reached || limit.is_some_and(|limit| used >= limit)) {
            shown.push(data! { "key" => key, "kind" => kind, "period" => period, "used" => used, "limit" => limit });
        }
    };
    inspect::each(site, key, |usage| {
        show(
            &usage.entry.key,
            usage.name(),
            usage.period().map(i64::from),
            usage.used(),
            usage.limit(),
        );
        Ok(())
    })?;
    if let Some(key) =
        key.filter(|_| cluster::is_in_use(site) && cluster::applies(site, Some(true)))
    {
        let rows = site.database(Patience::Slice, |db| {
            cluster::row::usage(db, &crate::features::limits::stored_key(key))
        })?;
        rows.into_iter()
            .for_each(|(period, used)| show(key, "cluster", Some(period), used.into(), None));
    }
    Ok(Data::List(shown))
}

/// Lists the mails, or the one with this id, after doing `operation` to each.
fn mails(site: &Site, operation: &str, id: Option<String>) -> Result<Data> {
    let mut shown = Vec::new();
    for mut queued in queue::list(site) {
        let own_id = format!("{:016x}", queued.id);
        if id
            .as_ref()
            .is_some_and(|id| !id.trim().eq_ignore_ascii_case(&own_id))
        {
            continue;
        }
        let Some(mail) = queued.mail(site)? else {
            continue;
        };
        let reason = queued.reason(site)?;
        match operation {
            "outbox_retry" => queued.retry(site)?,
            "outbox_drop" => queued.remove(site)?,
            _ => {}
        }
        let names = |bits| Data::list(mail.recipients(bits).into_iter().map(|(_, name)| name));
        shown.push(data! {
            "id" => own_id,
            "queued" => mail.time,
            "subject" => &*mail.subject,
            "waiting" => names(queued.progress.waiting()),
            "refused" => names(queued.progress.refused),
            "attempts" => queued.progress.attempts,
            "reason" => Data::unless_empty(reason),
        });
    }
    Ok(Data::List(shown))
}

/// Lists the rows that are set aside, or the one with this id, after doing `operation` to each.
fn set_aside(site: &Site, operation: &str, id: Option<i64>) -> Result<Data> {
    site.database(Patience::Full, |db| {
        let mut shown = Vec::new();
        for row in rejected::list(db, id)? {
            let feature = FEATURES.iter().find(|feature| feature.name == row.feature);
            let outcome = match (operation, feature) {
                ("rejected_drop", _) => rejected::delete(db, row.id).map(drop),
                ("rejected_retry", Some(feature)) => rejected::replay(site, db, feature, &row),
                ("rejected_retry", None) => Err(Error::Notice("a newer Tally set this row aside".into())),
                _ => Ok(()),
            };
            shown.push(data! {
                "id" => row.id,
                "at" => row.at,
                "what" => feature.map_or(row.feature.clone(), |feature| (feature.describe)(&row.entry)),
                "reason" => row.reason,
                "error" => outcome.err().map(|error| error.to_string()),
            });
        }
        Ok(Data::List(shown))
    })
}
