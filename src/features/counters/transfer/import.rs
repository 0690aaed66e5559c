//! Adding a file's counts, once however often that is run or killed.
//!
//! The first reading checks every row, and makes the file's id from what its rows mean, so that the same counts saved
//! another way are the same file. The second writes them. Each transaction also moves on the file's row in `tally_imports`.

use super::file::CountsFile;
use super::header::Row;
use crate::data::Data;
use crate::db::{Db, WaitBudget, cells};
use crate::error::{Error, Result};
use crate::features::counters::deltas::{HIT_DELTAS, SITE_HIT_DELTAS, site_entry};
use crate::features::counters::record::{SiteKey, tag_of, value_of};
use crate::features::counters::tables::{self, IMPORTS};
use crate::flush::batch_ids;
use crate::site::Site;
use crate::store::RecordCopy;
use crate::sys::progress::Progress;
use crate::{crash_point, data, values};
use siphasher::sip::SipHasher13;
use std::hash::Hasher;

const COLUMNS: [&str; 3] = ["id", "sequence", "done"];
const ROWS_A_TRANSACTION: usize = 20_000;

/// What the first reading finds. Its hashes are stored, so they must be the same in every release.
#[derive(Default)]
struct Summary {
    rows: u64,
    hits: i64,
    has_site_total: bool,
    /// Of the rows, in any order.
    id: u64,
    /// Of the rows in their order, which an import that is resumed relies on.
    sequence: SipHasher13,
}

impl Summary {
    fn of(file: &CountsFile) -> Result<Self> {
        let mut progress = Progress::of("rows checked");
        let mut summary = Self::default();
        file.each_row(|row| {
            let mut hasher = SipHasher13::new();
            hasher.write(&row.day.0.to_le_bytes());
            hasher.write(&row.hits.to_le_bytes());
            hasher.write(&row.key);
            summary.id = summary.id.wrapping_add(hasher.finish());
            summary.sequence.write(&hasher.finish().to_le_bytes());
            summary.hits = summary.hits.saturating_add(row.hits);
            summary.rows += 1;
            summary.has_site_total |= row.key.is_empty();
            progress.show(summary.rows);
            Ok(())
        })?;
        Ok(summary)
    }
}

pub fn import(site: &Site, file: CountsFile) -> Result<Data> {
    let version = file.version()?;
    let summary = Summary::of(&file)?;
    let done_before = site.database(WaitBudget::Full, |db| begin(site, db, &summary))?;

    let mut progress = Progress::of("rows imported").up_to(summary.rows);
    let mut done = done_before;
    let mut write = |rows: Vec<Row>| {
        if file.version()? != version {
            return Err(Error::File(format!(
                "{} has changed during the import, after {done} rows; put it back, and run this again",
                file.path.display()
            )));
        }
        done += write_next(site, &summary, done, rows)?;
        progress.show(done);
        Ok(())
    };
    if done_before < summary.rows {
        let mut to_pass = done_before;
        let mut rows = Vec::new();
        file.each_row(|row| {
            match to_pass.checked_sub(1) {
                Some(fewer) => to_pass = fewer,
                None => rows.push(row),
            }
            if rows.len() == ROWS_A_TRANSACTION {
                write(std::mem::take(&mut rows))?;
            }
            Ok(())
        })?;
        write(rows)?;
    }
    // Even if nothing was left to do, since an earlier run may have died just before this.
    invalidate_cache(site);
    Ok(data! { "rows" => summary.rows, "hits" => summary.hits, "before" => done_before })
}

fn invalidate_cache(site: &Site) {
    for deltas in [&HIT_DELTAS, &SITE_HIT_DELTAS] {
        site.store.invalidate_cache(deltas.kind);
    }
}

