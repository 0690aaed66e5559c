//! The clients that a worker keeps from one request to the next.

use super::client::Client;
use crate::cluster::slot;
use crate::site::Site;
use crate::sys::{self, clock::Clock};
use crate::time::{Seconds, UnixTime};
use std::cell::RefCell;

/// Twenty hosts then keep 4,000 of the 10,000 connections that a server allows by default.
const MAX_KEEPERS_A_HOST: u64 = 200;
/// The workers that keep connections are counted anew this often.
const COUNT_INTERVAL: Seconds = Seconds(20);
/// In one worker. Each site that it serves may have a server of its own.
const MAX_CLIENTS: usize = 16;

struct Kept {
    url: String,
    client: Client,
    /// The end of the count in which the worker has been allowed to keep it.
    allowed_until: UnixTime,
    /// Changes in a forked child, which must not use its parent's connections.
    disturbances: u64,
    /// The host's count of failures. When it changes, nodes may have gone or changed their roles.
    failures: u64,
}

thread_local! {
    /// The one used last comes last.
    static CLIENTS: RefCell<Vec<Kept>> = RefCell::default();
}

pub fn with_client<T>(site: &Site, work: impl FnOnce(&mut Client) -> T) -> T {
    let mut kept = take(site);
    let failures = site.store.get(slot::VALKEY_FAILURES);
    if std::mem::replace(&mut kept.failures, failures) != failures {
        kept.client.start_afresh(failures);
    }
    let outcome = work(&mut kept.client);
    if may_keep(site, &mut kept) && kept.client.close_when_idle().is_ok() {
        CLIENTS.with_borrow_mut(|clients| {
            clients.drain(..clients.len().saturating_sub(MAX_CLIENTS - 1));
            clients.push(kept);
        });
    }
    outcome
}

fn take(site: &Site) -> Kept {
    let url = site.settings.raw.get("cluster_store");
    let kept = CLIENTS.with_borrow_mut(|clients| {
        clients.retain(|kept| kept.disturbances == sys::disturbances());
        let position = clients.iter().rposition(|kept| kept.url == url)?;
        Some(clients.remove(position))
    });
    kept.unwrap_or_else(|| Kept {
        url: url.into(),
        client: Client::default(),
        allowed_until: UnixTime::EPOCH,
        disturbances: sys::disturbances(),
        failures: 0,
    })
}

/// Scripts are not counted. A short one's connection ends with it, and would take a worker's place until the next count.
fn may_keep(site: &Site, kept: &mut Kept) -> bool {
    let store = &site.store;
    let now = Clock::REAL.now();
    if !site.is_long_lived.get() || now < kept.allowed_until {
        return true;
    }
    if store.claim(slot::VALKEY_KEEPERS_UNTIL, now, COUNT_INTERVAL) {
        store.set(slot::VALKEY_KEEPERS, 0);
    }
    kept.allowed_until = store.get(slot::VALKEY_KEEPERS_UNTIL);
    store.draw(slot::VALKEY_KEEPERS) <= MAX_KEEPERS_A_HOST
}
