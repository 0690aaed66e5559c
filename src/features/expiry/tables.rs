//! The original's three tables, and two of Tally's own: the week's state and its pages.
//!
//! The three may be old, narrow and without keys or transactions, so the recheck works in Tally's tables
//! and the three are written from those, in an order that can be repeated.

use super::week::Week;
use crate::data;
use crate::data::Data;
use crate::db::{Db, Row, Table, Value, marks};
use crate::error::{Error, Failure, Result};
use crate::values;
use std::collections::HashSet;

pub const LIVE: &str = "expirydata-live";
pub const TEMP: &str = "expirydata-temp";
pub const LAST_WEEK: &str = "expirydata-lastweek";
const STATE: &str = "tally_expiry";
pub const QUEUE: &str = "tally_expiry_pages";
pub const COLUMNS: &str = "`url`, `owner`, `expirydate`, `message`";
const CHUNK: usize = 500;

pub fn all() -> Vec<Table> {
    let url = "`url` VARCHAR(2000){ CHARACTER SET ascii COLLATE ascii_bin|} NOT NULL";
    let rest = "`owner` VARCHAR(255) NOT NULL, `expirydate` {DATE|TEXT}, `message` TEXT";
    // The key keeps the order of sighting, and replication needs one. It is hidden on the servers that can hide it.
    let key =
        "`id` BIGINT AUTO_INCREMENT PRIMARY KEY /*!80023 INVISIBLE */ /*M!100303 INVISIBLE */";
    let public = |name| Table::new(name, &format!("{{{key}, |}}{url}, {rest}")).indexed("url");
    let state = "`id` INT NOT NULL PRIMARY KEY, `week` BIGINT NOT NULL, `phase` INT NOT NULL, `host` BIGINT NOT NULL, \
                 `lease` BIGINT NOT NULL, `version` BIGINT NOT NULL";
    let queue = format!(
        "`id` {{BIGINT AUTO_INCREMENT|INTEGER}} PRIMARY KEY, {url} UNIQUE, {rest}, `verdict` VARCHAR(16) NOT NULL DEFAULT '', `reason` TEXT"
    );
    vec![
        public(LIVE),
        public(TEMP),
        public(LAST_WEEK),
        Table::new(STATE, state),
        Table::new(QUEUE, &queue).indexed("owner"),
    ]
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page {
    pub url: String,
    pub owner: String,
    /// `Y-m-d`, unless an old row has it otherwise.
    pub date: String,
    pub message: String,
}

impl Page {
    pub fn of(row: &[Value]) -> Self {
        Self {
            url: row[0].text(),
            owner: row[1].text(),
            date: row[2].text(),
            message: row[3].text(),
        }
    }

    pub fn row(&self) -> Row {
        let date = if self.date.is_empty() {
            Value::Null
        } else {
            self.date.as_str().into()
        };
        vec![
            self.url.as_str().into(),
            self.owner.as_str().into(),
            date,
            self.message.as_str().into(),
        ]
    }

    pub fn data(&self) -> Data {
        data! { "url" => &*self.url, "owner" => &*self.owner, "expirydate" => &*self.date, "message" => &*self.message }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Rechecking,
    Rechecked,
    Mailed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct State {
    pub week: Week,
    pub phase: Phase,
    /// The host that is rechecking, and until when the others leave that to it.
    pub host: i64,
    pub lease: i64,
}

impl State {
    pub fn finished(week: Week) -> Self {
        Self {
            week,
            phase: Phase::Mailed,
            host: 0,
            lease: 0,
        }
    }

    pub fn read(db: &mut Db) -> Result<Option<Self>> {
        let rows = db.query(
            &format!("SELECT `week`, `phase`, `host`, `lease` FROM `{STATE}`"),
            Vec::new(),
        )?;
        let phase = |number| {
            *[Phase::Rechecking, Phase::Rechecked]
                .get(number as usize)
                .unwrap_or(&Phase::Mailed)
        };
        Ok(rows.first().map(|row| Self {
            week: Week(row[0].int()),
            phase: phase(row[1].int()),
            host: row[2].int(),
            lease: row[3].int(),
        }))
    }

    /// Every transaction on these tables starts here, which puts them in one order for all hosts. The row is
    /// really changed, since Galera would not notice a lock alone.
    pub fn lock(db: &mut Db, first: Self) -> Result<Self> {
        let row = values![1, first.week.0, first.phase as i64, 0, 0, 0];
        db.insert(
            STATE,
            &["id", "week", "phase", "host", "lease", "version"],
            [row].into_iter(),
            &db.ignoring("id"),
        )?;
        db.execute(
            &format!("UPDATE `{STATE}` SET `version` = `version` + 1"),
            Vec::new(),
        )?;
        Self::read(db)?.ok_or_else(|| {
            Error::database(
                Failure::Conflict,
                "the expiry checker's state was deleted while in use",
            )
        })
    }

    pub fn save(self, db: &mut Db) -> Result<()> {
        let sql = format!("UPDATE `{STATE}` SET `week` = ?, `phase` = ?, `host` = ?, `lease` = ?");
        db.execute(
            &sql,
            values![self.week.0, self.phase as i64, self.host, self.lease],
        )
        .map(drop)
    }
}

/// Visits a table a few hundred pages at a time.
pub fn each_chunk(
    db: &mut Db,
    table: &str,
    rest: &str,
    mut visit: impl FnMut(&mut Db, Vec<Page>) -> Result<()>,
) -> Result<()> {
    for offset in (0..).step_by(CHUNK) {
        let rows = db.query(
            &format!("SELECT {COLUMNS} FROM `{table}` {rest} LIMIT {CHUNK} OFFSET {offset}"),
            Vec::new(),
        )?;
        visit(db, rows.iter().map(|row| Page::of(row)).collect())?;
        if rows.len() < CHUNK {
            break;
        }
    }
    Ok(())
}

pub fn clear(db: &mut Db, table: &str) -> Result<()> {
    db.execute(&format!("DELETE FROM `{table}`"), Vec::new())
        .map(drop)
}

fn present(db: &mut Db, table: &str, pages: &[Page]) -> Result<HashSet<String>> {
    let select = format!(
        "SELECT `url` FROM `{table}` WHERE `url` IN ({})",
        marks(pages.len())
    );
    Ok(db
        .query(
            &select,
            pages.iter().map(|page| page.url.as_str().into()).collect(),
        )?
        .iter()
        .map(|row| row[0].text())
        .collect())
}

fn insert(db: &mut Db, table: &str, rows: impl Iterator<Item = Row>) -> Result<()> {
    db.insert(table, &["url", "owner", "expirydate", "message"], rows, "")
}

/// Appends the pages that a table does not have.
pub fn add_missing(db: &mut Db, table: &str, pages: &[Page]) -> Result<()> {
    for pages in pages.chunks(CHUNK) {
        let mut seen = present(db, table, pages)?;
        let missing = pages.iter().filter(|page| seen.insert(page.url.clone()));
        match insert(db, table, missing.map(Page::row)) {
            Err(error)
                if matches!(error.failure(), Some(Failure::Content | Failure::Duplicate)) =>
            {
                add_one_by_one(db, table, pages)?;
            }
            outcome => outcome?,
        }
    }
    Ok(())
}

/// A page that does not fit goes in without its hints, if it can.
fn add_one_by_one(db: &mut Db, table: &str, pages: &[Page]) -> Result<()> {
    let mut seen = present(db, table, pages)?; // MyISAM keeps the rows before the one that failed.
    for page in pages.iter().filter(|page| seen.insert(page.url.clone())) {
        match insert(db, table, [page.row()].into_iter()) {
            Err(error) if error.failure() == Some(Failure::Content) => {
                let bare = Page {
                    owner: String::new(),
                    message: String::new(),
                    ..page.clone()
                };
                insert(db, table, [bare.row()].into_iter())?;
            }
            Err(error) if error.failure() != Some(Failure::Duplicate) => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