/// Returns how many of the file's rows earlier runs have imported.
fn begin(site: &Site, db: &mut Db, summary: &Summary) -> Result<u64> {
    let mut needed = HIT_DELTAS.all_tables(&site.settings);
    needed.extend(tables::of_site_hits());
    needed.push(tables::imports());
    for table in needed {
        db.create(&table)?;
    }
    require_transactions(db, summary)?;
    let id = summary.id as i64;
    let sequence = summary.sequence.finish() as i64;
    let table = db.name(IMPORTS);
    let row = db.transaction(|db| {
        add_if_missing(db, vec![values![id, sequence, 0]])?;
        // An import that has written nothing may begin again in any order.
        let sql = format!("UPDATE `{table}` SET `sequence` = ? WHERE `id` = ? AND `done` = 0");
        db.execute(&sql, values![sequence, id])?;
        let sql = format!("SELECT `sequence`, `done` FROM `{table}` WHERE `id` = ?");
        Ok(db.query(&sql, values![id])?.pop().unwrap_or_default())
    })?;
    let [earlier_sequence, done] = cells(row);
    let done = done.int() as u64;
    if done < summary.rows && earlier_sequence.int() != sequence {
        return Err(Error::File(format!(
            "an import of the same rows in another order stopped after {done} of them; run that file again"
        )));
    }
    Ok(done)
}

fn require_transactions(db: &mut Db, summary: &Summary) -> Result<()> {
    db.require_transactions(&db.name(tables::HITS), "an import")?;
    if summary.has_site_total {
        db.require_transactions(&db.name(tables::DAYS_OF_SITE), "an import")?;
    }
    Ok(())
}

fn add_if_missing(db: &mut Db, rows: Vec<crate::db::Row>) -> Result<()> {
    let on_duplicate = db.dialect().keeping_existing_row("id");
    db.insert(&db.name(IMPORTS), &COLUMNS, rows.into_iter(), &on_duplicate)
}

/// Writes the rows that follow the first `done`, and returns their number.
fn write_next(site: &Site, summary: &Summary, done: u64, mut rows: Vec<Row>) -> Result<u64> {
    let count = rows.len() as u64;
    rows.retain(|row| row.hits > 0);
    rows.sort_unstable_by(|one, other| (&one.key, one.day).cmp(&(&other.key, other.day)));
    let mut of_site = Vec::new();
    let mut of_keys = Vec::new();
    for Row { key, day, hits } in rows {
        if key.is_empty() {
            of_site.push(site_entry(SiteKey::NO_MINUTE, day.into(), hits));
        } else {
            of_keys.push(RecordCopy::new(
                key,
                tag_of(day.into()),
                value_of(hits).to_vec(),
            ));
        }
    }
    site.database(WaitBudget::Full, |db| {
        let sql = format!(
            "UPDATE `{}` SET `done` = ? WHERE `id` = ? AND `sequence` = ? AND `done` = ?",
            db.name(IMPORTS)
        );
        let sequence = summary.sequence.finish() as i64;
        let move_on = values![
            (done + count) as i64,
            summary.id as i64,
            sequence,
            done as i64
        ];
        db.transaction(|db| {
            if db.execute(&sql, move_on.clone())? != 1 {
                return Err(Error::Busy("importing this file"));
            }
            (SITE_HIT_DELTAS.write)(site, db, &of_site)?;
            (HIT_DELTAS.write)(site, db, &of_keys)?;
            batch_ids::announce(db)?;
            crash_point!("import-committing");
            Ok(())
        })
    })?;
    invalidate_cache(site);
    crash_point!("import-written");
    Ok(count)
}

/// The imports' part of `tally move`, without which a file could be imported again afterwards.
pub fn copy_imports(from: &mut Db, to: &mut Db) -> Result<()> {
    let table = from.name(IMPORTS);
    if !from.has_table(&table)? {
        return Ok(());
    }
    let rows = from.query(
        &format!("SELECT `id`, `sequence`, `done` FROM `{table}`"),
        Vec::new(),
    )?;
    to.create(&tables::imports())?;
    add_if_missing(to, rows)
}
