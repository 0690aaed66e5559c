//! What the store itself shows: its room, what it has refused or lost, and whether it is being flushed.

use super::{Findings, Level, Trouble};
use crate::flush;
use crate::operate::status::backlog_age;
use crate::site;
use crate::site::{LAST_LOSS, Site};
use crate::store::{Fullest, SHARDS};

const NEARLY_FULL: f64 = 0.9;
/// The automatic flush may rightly wait ten intervals for a busy server.
const LATE_INTERVALS: i64 = 15;
/// Refusals are critical while they go on, and then a warning for an hour.
const REFUSALS_GO_ON: i64 = 60;
const REFUSALS_ARE_NEWS: i64 = 3600;

pub fn look(site: &Site, findings: &mut Findings) {
    findings.extend(room(site));
    for shard in 0..SHARDS {
        if let Err(error) = site.store.step(shard, |_| Ok(())) {
            findings.critical(Trouble::StoreFault, error);
        }
    }
    site.log_notices();
    refusals(site, findings);
    if let Some(loss) = LAST_LOSS.read::<String>(site) {
        findings.warn(Trouble::Loss, format!("in the last hour, {loss}"));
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
            Trouble::StoreFull,
            format!("{room}, and new keys are refused; {remedy}"),
        ),
        NEARLY_FULL.. => findings.warn(Trouble::StoreFull, format!("{room}; {remedy}")),
        _ => findings.ok(Trouble::StoreFull, format!("{percent:.0}% full")),
    }
    findings
}

fn refusals(site: &Site, findings: &mut Findings) {
    let age = site.now().since(site.store.get(site::slot::REFUSED_AT)).0;
    let level = match age {
        -1..REFUSALS_GO_ON => Level::Critical,
        REFUSALS_GO_ON..REFUSALS_ARE_NEWS => Level::Warning,
        _ => return,
    };
    let message = format!(
        "the store refused a call {} s ago, and has refused {} in all; the last fault: {}",
        age.max(0),
        site.store.get(site::slot::REFUSED),
        site.store.text(site::slot::LAST_FAULT)
    );
    findings.add(level, Trouble::Refusals, message);
}

fn flushes(site: &Site, findings: &mut Findings) {
    let age = backlog_age(site);
    let waiting = match age {
        Some(age) => format!("records have waited for {age} s"),
        None => "no record waits".into(),
    };
    let failures = site.store.get(flush::slot::FAILURES);
    if failures != 0 {
        let cause = site.store.text(flush::slot::ERROR);
        findings.critical(
            Trouble::FlushFailing,
            format!("{waiting}; the last {failures} flushes failed: {cause}"),
        );
    } else if age.is_some_and(|age| age > LATE_INTERVALS * site.settings.flush_interval()) {
        findings.critical(
            Trouble::NotFlushing,
            format!("{waiting}, and nothing is flushing them; run `tally flush` from cron, or set tally.auto_flush"),
        );
    } else {
        findings.ok(Trouble::NotFlushing, waiting);
    }
}
