//! Health: the one answer that `tally check`, the status, the metrics, the alerts and the dashboard all show.
//!
//! Most of it is read off the store. The rest takes a probe of the database, the mail server or the command line's
//! set-up. What a probe finds is left in the store too, so `known` gives the whole answer without waiting for anyone.

pub mod alerts;
mod database;
mod finding;
mod folder;
mod mail;
mod no_store;
mod settings;
mod store;
mod tables;

pub use finding::{Findings, Level, Trouble};
pub use settings::CommandLine;
pub use store::room;

use crate::site::{Note, Site, Worker};
use crate::time::{Seconds, UnixTime};
use crate::trusted_time;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// All the probes of a page together.
const PAGE_SLICE: Duration = Duration::from_secs(3);
/// A mail server that was well is not logged in to again for this many seconds, except by `tally check`.
const MAIL_PROBE_EVERY: Seconds = Seconds::minutes(5);
/// A lock or an outage passes by itself, so the news of one is soon stale.
const OUTAGE_NEWS_LASTS: Seconds = Seconds::MINUTE;

/// Who is asking, which decides what is probed.
#[derive(Clone, Copy)]
pub enum Asker<'a> {
    Check(&'a CommandLine),
    /// `tally status` and `tally metrics`, which a monitor may run every few seconds.
    Monitor(&'a CommandLine),
    Dashboard,
    Housekeeping,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Probe {
    CommandLine,
    Database,
    Mail,
}

#[derive(Serialize, Deserialize)]
struct Memory {
    at: UnixTime,
    findings: Findings,
}

impl Probe {
    const ALL: [Self; 3] = [Self::CommandLine, Self::Database, Self::Mail];

    fn note(self) -> Note {
        let name: &[u8] = match self {
            Self::CommandLine => b"\0health of the command line",
            Self::Database => b"\0health of the database",
            Self::Mail => b"\0health of mail",
        };
        Note {
            name,
            lasts: Seconds::DAY,
        }
    }

    fn recall(self, site: &Site) -> Option<Memory> {
        self.note().read(site).filter(|memory: &Memory| {
            let passes = [Trouble::DatabaseAway, Trouble::DatabaseLocked]
                .into_iter()
                .any(|trouble| memory.findings.has(trouble));
            !passes || site.now().since(memory.at) < OUTAGE_NEWS_LASTS
        })
    }

    fn found_a_fault(self, site: &Site) -> bool {
        self.recall(site)
            .is_some_and(|memory| !memory.findings.faults().is_empty())
    }

    /// None if this asker leaves it out.
    fn run(self, site: &Site, asker: Asker) -> Option<Probed> {
        let is_fresh = |memory: Memory| site.now().since(memory.at) < MAIL_PROBE_EVERY;
        match (self, asker) {
            (Self::CommandLine, Asker::Check(given) | Asker::Monitor(given)) => {
                Some(Probed::Found(settings::of_command_line(site, given)))
            }
            (Self::CommandLine, _) => None,
            (Self::Database, Asker::Check(_)) => Some(database::probe(site)),
            (Self::Database, _) => (!site.is_backing_off()).then(|| database::probe(site)),
            (Self::Mail, Asker::Check(_)) => Some(mail::probe(site)),
            (Self::Mail, _) if self.found_a_fault(site) => Some(mail::probe(site)),
            (Self::Mail, Asker::Housekeeping) => None,
            (Self::Mail, _) => {
                (!self.recall(site).is_some_and(is_fresh)).then(|| mail::probe(site))
            }
        }
    }
}

/// What came of a probe.
enum Probed {
    Found(Findings),
    /// The asker's time ran out first, which says nothing about the server.
    Unfinished(Trouble, &'static str),
}

/// From the store alone.
pub fn known(site: &Site) -> Findings {
    let mut findings = without_probes(site);
    for memory in Probe::ALL
        .into_iter()
        .filter_map(|probe| probe.recall(site))
    {
        findings.extend(memory.findings);
    }
    findings
}

/// Probes first.
pub fn examine(site: &Site, asker: Asker) -> Findings {
    let _slice = matches!(asker, Asker::Dashboard).then(|| site.begin_slice(PAGE_SLICE));
    let mut probed = Findings::default();
    for probe in Probe::ALL {
        probed.extend(match (probe.run(site, asker), probe.recall(site)) {
            (Some(Probed::Found(findings)), _) => remember(site, probe, findings),
            (_, Some(memory)) => memory.findings,
            (Some(Probed::Unfinished(trouble, what)), None) => {
                let mut findings = Findings::default();
                findings.warn(
                    trouble,
                    format!("there was no time to try {what}; `tally check` waits longer"),
                );
                findings
            }
            (_, None) => Findings::default(),
        });
    }
    let mut findings = without_probes(site);
    findings.extend(probed);
    findings
}

/// `tally check`, which also works before the site has a store.
pub fn check(worker: &mut Worker, given: &CommandLine) -> Findings {
    let settings = worker.settings.clone();
    let host = worker.runtime;
    match worker.existing_site() {
        Ok(site) => examine(site, Asker::Check(given)),
        Err(error) => no_store::check(&settings, host, &error, given),
    }
}

pub use no_store::known as known_without_store;

fn remember(site: &Site, probe: Probe, findings: Findings) -> Findings {
    let memory = Memory {
        at: site.now(),
        findings,
    };
    let _ = probe.note().write(site, &memory); // A store that cannot take it is critical by itself.
    memory.findings
}

fn without_probes(site: &Site) -> Findings {
    let mut findings = Findings::default();
    settings::problems(&site.settings, &mut findings);
    settings::web_problems(site, &mut findings);
    folder::look(&site.settings, &mut findings);
    folder::lockout(site, &mut findings);
    store::look(site, &mut findings);
    database::last_known(site, &mut findings);
    mail::outbox(site, &mut findings);
    if let Some(doubt) = trusted_time::doubt(site) {
        findings.warn(Trouble::Clock, doubt);
    }
    findings
}
