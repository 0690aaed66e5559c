//! What the tables hold, for `tally expiry list`. It changes nothing, and creates no table.

use super::tables::{self, COLUMNS, LAST_WEEK, LIVE, Page, QUEUE, TEMP};
use super::{delta, kind, spellings};
use crate::data;
use crate::data::Data;
use crate::db::{Db, WaitBudget, cells};
use crate::error::Result;
use crate::site::Site;

/// An SQL condition for the queued pages that the last recheck could not fetch or read.
pub const IS_PROBLEM: &str = "`verdict` IN ('carried', 'unreadable')";

pub fn list(site: &Site) -> Result<Data> {
    site.database(WaitBudget::Page, |db| {
        let problems = problems(db)?;
        Ok(data! {
            "live" => shown(&live_pages(site, db)?),
            "temp" => shown(&tables::read_all(db, TEMP)?),
            "lastweek" => shown(&tables::read_all(db, LAST_WEEK)?),
            "problems" => Data::List(problems),
        })
    })
}

/// The pages in the live table, then those that have not been flushed to it.
pub fn live_pages(site: &Site, db: &mut Db) -> Result<Vec<Page>> {
    // The store is read first, so that a page that is flushed meanwhile is not missed.
    let unflushed = delta::pages(&site.store.copies(kind::EXPIRED_PAGE)?);
    let mut pages = tables::read_all(db, LIVE)?;
    pages.extend(spellings::as_listed(unflushed));
    tables::drop_repeats(&mut pages);
    Ok(pages)
}

fn shown(pages: &[Page]) -> Data {
    Data::list(pages.iter().map(Page::data))
}

fn problems(db: &mut Db) -> Result<Vec<Data>> {
    let table = db.name(QUEUE);
    if !db.has_table(&table)? {
        return Ok(Vec::new());
    }
    let sql = format!("SELECT {COLUMNS}, `verdict`, `reason` FROM `{table}` WHERE {IS_PROBLEM}");
    let mut problems = Vec::new();
    for row in db.query(&sql, Vec::new())? {
        let [url, owner, date, message, verdict, reason] = cells(row);
        let page = Page::of([url, owner, date, message]);
        let judgement = data! { "verdict" => verdict.text(), "reason" => reason.text() };
        problems.push(page.data().and(judgement));
    }
    Ok(problems)
}
