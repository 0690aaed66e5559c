//! How a store is doing, from the store alone: this works with the database down.

use super::application::PendingMove;
use super::backlog::{self, Backlog};
use super::health;
use super::slot;
use crate::data::Data;
use crate::declaration::{Features, Findings};
use crate::error::Error;
use crate::flush;
use crate::outbox::{self, Channel, digest, webhook};
use crate::site;
use crate::site::{Site, Worker};
use crate::store;
use crate::store::{Slot, Text};
use crate::sys::clock::Clock;
use crate::{cache, cluster, data};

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

pub fn status(site: &Site, features: &Features, health: Findings) -> Data {
    let store = &site.store;
    let backlog = Backlog::of(site, features);
    site.log_notices();
    let error_if =
        |failures: Slot<u64>, text: Text| (store.get(failures) != 0).then(|| store.text(text));
    let database_error = match site.own_database() {
        Err(error) => Some(error.to_string()),
        Ok(_) => error_if(site::slot::DATABASE_FAILURES, site::slot::DATABASE_ERROR),
    };
    let problems = site
        .settings
        .problems
        .iter()
        .cloned()
        .chain(backlog.error.clone());
    let bytes_by_kind = store
        .kinds()
        .iter()
        .map(|info| (info.name, store.bytes_of(info.kind)));
    data! {
        "site" => &*site.settings.site,
        "health" => health,
        "database" => store.text(Text::DATABASE),
        "database_error" => database_error,
        "move" => PendingMove::of(&site.settings).map(move_status),
        "cluster" => cluster::is_sharing(site),
        "problems" => Data::list(problems),
        "store" => data! {
            "path" => store.path.display().to_string(),
            "format" => store.format(),
            "size" => store.file_bytes(),
            "used" => store.bytes_in_use(),
            "max_size" => site.settings.max_size,
            "fill" => store.fullest().fill,
            "kinds" => Data::map(bytes_by_kind),
            "repairs" => store.get(store::slot::REPAIRS),
        },
        "backlog" => data! {
            "records" => backlog.total_records(),
            "hits" => backlog.hits,
            "age" => backlog::age(site),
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
        "reads" => data! { "heavy" => store.get(cache::slot::HEAVY_READS) },
        "outbox" => outbox_status(site),
        "faults" => data! {
            "count" => store.get(site::slot::FAULTS),
            "refused" => store.get(site::slot::REFUSED),
            "last" => Data::unless_empty(store.text(site::slot::LAST_FAULT)),
            "last_at" => store.get(site::slot::FAULT_AT),
        },
    }
}

fn move_status(pending: PendingMove) -> Data {
    data! {
        "to" => pending.to.identity().ok().map(|identity| identity.to_string()),
        "has_begun" => pending.has_begun(),
    }
}

fn outbox_status(site: &Site) -> Data {
    let [mail, posts] = Channel::ALL.map(|channel| outbox::Backlog::of(site, channel));
    let mut error = mail.error;
    let mut webhooks = Vec::new();
    for (name, backlog) in webhook::Backlog::of_each(site).unwrap_or_default() {
        error = error.or(backlog.error(&name));
        webhooks.push(data! {
            "name" => &*name,
            "waiting" => backlog.waiting,
            "error" => backlog.error(&name),
            "retry_at" => backlog.setback().map(|back_off| back_off.retry_at),
        });
    }
    let held = digest::list(site)
        .into_iter()
        .map(|(_, digest)| digest.pending());
    data! {
        "waiting" => mail.waiting + posts.waiting + usize::from(cluster::outbox::is_waiting(site)),
        "refused" => mail.refused + posts.refused,
        "age" => mail.age.max(posts.age),
        "sent" => site.store.get(outbox::slot::SENT),
        "held" => held.fold(0, u64::saturating_add),
        "error" => error,
        "webhooks" => Data::List(webhooks),
    }
}
