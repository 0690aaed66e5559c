//! One thing that health has found, good or bad.

use crate::data;
use crate::data::Data;
use serde::{Deserialize, Serialize};

/// Findings are kept in notes, so new values of `Level` and `Trouble` go at the end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    Ok,
    Warning,
    Critical,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }
}

/// What a finding is about. Among findings of one level, the earliest of these heads the list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Trouble {
    Ini,
    Folder,
    NoStore,
    DatabaseAway,
    DatabaseLocked,
    FlushFailing,
    NotFlushing,
    StoreFull,
    Refusals,
    StoreFault,
    Loss,
    Tables,
    Members,
    SetAside,
    SlowReads,
    MailNotLeaving,
    MailNotDelivered,
    Clock,
    Pages,
    WrongDatabase,
    Settings,
}

impl Trouble {
    /// The second column of `tally check`.
    pub fn subject(self) -> &'static str {
        match self {
            Self::Ini => "ini",
            Self::Folder => "folder",
            Self::NoStore | Self::StoreFull | Self::Refusals | Self::StoreFault | Self::Loss => {
                "store"
            }
            Self::DatabaseAway | Self::DatabaseLocked | Self::SlowReads | Self::WrongDatabase => {
                "database"
            }
            Self::FlushFailing | Self::NotFlushing => "flush",
            Self::Tables | Self::SetAside => "tables",
            Self::Members => "members",
            Self::MailNotLeaving | Self::MailNotDelivered => "mail",
            Self::Clock => "clock",
            Self::Pages => "expiry",
            Self::Settings => "settings",
        }
    }

    /// A few words, for a badge.
    pub fn headline(self) -> &'static str {
        match self {
            Self::Ini | Self::Settings | Self::WrongDatabase => "Check the settings",
            Self::Folder => "Check the folder",
            Self::NoStore => "No store",
            Self::DatabaseAway => "Database away",
            Self::DatabaseLocked => "Database locked",
            Self::FlushFailing => "Flushes failing",
            Self::NotFlushing => "Not flushing",
            Self::StoreFull => "Store nearly full",
            Self::Refusals => "Calls refused",
            Self::StoreFault => "Check the store",
            Self::Loss => "Something was left out",
            Self::Tables => "Check the tables",
            Self::Members => "Check the members table",
            Self::SetAside => "Rows set aside",
            Self::SlowReads => "Reads too slow",
            Self::MailNotLeaving | Self::MailNotDelivered => "Mail not delivered",
            Self::Clock => "Check the clock",
            Self::Pages => "Pages not checked",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub level: Level,
    pub trouble: Trouble,
    /// The cause and the remedy.
    pub message: String,
}

impl From<&Finding> for Data {
    fn from(finding: &Finding) -> Self {
        data! {
            "level" => finding.level.name(),
            "subject" => finding.trouble.subject(),
            "message" => &*finding.message,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Findings(Vec<Finding>);

impl Findings {
    /// Two ways of looking may find the same thing. It is listed once.
    pub fn add(&mut self, level: Level, trouble: Trouble, message: impl ToString) {
        let message = message.to_string();
        if !self.0.iter().any(|earlier| earlier.message == message) {
            self.0.push(Finding {
                level,
                trouble,
                message,
            });
        }
    }

    pub fn ok(&mut self, trouble: Trouble, message: impl ToString) {
        self.add(Level::Ok, trouble, message);
    }

    pub fn warn(&mut self, trouble: Trouble, message: impl ToString) {
        self.add(Level::Warning, trouble, message);
    }

    pub fn critical(&mut self, trouble: Trouble, message: impl ToString) {
        self.add(Level::Critical, trouble, message);
    }

    pub fn extend(&mut self, more: Self) {
        for finding in more.0 {
            self.add(finding.level, finding.trouble, finding.message);
        }
    }

    pub fn has(&self, trouble: Trouble) -> bool {
        self.faults().iter().any(|fault| fault.trouble == trouble)
    }

    /// The worst first.
    pub fn sorted(&self) -> Vec<&Finding> {
        let mut sorted: Vec<_> = self.0.iter().collect();
        sorted.sort_by_key(|finding| (std::cmp::Reverse(finding.level), finding.trouble));
        sorted
    }

    /// Those that are not good, the worst first.
    pub fn faults(&self) -> Vec<&Finding> {
        let mut faults = self.sorted();
        faults.retain(|finding| finding.level != Level::Ok);
        faults
    }
}

impl From<Findings> for Data {
    fn from(findings: Findings) -> Self {
        let worst = findings.faults().first().copied();
        data! {
            "level" => worst.map_or(Level::Ok, |worst| worst.level).name(),
            "headline" => worst.map_or("Healthy", |worst| worst.trouble.headline()),
            "findings" => Data::list(findings.sorted()),
        }
    }
}
