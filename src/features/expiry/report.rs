//! What a run did, what one would do, and what the tables hold. Nothing here changes or sends anything.

use super::fetch::Fetcher;
use super::kind;
use super::record::pages;
use super::reminder::Reminders;
use super::run::{Step, first_state, page_timeout};
use super::steps::cleaned;
use super::tables::{self, COLUMNS, LAST_WEEK, LIVE, Page, Phase, QUEUE, State, TEMP};
use super::verdict::{Checked, Verdict};
use super::week::Week;
use crate::data;
use crate::data::Data;
use crate::db::{Db, Patience};
use crate::error::{Error, Result, quoted};
use crate::outbox::Mail;
use crate::site::Site;
use crate::store::HasFields;
use std::collections::{BTreeMap, HashSet};

const MOST_PROBLEMS: usize = 100;
const IS_UNCHECKED: &str = "`verdict` IN ('carried', 'unreadable')";

#[derive(Default)]
pub struct Report {
    pub steps: Vec<Step>,
    pub is_unfinished: bool,
    pub mails: Vec<Data>,
    /// By verdict.
    counts: [u64; 5],
    problems: Vec<Data>,
}

impl Report {
    pub(super) fn add(&mut self, checked: &Checked) {
        self.counts[checked.verdict as usize] += 1;
        self.problems.extend(
            (checked.is_problem() && self.problems.len() < MOST_PROBLEMS).then(|| checked.data()),
        );
    }

    pub(super) fn add_mail(&mut self, mail: &Mail) {
        self.mails
            .push(data! { "to" => mail.to.join(", "), "subject" => &*mail.subject });
    }
}

impl From<Report> for Data {
    fn from(report: Report) -> Self {
        let verdicts = [
            Verdict::Expired,
            Verdict::Updated,
            Verdict::Dropped,
            Verdict::Unreadable,
            Verdict::Carried,
        ];
        data! {
            "steps" => Data::list(report.steps.iter().map(|step| step.name())),
            "finished" => !report.is_unfinished,
            "pages" => Data::map(verdicts.map(|verdict| (verdict.name(), report.counts[verdict as usize]))),
            "problems" => Data::List(report.problems),
            "mails" => Data::List(report.mails),
        }
    }
}

/// A missing table reads as empty, and is not created.
fn read(db: &mut Db, table: &str) -> Result<Vec<Page>> {
    let mut all = Vec::new();
    if db.has_table(table)? {
        tables::each_chunk(db, table, "", |_, pages| {
            all.extend(pages);
            Ok(())
        })?;
    }
    Ok(all)
}

/// The live table, then what has not been flushed to it.
fn live(site: &Site, db: &mut Db) -> Result<Vec<Page>> {
    let unflushed = pages(&site.store.entries(kind::EXPIRED_PAGE)?);
    let (mut all, mut seen) = ([read(db, LIVE)?, unflushed].concat(), HashSet::new());
    all.retain(|page| seen.insert(page.url.clone()));
    Ok(all)
}

pub fn list(site: &Site, patience: Patience) -> Result<Data> {
    site.database(patience, |db| {
        let shown = |pages: Vec<Page>| Data::list(pages.iter().map(Page::data));
        let sql =
            format!("SELECT {COLUMNS}, `verdict`, `reason` FROM `{QUEUE}` WHERE {IS_UNCHECKED}");
        let problems = if db.has_table(QUEUE)? {
            db.query(&sql, Vec::new())?
        } else {
            Vec::new()
        };
        let problems = problems.iter().map(|row| {
            Page::of(row)
                .data()
                .and(data! { "verdict" => row[4].text(), "reason" => row[5].text() })
        });
        Ok(data! {
            "live" => shown(live(site, db)?),
            "temp" => shown(read(db, TEMP)?),
            "lastweek" => shown(read(db, LAST_WEEK)?),
            "problems" => Data::list(problems),
        })
    })
}

/// How many pages the last recheck could not judge, and one of them with its reason. None if it judged them all.
pub fn unchecked_pages(site: &Site, db: &mut Db) -> Result<Option<(i64, String)>> {
    if site.settings.expiry.hosts.is_empty() || !db.has_table(QUEUE)? {
        return Ok(None);
    }
    let unchecked = format!("FROM `{QUEUE}` WHERE {IS_UNCHECKED}");
    let first = db.query(
        &format!("SELECT `url`, `reason` {unchecked} LIMIT 1"),
        Vec::new(),
    )?;
    let Some(page) = first.first() else {
        return Ok(None);
    };
    let count = db.number(&format!("SELECT COUNT(*) {unchecked}"), Vec::new())?;
    Ok(Some((
        count,
        format!("{} ({})", quoted(&page[0].bytes()), page[1].text()),
    )))
}

/// The steps that are due, and the mails that the next round would send if the pages stayed as they are now.
pub fn preview(site: &Site) -> Result<Report> {
    let (mut report, now, mut seen) = (Report::default(), site.local_now().0, HashSet::new());
    let first_hit = site
        .store
        .entries(kind::EXPIRED_PAGE)?
        .iter()
        .map(|entry| entry.word(1) as i64)
        .min();
    let (mut state, hints) = site.database(Patience::Full, |db| {
        let state = if db.has_table(QUEUE)? {
            State::read(db)?
        } else {
            None
        };
        let state = state
            .or(first_hit.map(|time| State::finished(Week::of(time))))
            .unwrap_or(first_state(now));
        let is_under_way = state.phase != Phase::Mailed && state.week >= Week::of(now);
        Ok::<_, Error>((
            state,
            [
                read(db, TEMP)?,
                if is_under_way {
                    Vec::new()
                } else {
                    super::spellings::pages_to_fetch(site, live(site, db)?, db)?
                },
            ]
            .concat(),
        ))
    })?;
    while let Some(step) = Step::due(state, now) {
        report.steps.push(step);
        state = step.done(state, now);
    }
    let fetcher = Fetcher::new(&site.settings.expiry, page_timeout(Patience::Full));
    let (mut by_owner, mut updaters) = (BTreeMap::<String, Vec<Page>>::new(), HashSet::new());
    for hint in hints
        .iter()
        .filter_map(cleaned)
        .filter(|hint| seen.insert(hint.url.clone()))
    {
        let checked = Checked::fetch(site, &fetcher, hint);
        report.add(&checked);
        match checked.verdict {
            Verdict::Expired => by_owner
                .entry(checked.page.owner.clone())
                .or_default()
                .push(checked.page),
            Verdict::Updated if site.settings.expiry.clear_by_owner => {
                _ = updaters.insert(checked.page.owner)
            }
            _ => {}
        }
    }
    by_owner.retain(|owner, _| owner.is_empty() || !updaters.contains(owner));
    let mut reminders = Reminders::new(site)?;
    let mails: Vec<_> = by_owner
        .values()
        .filter_map(|pages| reminders.for_owner(pages))
        .collect();
    for mail in mails.into_iter().chain(reminders.for_webmaster()) {
        report.mails.push(data! { "to" => mail.to.join(", "), "subject" => mail.subject, "body" => &mail.body[..] });
    }
    Ok(report)
}
