//! The dry run. It fetches pages, but changes and sends nothing.

use super::fetch::{Fetcher, page_timeout};
use super::list::live_pages;
use super::queue::cleaned;
use super::reminder::Reminders;
use super::report::{Report, heading};
use super::spellings::Spellings;
use super::stage::Stage;
use super::state::{Phase, State};
use super::tables::{self, Page, QUEUE, TEMP};
use super::verdict::{Checked, Verdict};
use super::week::Week;
use super::{delta, kind};
use crate::data;
use crate::data::Data;
use crate::db::{Db, WaitBudget};
use crate::error::Result;
use crate::outbox::Message;
use crate::site::Site;
use std::collections::{BTreeMap, HashSet};

/// The state and the pages that the next recheck would start from.
struct NextRecheck {
    state: State,
    pages: Vec<Page>,
}

/// The stages that are due, and the mails that would be sent next if the pages stayed as they are now.
pub fn preview(site: &Site) -> Result<Report> {
    let if_missing = first_state(site)?;
    let next = site.database(WaitBudget::Full, |db| {
        read_next_recheck(site, db, if_missing)
    })?;

    let mut report = Report::default();
    report.stages = Stage::all_due(next.state, site.local_now());
    let by_owner = expired_by_owner(site, next.pages, &mut report);

    let mut reminders = Reminders::new(site)?;
    for pages in by_owner.values() {
        if let Some(mail) = reminders.for_owner(pages) {
            report.mails.push(whole(&mail));
        }
    }
    if let Some(mail) = reminders.for_webmaster() {
        report.mails.push(whole(&mail));
    }
    Ok(report)
}

/// The state that a real run would give a site that has none. A real run flushes first, so unflushed pages count.
fn first_state(site: &Site) -> Result<State> {
    let unflushed = site.store.copies(kind::EXPIRED_PAGE)?;
    Ok(match delta::first_seen(&unflushed) {
        Some(time) => State::finished(Week::of(time)),
        None => State::first(site.local_now()),
    })
}

fn read_next_recheck(site: &Site, db: &mut Db, if_missing: State) -> Result<NextRecheck> {
    let state = if db.has_table(&db.name(QUEUE))? {
        State::read(db)?.unwrap_or(if_missing)
    } else {
        if_missing
    };
    let mut pages = tables::read_all(db, TEMP)?;
    let is_under_way = state.phase != Phase::Mailed && state.week >= Week::of(site.local_now());
    if !is_under_way {
        pages.extend(pages_to_move(site, db)?);
    }
    Ok(NextRecheck { state, pages })
}

/// What Sunday's move would make of the live pages, some of which may not have been flushed.
fn pages_to_move(site: &Site, db: &mut Db) -> Result<Vec<Page>> {
    let live = live_pages(site, db)?;
    let mut spellings = Spellings::read(db)?;
    for page in delta::pages(&site.store.copies(kind::EXPIRED_PAGE)?) {
        spellings.add(page.url);
    }
    Ok(spellings.as_seen(live))
}

/// Fetches the pages, and returns those that would be mailed about.
fn expired_by_owner(
    site: &Site,
    pages: Vec<Page>,
    report: &mut Report,
) -> BTreeMap<String, Vec<Page>> {
    let mut pages: Vec<Page> = pages.iter().filter_map(cleaned).collect();
    tables::drop_repeats(&mut pages);

    let fetcher = Fetcher::new(&site.settings.expiry, page_timeout(WaitBudget::Full));
    let mut by_owner = BTreeMap::<String, Vec<Page>>::new();
    let mut updaters = HashSet::new();
    for page in pages {
        let checked = Checked::fetch(site, &fetcher, page);
        report.add(&checked);
        let owner = checked.page.owner.clone();
        if checked.verdict == Verdict::Expired {
            by_owner.entry(owner).or_default().push(checked.page);
        } else if checked.verdict == Verdict::Updated && !owner.is_empty() {
            updaters.insert(owner);
        }
    }
    if site.settings.expiry.clear_by_owner {
        by_owner.retain(|owner, _| !updaters.contains(owner));
    }
    by_owner
}

fn whole(mail: &Message) -> Data {
    heading(mail).and(data! { "body" => &mail.body[..] })
}
