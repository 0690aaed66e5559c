//! Whether the settings can be read, and whether the command line and the web server agree on them.

use crate::declaration::{Features, Findings, Level, Topic};
use crate::error::{Error, Result};
use crate::operate::application::{self, PendingMove};
use crate::operate::neighbours::{has_backlog, other_stores};
use crate::operate::web_settings;
use crate::settings::{Settings, UNSET};
use crate::site::Site;
use serde::Deserialize;

/// What only the `tally` command can see.
#[derive(Deserialize)]
pub struct CommandLine {
    time_zone: String,
    /// Lines of ini files whose value PHP cuts short.
    cut_lines: Vec<String>,
    /// Lines of ini files that name no setting.
    unknown_lines: Vec<String>,
}

impl CommandLine {
    pub fn from_json(json: &str) -> Result<Self> {
        serde_json::from_str(json)
            .map_err(|cause| Error::Argument(format!("the set-up is not as expected: {cause}")))
    }

    pub(super) fn ini_lines(&self, findings: &mut Findings) {
        for line in &self.cut_lines {
            findings.critical(Topic::INI, line);
        }
        for line in &self.unknown_lines {
            findings.warn(Topic::INI, line);
        }
    }
}

pub fn problems(settings: &Settings, findings: &mut Findings) {
    for problem in &settings.problems {
        let is_this = |error: &Error| error.to_string() == *problem;
        let has_no_default = settings.database.as_ref().is_err_and(is_this)
            || settings.cluster_store.as_ref().is_err_and(is_this)
            || settings.zone.as_ref().is_err_and(is_this);
        let level = if has_no_default {
            Level::Critical
        } else {
            Level::Warning
        };
        findings.add(level, Topic::SETTINGS, problem);
    }
}

pub fn web_problems(site: &Site, findings: &mut Findings) {
    for problem in web_settings::problems(site) {
        if !site.settings.problems.contains(&problem) {
            findings.warn(Topic::SETTINGS, format!("for web requests, {problem}"));
        }
    }
}

pub fn pending_move(site: &Site, findings: &mut Findings) {
    let pending = PendingMove::of(&site.settings);
    let names = match &pending {
        // What is wrong with its database is among the problems.
        Some(pending) if pending.to.database.is_err() => Vec::new(),
        Some(pending) => vec![pending.to.site.clone()],
        None => application::stayers(&site.settings),
    };
    for name in names {
        let command = format!("`tally move --site {name}`");
        if pending.as_ref().is_some_and(PendingMove::has_begun) {
            let message = format!(
                "the move from the embedded SQLite has not finished, so counts are too low; run {command}"
            );
            findings.critical(Topic::MOVE, message);
        } else {
            let message = format!(
                "the application stays with its data in the embedded SQLite; to have it use its own database, run {command}"
            );
            findings.warn(Topic::MOVE, message);
        }
    }
}

pub fn shared_mail(settings: &Settings, findings: &mut Findings) {
    if application::shared_mail::is_contested(settings) {
        let message = format!(
            "applications that share this store supply different mail servers, so mail goes by sendmail; set \
             tally.smtp or, if only one of them is left, delete {}/.mail-*",
            settings.site_folder().display()
        );
        findings.warn(Topic::SETTINGS, message);
    }
}

pub fn of_command_line(site: &Site, features: &Features, given: &CommandLine) -> Findings {
    let mut findings = Findings::default();
    given.ini_lines(&mut findings);
    stray_stores(&site.settings, features, &mut findings);
    match web_settings::differences(site, &given.time_zone) {
        Some(differences) if differences.is_empty() => {
            findings.ok(Topic::SETTINGS, "web requests have the same settings");
        }
        Some(differences) => {
            for line in differences {
                findings.warn(
                    Topic::SETTINGS,
                    format!("{line}; put the settings in one file that tally.config names"),
                );
            }
        }
        None => unvisited(&site.settings, &mut findings),
    }
    findings
}

fn unvisited(settings: &Settings, findings: &mut Findings) {
    let others = other_stores(settings).unwrap_or_default();
    if others.is_empty() {
        return findings.ok(Topic::SETTINGS, "no web request has used this store yet");
    }
    let message = format!(
        "no web request has used this store, and the folder also holds {}; if the site uses one of those, its \
         tally.database or tally.site differs from the command line's",
        others.join(", ")
    );
    findings.warn(Topic::SETTINGS, message);
}

/// A store whose name begins with [`UNSET`] holds what was recorded while `tally.database` could not be read.
pub fn stray_stores(settings: &Settings, features: &Features, findings: &mut Findings) {
    for name in other_stores(settings).unwrap_or_default() {
        if name.starts_with(UNSET) && has_backlog(settings, &name, features) {
            let message = format!(
                "a store holds what was recorded while a tally.database was unreadable; if it is this site's, run \
                 `tally move --from {name}`"
            );
            findings.warn(Topic::STORE_FAULT, message);
        }
    }
}
