//! The addresses at which the live table's folders were seen, here called a folder's *spellings*.
//!
//! The live table lists `/fees/index.html` as `/fees/`, but a server may answer the folder with an error or with
//! another page. So each spelling of a folder is kept until Sunday's move, which queues the page under those. A folder
//! with no spelling, such as one that the original PHP checker wrote, is queued under its own address.
//!
//! Spellings are rows of the queue table with the verdict `seen`, so that a site needs no further table. The address is
//! in `message`. `url` is unique and a queued page may have the same address, so a spelling has its address's SHA-256
//! there.

use super::address::normalise;
use super::tables::{Page, QUEUE, each_chunk};
use crate::db::Db;
use crate::error::Result;
use crate::values;
use sha2::{Digest, Sha256};
use std::collections::HashMap;

const SEEN: &str = "seen";

#[derive(Default)]
pub struct Spellings {
    /// Each folder's addresses, the first seen first.
    by_folder: HashMap<String, Vec<String>>,
}

impl Spellings {
    pub fn read(db: &mut Db) -> Result<Self> {
        let mut spellings = Self::default();
        if !db.has_table(&db.name(QUEUE))? {
            return Ok(spellings);
        }
        let only_spellings = format!("WHERE `verdict` = '{SEEN}' ORDER BY `id`");
        each_chunk(db, QUEUE, &only_spellings, |_, rows| {
            for row in rows {
                spellings.add(row.message);
            }
            Ok(())
        })?;
        Ok(spellings)
    }

    /// Ignores an address that is neither a folder nor an index file.
    pub fn add(&mut self, address: String) {
        if let Some(folder) = folder_of(&address) {
            self.by_folder.entry(folder).or_default().push(address);
        }
    }

    /// Pages of the live table, each once for every address at which it was seen.
    pub fn as_seen(&self, live: Vec<Page>) -> Vec<Page> {
        let mut pages = Vec::new();
        for page in live {
            let Some(addresses) = self.by_folder.get(&page.url) else {
                pages.push(page);
                continue;
            };
            for address in addresses {
                pages.push(Page {
                    url: address.clone(),
                    ..page.clone()
                });
            }
        }
        pages
    }
}

/// The pages as the live table lists them.
pub fn as_listed(mut pages: Vec<Page>) -> Vec<Page> {
    for page in &mut pages {
        page.url = listed_address(&page.url);
    }
    pages
}

pub fn listed_address(address: &str) -> String {
    folder_of(address).unwrap_or_else(|| address.into())
}

/// None unless the address is that of a folder or of its index file.
fn folder_of(address: &str) -> Option<String> {
    let url = normalise(address)?;
    if url.path().ends_with('/') {
        Some(url.into())
    } else {
        None
    }
}

/// Saves the addresses of those pages that the live table lists as folders.
pub fn save(db: &mut Db, pages: &[Page]) -> Result<()> {
    let columns = ["url", "owner", "message", "verdict"];
    let rows = pages
        .iter()
        .filter(|page| folder_of(&page.url).is_some())
        .map(|page| values![digest(&page.url), "", &*page.url, SEEN]);
    let keeping_existing = db.dialect().keeping_existing_row("url");
    db.insert(&db.name(QUEUE), &columns, rows, &keeping_existing)
}

fn digest(address: &str) -> String {
    let bytes = Sha256::digest(address);
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn clear(db: &mut Db) -> Result<()> {
    let table = db.name(QUEUE);
    let sql = format!("DELETE FROM `{table}` WHERE `verdict` = '{SEEN}'");
    db.execute(&sql, Vec::new())?;
    Ok(())
}

/// Empties the queue table of last week's pages. The spellings stay, since a move that is killed must find them again.
pub fn clear_all_else(db: &mut Db) -> Result<()> {
    let table = db.name(QUEUE);
    let sql = format!("DELETE FROM `{table}` WHERE `verdict` <> '{SEEN}'");
    db.execute(&sql, Vec::new())?;
    Ok(())
}
