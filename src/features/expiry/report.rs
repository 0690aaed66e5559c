//! What a run did, or what one would do.

use super::stage::Stage;
use super::verdict::{Checked, Verdict};
use crate::data;
use crate::data::Data;
use crate::outbox::Message;

const MAX_PROBLEMS: usize = 100;

#[derive(Default)]
pub struct Report {
    pub stages: Vec<Stage>,
    pub is_unfinished: bool,
    pub mails: Vec<Data>,
    pages_by_verdict: [u64; Verdict::ALL.len()],
    problems: Vec<Data>,
}

impl Report {
    pub fn add(&mut self, checked: &Checked) {
        self.pages_by_verdict[checked.verdict as usize] += 1;
        if checked.is_problem() && self.problems.len() < MAX_PROBLEMS {
            self.problems.push(checked.data());
        }
    }
}

/// A mail, as a report lists it.
pub fn heading(mail: &Message) -> Data {
    data! { "to" => mail.to.join(", "), "subject" => &*mail.subject }
}

impl From<Report> for Data {
    fn from(report: Report) -> Self {
        let mut pages = Vec::new();
        for verdict in Verdict::ALL {
            pages.push((verdict.name(), report.pages_by_verdict[verdict as usize]));
        }
        data! {
            "steps" => Data::list(report.stages.into_iter().map(Stage::name)),
            "finished" => !report.is_unfinished,
            "pages" => Data::map(pages),
            "problems" => Data::List(report.problems),
            "mails" => Data::List(report.mails),
        }
    }
}
