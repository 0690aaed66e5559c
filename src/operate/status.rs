//! How a store is doing, from the store alone: this works with the database down.

use super::FEATURES;
use super::health::{self, Findings};
use super::slot;
use crate::data::Data;
use crate::error::Error;
use crate::features::counters;
use crate::flush;
use crate::outbox;
use crate::site;
use crate::site::{Site, Worker};
use crate::store;
use crate::store::HasFields;
use crate::store::{Slot, Text, VERSION};
use crate::sys::clock::Clock;
use crate::{cluster, data};

#[derive(Default)]
struct Backlog {
    records: Vec<(&'static str, u64)>,
    hits: i64,
    /// Why part of the store could not be counted.
    error: Option<String>,
}

fn backlog(site: &Site) -> Backlog {
    let store = &site.store;
    let mut backlog = Backlog::default();
    for feature in FEATURES {
        let counts_hits = matches!(
            feature.kind,
            counters::kind::SITE_HITS | counters::kind::HITS
        );
        let mut records = 0;
        for shard in store.shards_with(feature.kind) {
            let counted = store.step(shard, |step| {
                for record in step.all(feature.kind)? {
                    records += 1;
                    if counts_hits {
                        backlog.hits = backlog.hits.saturating_add_unsigned(record.word(0));
                    }
                }
                Ok(())
            });
            if let Err(error) = counted {
                backlog.error = Some(error.to_string());
            }
        }
        backlog.records.push((feature.name, records));
    }
    backlog
}

/// In seconds. None if no record waits for a flush.
pub(super) fn backlog_age(site: &Site) -> Option<i64> {
    let store = &site.store;
    let since = store
        .get(store::slot::BACKLOG_SINCE)
        .or(store.get(store::slot::FLUSHED_AT))
        .unwrap_or(store.get(store::slot::CREATED_AT));
    FEATURES
        .iter()
        .any(|feature| store.holds(feature.kind))
        .then(|| site.now().since(since).0.max(0))
}

pub fn without_store(worker: &Worker, error: &Error) -> Data {
    let settings = &worker.settings;
    data! {
        "site" => &*settings.site,
        "health" => health::known_without_store(settings, error),
        "problems" => Data::list(settings.problems.iter().cloned().chain([error.to_string()])),
        "store" => (),
        "faults" => data! { "count" => worker.faults, "last" => error.to_string() },
    }
}

pub fn status(site: &Site, health: Findings) -> Data {
    let store = &site.store;
    let backlog = backlog(site);
    let outbox = outbox::Backlog::of(site);
    site.log_notices();
    let error_if =
        |failures: Slot<u64>, text: Text| (store.get(failures) != 0).then(|| store.text(text));
    data! {
        "site" => &*site.settings.site,
        "health" => health,
        "database" => store.text(Text::DATABASE),
        "database_error" => site.own_database().err().map(|error| error.to_string()).or(error_if(site::slot::DATABASE_FAILURES, site::slot::DATABASE_ERROR)),
        "cluster" => cluster::applies(site, None),
        "problems" => Data::list(site.settings.problems.iter().cloned().chain(backlog.error)),
        "store" => data! {
            "path" => store.path.display().to_string(),
            "format" => VERSION,
            "size" => store.file_bytes(),
            "used" => store.bytes_in_use(),
            "max_size" => site.settings.max_size,
            "fill" => store.fullest().fill,
            "kinds" => Data::map(store.kinds().iter().map(|info| (info.name, store.bytes_of(info.kind)))),
            "repairs" => store.get(store::slot::REPAIRS),
        },
        "backlog" => data! {
            "records" => backlog.records.iter().map(|count| count.1).sum::<u64>(),
            "hits" => backlog.hits,
            "age" => backlog_age(site),
            "features" => Data::map(backlog.records),
        },
        "flush" => data! {
            "last" => store.get(store::slot::FLUSHED_AT),
            "last_attempt" => store.get(flush::slot::TRIED_AT),
            "failures" => store.get(flush::slot::FAILURES),
            "error" => error_if(flush::slot::FAILURES, flush::slot::ERROR),
            "automatic" => site.settings.auto_flush,
            "daemon" => store.get(slot::DAEMON_UNTIL) > Clock::REAL.now(),
            "rows_rejected" => store.get(flush::slot::ROWS_REJECTED),
            "members_dropped" => store.get(flush::slot::DELTAS_DROPPED),
        },
        "outbox" => data! {
            "waiting" => outbox.waiting + usize::from(cluster::outbox::is_waiting(site)),
            "refused" => outbox.refused,
            "age" => outbox.age,
            "sent" => store.get(outbox::slot::SENT),
            "error" => outbox.error,
        },
        "faults" => data! {
            "count" => store.get(site::slot::FAULTS),
            "refused" => store.get(site::slot::REFUSED),
            "last" => Data::unless_empty(store.text(site::slot::LAST_FAULT)),
            "last_at" => store.get(site::slot::FAULT_AT),
        },
    }
}
