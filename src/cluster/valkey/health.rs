//! Whether Valkey can be used.

use super::back_off::{is_away, last_failure, wait_for};
use super::session::Session;
use crate::cluster::value::{GRACE, Name};
use crate::cluster::{self, slot};
use crate::db::WaitBudget;
use crate::declaration::{Findings, Topic};
use crate::site::Site;

/// What the last caller found, whoever that was.
pub fn last_known(site: &Site, findings: &mut Findings) {
    if matches!(site.settings.cluster_store, Ok(Some(_))) && is_away(site) {
        findings.critical(Topic::CLUSTER_STORE, last_failure(site));
    }
}

/// Writes a value, which a server that is full or read-only refuses. A failure does not start the back-off, since
/// whoever looks may lack something that the pages have.
pub fn probe(site: &Site, findings: &mut Findings) {
    if !matches!(site.settings.cluster_store, Ok(Some(_))) || !cluster::is_sharing(site) {
        return;
    }
    let mut name = Name::default();
    name[..8].copy_from_slice(&crate::sys::random().to_le_bytes());
    let write = |session: &mut Session| {
        session.run::<()>(name, ("append", "probe", GRACE.millis().0, ""))?;
        session.run::<()>(name, "delete")
    };
    let Ok(wait) = wait_for(site, WaitBudget::Housekeeping) else {
        return;
    };
    match Session::open(site, wait, write) {
        Ok(()) => {
            site.store.make_due(slot::VALKEY_RETRY_AT);
            findings.ok(Topic::CLUSTER_STORE, "Valkey answers, and takes writes");
        }
        Err(_) if is_away(site) => {} // The last failure is shown already.
        Err(error) => findings.critical(Topic::CLUSTER_STORE, error),
    }
}
