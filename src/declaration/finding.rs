//! One result of a health check, good or bad.

use super::Topic;
use crate::data;
use crate::data::Data;
use serde::{Deserialize, Serialize};

/// Findings are kept in notes, so a new level goes at the end.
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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub level: Level,
    pub topic: Topic,
    /// The cause and the remedy.
    pub message: String,
}

impl From<&Finding> for Data {
    fn from(finding: &Finding) -> Self {
        data! {
            "level" => finding.level.name(),
            "subject" => &*finding.topic.subject,
            "message" => &*finding.message,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Findings(Vec<Finding>);

impl Findings {
    /// Two checks may find the same thing, so a repeated message is dropped.
    pub fn add(&mut self, level: Level, topic: Topic, message: impl ToString) {
        let message = message.to_string();
        if !self.0.iter().any(|earlier| earlier.message == message) {
            self.0.push(Finding {
                level,
                topic,
                message,
            });
        }
    }

    pub fn ok(&mut self, topic: Topic, message: impl ToString) {
        self.add(Level::Ok, topic, message);
    }

    pub fn warn(&mut self, topic: Topic, message: impl ToString) {
        self.add(Level::Warning, topic, message);
    }

    pub fn critical(&mut self, topic: Topic, message: impl ToString) {
        self.add(Level::Critical, topic, message);
    }

    pub fn extend(&mut self, more: Self) {
        for finding in more.0 {
            self.add(finding.level, finding.topic, finding.message);
        }
    }

    pub fn has(&self, topic: &Topic) -> bool {
        self.faults().iter().any(|fault| fault.topic == *topic)
    }

    /// The worst first.
    pub fn sorted(&self) -> Vec<&Finding> {
        let mut sorted: Vec<_> = self.0.iter().collect();
        sorted.sort_by_key(|finding| (std::cmp::Reverse(finding.level), finding.topic.rank));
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
            "headline" => worst.map_or("Healthy", |worst| &worst.topic.headline),
            "findings" => Data::list(findings.sorted()),
        }
    }
}
