//! What each stage does to the queue and to the public tables. All of it runs under
//! [`State::lock`](super::state::State::lock).

use super::address;
use super::date::{self, Expiry};
use super::page::{MAX_MESSAGE_CHARS, MAX_OWNER_CHARS};
use super::reminder::Reminders;
use super::spellings::{self, Spellings};
use super::tables::{COLUMNS, LAST_WEEK, LIVE, Page, QUEUE, TEMP, add_missing, clear, each_chunk};
use super::text::tidy;
use super::verdict::{Checked, Verdict};
use crate::cluster::outbox;
use crate::db::TableName;
use crate::db::{Db, cells};
use crate::error::{Failure, Result};
use crate::outbox::Message;
use crate::site::Site;
use crate::values;

/// In the column `verdict`, for a page that has not been rechecked.
const NO_VERDICT: &str = "";
const PAGES_AT_A_TIME: usize = 100;

/// A page, and the id of its row in the queue.
pub struct Queued {
    pub id: i64,
    pub page: Page,
}

/// Normalises a row that the original PHP checker may have written. None if it has no web address.
pub fn cleaned(page: &Page) -> Option<Page> {
    let date = match date::parse(&page.date) {
        Expiry::On(date) => date.to_string(),
        Expiry::Never | Expiry::Unreadable => String::new(),
    };
    Some(Page {
        url: address::as_seen(&page.url)?.into(),
        owner: tidy(&page.owner, MAX_OWNER_CHARS),
        date,
        message: tidy(&page.message, MAX_MESSAGE_CHARS),
    })
}

/// Sunday's move. Pages still in the temporary table, from a week whose mail never went, are rechecked too.
pub fn move_live(db: &mut Db) -> Result<()> {
    spellings::clear_all_else(db)?;
    let spellings = Spellings::read(db)?;
    each_chunk(db, TEMP, "", |db, pages| enqueue(db, &pages))?;
    each_chunk(db, LIVE, "", |db, pages| {
        enqueue(db, &spellings.as_seen(pages))
    })?;
    copy(db, NO_VERDICT, TEMP)?;
    clear(db, LIVE)?;
    spellings::clear(db)
}

fn enqueue(db: &mut Db, pages: &[Page]) -> Result<()> {
    let pages: Vec<Page> = pages.iter().filter_map(cleaned).collect();
    add_missing(db, QUEUE, &pages)
}

fn only_with(verdict: &str) -> String {
    format!("WHERE `verdict` = '{verdict}' ORDER BY `id`")
}

/// Copies the queued pages that have this verdict to a public table.
fn copy(db: &mut Db, verdict: &str, table: TableName) -> Result<()> {
    each_chunk(db, QUEUE, &only_with(verdict), |db, pages| {
        add_those_that_fit(db, table, pages)
    })
}

/// A page that an old table is too narrow for stays in the queue, and so is still rechecked and mailed.
fn add_those_that_fit(db: &mut Db, table: TableName, mut pages: Vec<Page>) -> Result<()> {
    while let Err(error) = add_missing(db, table, &pages) {
        if error.failure() != Some(Failure::Content) {
            return Err(error);
        }
        pages.swap_remove(likeliest_misfit(&pages));
    }
    Ok(())
}

/// The page that most likely failed to fit: the one with the longest address, among those without a date if there are
/// any.
fn likeliest_misfit(pages: &[Page]) -> usize {
    let suspicion = |&position: &usize| {
        let page = &pages[position];
        (page.date.is_empty(), page.url.len())
    };
    (0..pages.len()).max_by_key(suspicion).unwrap_or(0)
}

/// The next pages to recheck.
pub fn without_verdict(db: &mut Db, after_id: i64) -> Result<Vec<Queued>> {
    let table = db.name(QUEUE);
    let sql = format!(
        "SELECT `id`, {COLUMNS} FROM `{table}` WHERE `id` > ? AND `verdict` = '{NO_VERDICT}' \
         ORDER BY `id` LIMIT {PAGES_AT_A_TIME}"
    );
    let mut pages = Vec::new();
    for row in db.query(&sql, values![after_id])? {
        let [id, url, owner, date, message] = cells(row);
        pages.push(Queued {
            id: id.int(),
            page: Page::of([url, owner, date, message]),
        });
    }
    Ok(pages)
}

