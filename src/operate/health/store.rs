//! What the store itself shows: its room, what it has refused or lost, and whether it is being flushed.

use crate::declaration::{Findings, Level, Topic};
use crate::flush;
use crate::operate::{backlog, slot, web_settings};
use crate::site;
use crate::site::{LAST_LOSS, Site};
use crate::store::{Fullest, SHARDS};
use crate::time::Seconds;

const NEARLY_FULL: f64 = 0.9;
/// The automatic flush may rightly wait ten intervals for a busy server.
const LATE_INTERVALS: i64 = 15;
/// Refusals are critical while they go on, and then a warning for an hour.
const REFUSALS_CRITICAL_FOR: Seconds = Seconds::MINUTE;
const REFUSALS_WARN_FOR: Seconds = Seconds::HOUR;

pub fn look(site: &Site, findings: &mut Findings) {
    findings.extend(room(site));
    for shard in 0..SHARDS {
        if let Err(error) = site.store.step(shard, |_| Ok(())) {
            findings.critical(Topic::STORE_FAULT, error);
        }
    }
    site.log_notices();
    refusals(site, findings);
    if site.store.is_interim() {
        findings.critical(
            Topic::STORE_FAULT,
            "processes of Tally 0.1.0 have the store open, so limits are counted apart from theirs; reload PHP, and \
             restart queue workers and any `tally flush --every`",
        );
    }
    if let Some(loss) = LAST_LOSS.read::<String>(site) {
        findings.warn(Topic::LOSS, format!("in the last hour, {loss}"));
    }
    flushes(site, findings);
}

pub fn room(site: &Site) -> Findings {
    let mut findings = Findings::default();
    let Fullest {
        name, fill, remedy, ..
    } = site.store.fullest();
    let percent = fill * 100.0;
    let room = format!("{} have {percent:.0}% of their room", name);
    match fill {
        1.0.. => findings.critical(
            Topic::STORE_FULL,
            format!("{room}, and new keys are refused; {remedy}"),
        ),
        NEARLY_FULL.. => findings.warn(Topic::STORE_FULL, format!("{room}; {remedy}")),
        _ => findings.ok(Topic::STORE_FULL, format!("{percent:.0}% full")),
    }
    findings
}

fn refusals(site: &Site, findings: &mut Findings) {
    let age = site.now().since(site.store.get(site::slot::REFUSED_AT));
    // Another process may have read the clock a second later.
    if !(Seconds(-1)..REFUSALS_WARN_FOR).contains(&age) {
        return;
    }
    let level = if age < REFUSALS_CRITICAL_FOR {
        Level::Critical
    } else {
        Level::Warning
    };
    let message = format!(
        "the store refused a call {} s ago, and has refused {} in all; the last fault: {}",
        age.max(Seconds::ZERO),
        site.store.get(site::slot::REFUSED),
        site.store.text(site::slot::LAST_FAULT)
    );
    findings.add(level, Topic::REFUSALS, message);
}

fn flushes(site: &Site, findings: &mut Findings) {
    let age = backlog::age(site);
    let waiting = match age {
        Some(age) => format!("records have waited for {age} s"),
        None => "no record waits".into(),
    };
    let max_age = site.settings.flush_interval() * LATE_INTERVALS;
    let is_late = age.is_some_and(|age| age > max_age);
    // Each request that tries to flush moves the time at which the next one is due.
    let overdue_for = site.now().since(site.store.get(slot::FLUSH_AT));
    let has_been_tried_late = age.is_some_and(|age| age - overdue_for > max_age);
    let failures = site.store.get(flush::slot::FAILURES);
    if failures != 0 {
        let cause = site.store.text(flush::slot::ERROR);
        findings.critical(
            Topic::FLUSH_FAILING,
            format!("{waiting}; the last {failures} flushes failed: {cause}"),
        );
    } else if is_late && has_been_tried_late {
        findings.critical(
            Topic::NOT_FLUSHING,
            format!(
                "{waiting}, though requests try to flush them; look for a `tally flush` or a worker that is stopped \
                 or hangs in a flush, and end it"
            ),
        );
    } else if is_late && web_settings::requests_flush(site) {
        findings.warn(
            Topic::QUIET,
            format!(
                "{waiting}, since the site is quiet. They are safe, and its next visitor flushes them; to have that \
                 done sooner, run `tally flush` from cron"
            ),
        );
    } else if is_late {
        findings.critical(
            Topic::NOT_FLUSHING,
            format!("{waiting}, and nothing is flushing them; run `tally flush` from cron, or set tally.auto_flush"),
        );
    } else {
        findings.ok(Topic::NOT_FLUSHING, waiting);
    }
}
