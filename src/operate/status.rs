//! How a store is doing, from the store alone: this works with the database down.

use super::FEATURES;
use crate::data::Data;
use crate::error::Result;
use crate::mail;
use crate::settings::{Settings, UNSET};
use crate::site::Site;
use crate::store::{FILE_NAME, Kind, Opening, Slot, Store, Text, VERSION};
use crate::sys::clock::Clock;
use crate::sys::folder::Folder;
use crate::{cluster, data};

/// The kind that is nearest to being refused, and how near. Cached reads do not count: they can do without.
pub(super) fn fullest(site: &Site) -> (Kind, f64) {
    let kinds = Kind::ALL.into_iter().filter(|&kind| kind != Kind::Cache);
    kinds
        .map(|kind| (kind, site.store.fill(kind)))
        .fold(
            (Kind::Hits, 0.0),
            |most, next| if next.1 > most.1 { next } else { most },
        )
}

pub(super) struct Backlog {
    pub records: Vec<(&'static str, u64)>,
    pub hits: i64,
    /// Seconds. None if there is no backlog.
    pub age: Option<i64>,
    /// Why part of the store could not be counted.
    pub error: Option<String>,
}

pub(super) fn backlog(site: &Site) -> Backlog {
    let (store, mut backlog) = (
        &site.store,
        Backlog {
            records: Vec::new(),
            hits: 0,
            age: None,
            error: None,
        },
    );
    for feature in FEATURES {
        let mut records = 0;
        for shard in store.shards_with(feature.kind) {
            match store.step(shard, |step| {
                Ok(step.all(feature.kind)?.iter().fold((0, 0u64), |sum, r| {
                    (sum.0 + 1, sum.1.saturating_add(r.get(0)))
                }))
            }) {
                Ok((count, first_words)) => {
                    records += count;
                    if matches!(feature.kind, Kind::SiteHits | Kind::Hits) {
                        backlog.hits = backlog.hits.saturating_add_unsigned(first_words);
                    }
                }
                Err(error) => backlog.error = Some(error.to_string()),
            }
        }
        backlog.records.push((feature.name, records));
    }
    let since = [Slot::BacklogSince, Slot::FlushedAt, Slot::CreatedAt]
        .map(|slot| store.get(slot))
        .into_iter()
        .find(|&time| time != 0);
    backlog.age = backlog
        .records
        .iter()
        .any(|count| count.1 > 0)
        .then(|| site.now().saturating_sub(since.unwrap_or(0)).max(0));
    backlog
}

pub fn status(site: &Site) -> Data {
    let store = &site.store;
    let backlog = backlog(site);
    let outbox = mail::Backlog::of(site);
    site.log_notices();
    let error_if =
        |failures: Slot, text: Text| (store.get(failures) != 0).then(|| store.text(text));
    data! {
        "site" => &*site.settings.site,
        "database" => store.text(Text::Database),
        "database_error" => site.own_database().err().map(|error| error.to_string()).or(error_if(Slot::DatabaseFailures, Text::DatabaseError)),
        "cluster" => cluster::applies(site, None),
        "problems" => Data::list(site.settings.problems.iter().cloned().chain(backlog.error)),
        "store" => data! {
            "path" => store.path.display().to_string(),
            "format" => VERSION,
            "size" => store.file_bytes(),
            "used" => store.bytes_in_use(),
            "max_size" => site.settings.max_size,
            "fill" => fullest(site).1,
            "kinds" => Data::map(Kind::ALL.map(|kind| (kind.name(), store.bytes_of(kind)))),
            "repairs" => store.get(Slot::Repairs),
        },
        "backlog" => data! {
            "records" => backlog.records.iter().map(|count| count.1).sum::<u64>(),
            "hits" => backlog.hits,
            "age" => backlog.age,
            "features" => Data::map(backlog.records),
        },
        "flush" => data! {
            "last" => Data::time(store.get(Slot::FlushedAt)),
            "last_attempt" => Data::time(store.get(Slot::FlushTriedAt)),
            "failures" => store.get(Slot::FlushFailures),
            "error" => error_if(Slot::FlushFailures, Text::FlushError),
            "automatic" => site.settings.auto_flush,
            "daemon" => store.get(Slot::DaemonUntil) > Clock::REAL.seconds(),
            "rows_rejected" => store.get(Slot::RowsRejected),
            "members_dropped" => store.get(Slot::DeltasDropped),
        },
        "outbox" => data! {
            "waiting" => outbox.waiting + usize::from(cluster::outbox::is_waiting(site)),
            "refused" => outbox.refused,
            "age" => outbox.age,
            "sent" => store.get(Slot::MailsSent),
            "error" => outbox.error,
        },
        "faults" => data! {
            "count" => store.get(Slot::Faults),
            "refused" => store.get(Slot::Refused),
            "last" => Data::unless_empty(store.text(Text::Fault)),
            "last_at" => Data::time(store.get(Slot::FaultAt)),
        },
    }
}

/// A store in the folder.
pub(super) struct Neighbour {
    pub name: String,
    /// None if this user may not open the store.
    pub database: Option<String>,
    /// It holds what was recorded while `tally.database` could not be read.
    pub is_stray: bool,
}

pub(super) fn stores(dir: &std::path::Path) -> Result<Vec<Neighbour>> {
    let Some(dir) = Folder::open(dir)? else {
        return Ok(Vec::new());
    };
    let mut stores = Vec::new();
    for name in dir
        .list()?
        .names()
        .flatten()
        .filter(|name| !name.starts_with('.'))
    {
        let Ok(Some(folder)) = dir.child(&name) else {
            continue;
        };
        let store = Store::open(
            &folder,
            Opening {
                max_bytes: 4 << 20,
                create_for: None,
            },
        )
        .ok();
        if store.is_some() || folder.modified(FILE_NAME).is_some() || folder.list().is_err() {
            let is_stray = name.starts_with(UNSET) && store.as_ref().is_some_and(has_backlog);
            stores.push(Neighbour {
                name,
                database: store.map(|store| store.text(Text::Database)),
                is_stray,
            });
        }
    }
    stores.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(stores)
}

fn has_backlog(store: &Store) -> bool {
    store.tidy(); // Until its first use after a boot, a shard may hold anything.
    let mut kinds = FEATURES
        .iter()
        .map(|feature| feature.kind)
        .chain([Kind::Mail]);
    kinds.any(|kind| store.shards_with(kind).next().is_some())
}

/// The names of the stores in the folder that are not this site's.
pub(super) fn other_stores(settings: &Settings) -> Result<Vec<String>> {
    Ok(stores(&settings.dir)?
        .into_iter()
        .map(|store| store.name)
        .filter(|name| *name != settings.site)
        .collect())
}
