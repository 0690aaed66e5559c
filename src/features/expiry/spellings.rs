//! The addresses at which the live table's folders were seen.
//!
//! The live table lists `/fees/index.html` as `/fees/`, but a server may answer the folder with an error or with
//! another page. So each address of a folder is noted until Sunday's move, which queues the page under those.
//! A row with no note, such as one that the original wrote, stands for its own address.
//!
//! The notes are rows of the queue table with the verdict `seen`, so that a site needs no further table. The
//! address is in `message`. `url` is unique and may hold the same address for the week in hand, so a note has a
//! digest there.

use super::address::normalise;
use super::kind;
use super::record::seen_pages;
use super::tables::{Page, QUEUE, each_chunk};
use crate::db::Db;
use crate::error::Result;
use crate::site::Site;
use crate::values;
use sha2::{Digest, Sha256};
use std::collections::HashMap;

const SEEN: &str = "seen";

/// For each folder, its addresses in order of first sighting.
#[derive(Default)]
pub struct Spellings(HashMap<String, Vec<String>>);

impl Spellings {
    pub fn read(db: &mut Db) -> Result<Self> {
        let mut spellings = Self::default();
        if db.has_table(QUEUE)? {
            let only_notes = format!("WHERE `verdict` = '{SEEN}' ORDER BY `id`");
            each_chunk(db, QUEUE, &only_notes, |_, notes| {
                for note in notes {
                    spellings.add(note.message);
                }
                Ok(())
            })?;
        }
        Ok(spellings)
    }

    fn add(&mut self, address: String) {
        if let Some(folder) = folder_of(&address) {
            self.0.entry(folder).or_default().push(address);
        }
    }

    /// Rows of the live table, each once for every address at which it was seen.
    pub fn as_seen(&self, live: Vec<Page>) -> Vec<Page> {
        let mut pages = Vec::new();
        for page in live {
            let Some(addresses) = self.0.get(&page.url) else {
                pages.push(page);
                continue;
            };
            pages.extend(addresses.iter().map(|address| Page {
                url: address.clone(),
                ..page.clone()
            }));
        }
        pages
    }
}

/// What Sunday's move would make of these live pages, some of which may not have been flushed.
pub fn pages_to_fetch(site: &Site, live: Vec<Page>, db: &mut Db) -> Result<Vec<Page>> {
    let mut spellings = Spellings::read(db)?;
    for page in seen_pages(&site.store.entries(kind::EXPIRED_PAGE)?) {
        spellings.add(page.url);
    }
    Ok(spellings.as_seen(live))
}

/// The page as the live table lists it.
pub fn listed(page: Page) -> Page {
    let url = folder_of(&page.url).unwrap_or(page.url);
    Page { url, ..page }
}

/// None unless the address is that of a folder or of its index file.
fn folder_of(address: &str) -> Option<String> {
    let url = normalise(address)?;
    url.path().ends_with('/').then(|| url.into())
}

/// Notes the addresses of those pages that the live table lists as folders.
pub fn note(db: &mut Db, pages: &[Page]) -> Result<()> {
    let notes = pages
        .iter()
        .filter(|page| folder_of(&page.url).is_some())
        .map(|page| values![&*digest(&page.url), "", &*page.url, SEEN]);
    let columns = ["url", "owner", "message", "verdict"];
    db.insert(QUEUE, &columns, notes, &db.ignoring("url"))
}

fn digest(address: &str) -> String {
    let bytes = Sha256::digest(address);
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn clear(db: &mut Db) -> Result<()> {
    let sql = format!("DELETE FROM `{QUEUE}` WHERE `verdict` = '{SEEN}'");
    db.execute(&sql, Vec::new()).map(drop)
}

/// Empties the queue table of last week's pages. The notes stay, since a move that is killed must find them again.
pub fn clear_all_else(db: &mut Db) -> Result<()> {
    let sql = format!("DELETE FROM `{QUEUE}` WHERE `verdict` <> '{SEEN}'");
    db.execute(&sql, Vec::new()).map(drop)
}
