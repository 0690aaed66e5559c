//! Running a site: the flush of every feature, housekeeping, health, and what the `tally` command asks for.

pub mod admin;
mod arguments;
pub mod health;
pub mod housekeeping;
mod neighbours;
mod relocate;
pub mod slot;
pub mod status;
pub mod web_settings;

pub use arguments::Arguments;

use crate::data::Data;
use crate::db::Patience;
use crate::error::{Error, Failure, Result};
use crate::features::{counters, events, expiry, members};
use crate::flush::{Deltas, Flusher, Report};
use crate::outbox::{self, Delivery, Occasion};
use crate::site::Site;
use crate::sys::clock::Deadline;
use crate::{cluster, data};
use std::time::{Duration, Instant};

pub static FEATURES: [&Deltas; 5] = [
    &counters::SITE_HIT_DELTAS,
    &counters::HIT_DELTAS,
    &events::DELTAS,
    &members::DELTAS,
    &expiry::DELTAS,
];

/// Every kind of record, in the order of their numbers.
pub static KINDS: std::sync::LazyLock<Vec<crate::store::KindInfo>> =
    std::sync::LazyLock::new(|| {
        let mut kinds = [
            crate::site::kind::ALL,
            outbox::kind::ALL,
            counters::kind::ALL,
            crate::features::limits::kind::ALL,
            events::kind::ALL,
            members::kind::ALL,
            expiry::kind::ALL,
        ]
        .concat();
        kinds.sort_by_key(|info| info.kind);
        kinds
    });

pub fn is_busy(site_busy_load: f64) -> bool {
    crate::sys::load::per_core() > site_busy_load
}

/// Writes all that was recorded before the call, and sends due mail even if that fails.
pub fn flush(site: &Site) -> Result<Data> {
    let started = Instant::now();
    let written = write(site, Patience::Full, None);
    let delivery = send_mail(site, Patience::Full, Occasion::Asked);
    let report = written?;
    Ok(data! {
        "written" => Data::map(report.written),
        "batches" => report.batches,
        "rejected" => report.rejected,
        "dropped" => report.dropped,
        "warnings" => Data::list(report.warnings),
        "mail" => data! {
            "sent" => delivery.sent,
            "deferred" => delivery.deferred,
            "refused" => delivery.refused,
            "error" => delivery.error.map(|error| error.to_string()),
        },
        "seconds" => started.elapsed().as_secs_f64(),
    })
}

/// The flush, and the chores that go with it.
fn write(site: &Site, patience: Patience, deadline: Option<Deadline>) -> Result<Report> {
    let flusher = Flusher::new(site, patience)?;
    let room = health::room(site);
    let outcome = flusher.flush(&FEATURES, deadline);
    chores(site, &flusher, patience, &outcome).unwrap_or_else(|error| site.fault(&error));
    health::alerts::watch(site, room);
    outcome
}

fn chores(
    site: &Site,
    flusher: &Flusher,
    patience: Patience,
    flushed: &Result<Report>,
) -> Result<()> {
    let is_answering = flushed.as_ref().err().is_none_or(|error| {
        error.failure().is_some_and(|failure| {
            ![Failure::Away, Failure::Locked, Failure::OutOfTime].contains(&failure)
        })
    });
    let has_rows =
        flushed.as_ref().is_ok_and(|report| report.batches > 0) || site.settings.keep_days > 0;
    if !is_answering || !(has_rows || cluster::is_in_use(site)) {
        return Ok(());
    }
    if cluster::is_in_use(site) {
        cluster::outbox::fetch(site, patience, Duration::ZERO)?;
    }
    let is_whole = flushed.as_ref().is_ok_and(|report| !report.is_partial);
    flusher.prune(&FEATURES, is_whole, |db, pruning| {
        cluster::prune(site, db, pruning)
    })
}

/// Fetches what this host has queued in the database, and delivers.
pub fn send_mail(site: &Site, patience: Patience, occasion: Occasion) -> Delivery {
    if cluster::outbox::is_waiting(site) {
        let wait_for_another = Duration::from_secs(if patience == Patience::Full { 10 } else { 0 });
        // As a page would, so that a database that is away is not tried by every request.
        cluster::outbox::fetch(site, Patience::Page, wait_for_another)
            .unwrap_or_else(|error| site.fault(&error));
    }
    let last_start = Deadline::after(housekeeping::slice(patience));
    outbox::deliver(site, patience, occasion, last_start)
}

/// Does every step of the expiry checker that is due, and sends its mail.
pub fn run_expiry(site: &Site, is_dry: bool) -> Result<Data> {
    if is_dry {
        return expiry::preview(site).map(Data::from);
    }
    let report = expiry::run(site, Patience::Full, None)?;
    let delivery = send_mail(site, Patience::Full, Occasion::Asked);
    Ok(Data::from(report)
        .and(data! { "mail_error" => delivery.error.as_ref().map(Error::to_string) }))
}
