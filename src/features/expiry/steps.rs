//! The week's changes to the tables. Each is one transaction, made under the state's lock.

use super::date::{self, Expiry};
use super::page::{MOST_MESSAGE_CHARS, MOST_OWNER_CHARS};
use super::reminder::Reminders;
use super::spellings::{self, Spellings};
use super::tables::{COLUMNS, LAST_WEEK, LIVE, Page, QUEUE, TEMP, add_missing, clear, each_chunk};
use super::verdict::{Checked, Verdict};
use super::{address, tidy};
use crate::cluster::outbox;
use crate::db::Db;
use crate::error::{Failure, Result};
use crate::outbox::Mail;
use crate::site::Site;
use crate::values;

/// A row that may date from the original, as Tally would have written it.
pub fn cleaned(page: &Page) -> Option<Page> {
    let date = if let Expiry::On(date) = date::parse(&page.date) {
        date.to_string()
    } else {
        String::new()
    };
    let (owner, message) = (
        tidy(&page.owner, MOST_OWNER_CHARS),
        tidy(&page.message, MOST_MESSAGE_CHARS),
    );
    Some(Page {
        url: address::as_seen(&page.url)?.into(),
        owner,
        date,
        message,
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
    copy(db, "", TEMP)?;
    clear(db, LIVE)?;
    spellings::clear(db)
}

fn enqueue(db: &mut Db, pages: &[Page]) -> Result<()> {
    let pages: Vec<_> = pages.iter().filter_map(cleaned).collect();
    add_missing(db, QUEUE, &pages)
}

/// A page that an old table is too narrow for is still rechecked and mailed.
fn copy(db: &mut Db, verdict: &str, table: &str) -> Result<()> {
    each_chunk(
        db,
        QUEUE,
        &format!("WHERE `verdict` = '{verdict}' ORDER BY `id`"),
        |db, mut pages| {
            while let Err(error) = add_missing(db, table, &pages) {
                if error.failure() != Some(Failure::Content) {
                    return Err(error);
                }
                pages.swap_remove(
                    (0..pages.len())
                        .max_by_key(|&n| (pages[n].date.is_empty(), pages[n].url.len()))
                        .unwrap_or(0),
                );
            }
            Ok(())
        },
    )
}

/// The next pages to recheck, with their ids.
pub fn unchecked(db: &mut Db, after: i64) -> Result<Vec<(i64, Page)>> {
    let sql = format!(
        "SELECT `id`, {COLUMNS} FROM `{QUEUE}` WHERE `id` > ? AND `verdict` = '' ORDER BY `id` LIMIT 100"
    );
    Ok(db
        .query(&sql, values![after])?
        .iter()
        .map(|row| (row[0].int(), Page::of(&row[1..])))
        .collect())
}

pub fn save_verdict(db: &mut Db, id: i64, checked: &Checked) -> Result<()> {
    // A redirect may have led to a page that has a row, and so a verdict, of its own.
    let others = format!("SELECT `id` FROM `{QUEUE}` WHERE `url` = ? AND `id` <> ?");
    if !db
        .query(&others, values![&*checked.page.url, id])?
        .is_empty()
    {
        let reason = format!("it redirects to {}", checked.page.url);
        let sql = format!("UPDATE `{QUEUE}` SET `verdict` = ?, `reason` = ? WHERE `id` = ?");
        return db
            .execute(&sql, values![Verdict::Dropped.name(), &*reason, id])
            .map(drop);
    }
    let sql = format!(
        "UPDATE `{QUEUE}` SET `url` = ?, `owner` = ?, `expirydate` = ?, `message` = ?, `verdict` = ?, `reason` = ? WHERE `id` = ?"
    );
    db.execute(
        &sql,
        [
            checked.page.row(),
            values![checked.verdict.name(), &*checked.reason, id],
        ]
        .concat(),
    )
    .map(drop)
}

/// Leaves the expired pages in the temporary table, and puts those that could not be fetched back into the live one.
pub fn end_recheck(site: &Site, db: &mut Db) -> Result<()> {
    let [expired, updated, dropped] =
        [Verdict::Expired, Verdict::Updated, Verdict::Dropped].map(Verdict::name);
    if site.settings.expiry.clear_by_owner {
        let owners = format!(
            "SELECT DISTINCT `owner` FROM `{QUEUE}` WHERE `verdict` = '{updated}' AND `owner` <> ''"
        );
        let set =
            format!("`verdict` = '{dropped}', `reason` = 'its owner has updated another page'");
        let sql = format!(
            "UPDATE `{QUEUE}` SET {set} WHERE `verdict` = '{expired}' AND `owner` IN (SELECT * FROM ({owners}) AS owners)"
        );
        db.execute(&sql, Vec::new())?;
    }
    let carried = Verdict::Carried.name();
    let only_carried = format!("WHERE `verdict` = '{carried}' ORDER BY `id`");
    each_chunk(db, QUEUE, &only_carried, |db, pages| {
        spellings::note(db, &pages)
    })?;
    copy(db, carried, LIVE)?;
    clear(db, TEMP)?;
    copy(db, expired, TEMP)
}

/// Monday's step. The mails are queued in this transaction, so they go once whichever host runs it.
pub fn queue_mail(site: &Site, db: &mut Db, mut queued: impl FnMut(&Mail)) -> Result<()> {
    let (mut reminders, expired) = (Reminders::new(site)?, Verdict::Expired.name());
    let mut queue = |db: &mut Db, mail: Option<Mail>| {
        mail.inspect(&mut queued)
            .map_or(Ok(()), |mail| outbox::queue(site, db, &mail))
    };
    let mut owned: Vec<Page> = Vec::new();
    let order = format!(
        "WHERE `verdict` = '{expired}' ORDER BY {}, `id`",
        db.pick("CAST(`owner` AS BINARY)", "`owner`")
    );
    each_chunk(db, QUEUE, &order, |db, pages| {
        for page in pages {
            if owned.first().is_some_and(|first| first.owner != page.owner) {
                queue(db, reminders.for_owner(&std::mem::take(&mut owned)))?;
            }
            owned.push(page);
        }
        Ok(())
    })?;
    queue(db, reminders.for_owner(&owned))?;
    queue(db, reminders.for_webmaster())?;
    clear(db, LAST_WEEK)?;
    copy(db, expired, LAST_WEEK)?;
    clear(db, TEMP)
}

/// Copies one database's pages into another. A week under way starts again there with the next Sunday.
pub fn copy_tables(from: &mut Db, to: &mut Db) -> Result<()> {
    let spellings = Spellings::read(from)?;
    for (source, target) in [(TEMP, LIVE), (LIVE, LIVE), (LAST_WEEK, LAST_WEEK)] {
        if from.has_table(source)? {
            each_chunk(from, source, "", |_, pages| {
                to.with_tables(super::tables::all, |db| {
                    db.transaction(|db| {
                        match source {
                            LIVE => spellings::note(db, &spellings.as_seen(pages.clone()))?,
                            TEMP => spellings::note(db, &pages)?,
                            _ => {}
                        }
                        add_missing(db, target, &pages)
                    })
                })
            })?;
        }
    }
    Ok(())
}