pub fn save_verdict(db: &mut Db, id: i64, checked: &Checked) -> Result<()> {
    let table = db.name(QUEUE);
    let url = checked.page.url.as_str();

    // A redirect may have led to a page that has a row, and so a verdict, of its own.
    let sql = format!("SELECT `id` FROM `{table}` WHERE `url` = ? AND `id` <> ?");
    let other_rows = db.query(&sql, values![url, id])?;
    if !other_rows.is_empty() {
        let reason = format!("it redirects to {url}");
        let sql = format!("UPDATE `{table}` SET `verdict` = ?, `reason` = ? WHERE `id` = ?");
        db.execute(&sql, values![Verdict::Dropped.name(), reason, id])?;
        return Ok(());
    }

    let sql = format!(
        "UPDATE `{table}` SET `url` = ?, `owner` = ?, `expirydate` = ?, `message` = ?, `verdict` = ?, `reason` = ? \
         WHERE `id` = ?"
    );
    let mut parameters = checked.page.row();
    parameters.extend(values![checked.verdict.name(), &*checked.reason, id]);
    db.execute(&sql, parameters)?;
    Ok(())
}

/// Leaves the expired pages in the temporary table, and puts those that could not be fetched back into the live one.
pub fn end_recheck(site: &Site, db: &mut Db) -> Result<()> {
    if site.settings.expiry.clear_by_owner {
        drop_pages_of_updaters(db)?;
    }
    let carried = Verdict::Carried.name();
    each_chunk(db, QUEUE, &only_with(carried), |db, pages| {
        spellings::save(db, &pages)
    })?;
    copy(db, carried, LIVE)?;
    clear(db, TEMP)?;
    copy(db, Verdict::Expired.name(), TEMP)
}

/// Drops the expired pages of each owner who has updated another.
fn drop_pages_of_updaters(db: &mut Db) -> Result<()> {
    let table = db.name(QUEUE);
    let expired = Verdict::Expired.name();
    let updated = Verdict::Updated.name();
    let dropped = Verdict::Dropped.name();
    let updaters = format!(
        "SELECT DISTINCT `owner` FROM `{table}` WHERE `verdict` = '{updated}' AND `owner` <> ''"
    );
    // MySQL lets an UPDATE read its own table only by way of a derived one.
    let sql = format!(
        "UPDATE `{table}` SET `verdict` = '{dropped}', `reason` = 'its owner has updated another page' \
         WHERE `verdict` = '{expired}' AND `owner` IN (SELECT * FROM ({updaters}) AS owners)"
    );
    db.execute(&sql, Vec::new())?;
    Ok(())
}

/// Monday's stage. The mails are queued in its transaction, so they go once whichever host runs it.
pub fn queue_mail(site: &Site, db: &mut Db, mut on_mail: impl FnMut(&Message)) -> Result<()> {
    let mut reminders = Reminders::new(site)?;
    let mut queue = |db: &mut Db, mail: Message| {
        on_mail(&mail);
        outbox::queue(site, db, &mail)
    };
    each_owner(db, |db, pages| match reminders.for_owner(pages) {
        Some(mail) => queue(db, mail),
        None => Ok(()),
    })?;
    if let Some(mail) = reminders.for_webmaster() {
        queue(db, mail)?;
    }
    clear(db, LAST_WEEK)?;
    copy(db, Verdict::Expired.name(), LAST_WEEK)?;
    clear(db, TEMP)
}

/// Visits the expired pages, with all of one owner's at a time.
fn each_owner(db: &mut Db, mut visit: impl FnMut(&mut Db, &[Page]) -> Result<()>) -> Result<()> {
    let by_owner = format!(
        "WHERE `verdict` = '{}' ORDER BY {}, `id`",
        Verdict::Expired.name(),
        db.dialect().as_bytes("`owner`")
    );
    let mut owned: Vec<Page> = Vec::new();
    each_chunk(db, QUEUE, &by_owner, |db, pages| {
        for page in pages {
            if owned.first().is_some_and(|first| first.owner != page.owner) {
                visit(db, &owned)?;
                owned.clear();
            }
            owned.push(page);
        }
        Ok(())
    })?;
    if !owned.is_empty() {
        visit(db, &owned)?;
    }
    Ok(())
}
