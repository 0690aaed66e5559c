//! Recording an expired page: once a week in the store, and from there once in `expirydata-live`.

use super::address::{MOST_URL_BYTES, as_seen, permit};
use super::date::{self, Expiry};
use super::kind;
use super::page::{MOST_MESSAGE_CHARS, MOST_OWNER_CHARS};
use super::slot;
use super::spellings;
use super::tables::{self, LIVE, Page, State};
use super::week::Week;
use super::{text, tidy};
use crate::day::{DAY, Day};
use crate::db::Db;
use crate::error::{Error, Result, quoted};
use crate::flush::{Deltas, prune_nothing};
use crate::site::Site;
use crate::store::HasFields;
use crate::store::{Entry, Fate, with_bytes};
use url::{Position, Url};

/// Pages a week. Those with a query have bounds of their own, so that junk queries leave room for real pages.
const MOST_FOR_A_HOST: u64 = 20_000;
const MOST_QUERIES_FOR_A_HOST: u64 = 5000;
const MOST_QUERIES_FOR_A_PATH: u64 = 200;

pub static DELTAS: Deltas = Deltas {
    name: "expiry",
    kind: kind::EXPIRED_PAGE,
    hits: None,
    tables: |_| tables::all(),
    write,
    describe: |entry| format!("the expired page {}", quoted(&entry.key)),
    export: |_, _, _| Ok(Vec::new()), // `copy_tables` can be repeated, and so needs no batches.
    prune: prune_nothing,
};

/// Changes when the week does, and again when its pages leave the live table. A page may then be recorded anew.
#[inline]
fn round(site: &Site, local_now: i64) -> u32 {
    (Week::of(local_now).0 as u32).wrapping_add((site.store.get(slot::MOVED_WEEK) as u32) << 16)
}

/// True if the page has expired and is recorded.
#[inline]
pub fn hit(site: &Site, url: &[u8], expiry: &[u8], owner: &[u8], message: &[u8]) -> Result<bool> {
    if url.len() > MOST_URL_BYTES {
        return Err(Error::Loss(format!(
            "a page's address over {MOST_URL_BYTES} bytes was ignored: {}",
            quoted(url)
        )));
    }
    // A repeat is known by its bytes, before any parsing.
    let local_now = site.local_now().0;
    let (key, tag) = (
        site.store.key(url),
        round(site, local_now) ^ site.store.fingerprint(expiry) as u32,
    );
    if site
        .store
        .step(key.shard(), |step| step.find(kind::SIGHTING, key, tag))?
        .is_some()
    {
        return Ok(true);
    }
    let Some(address) =
        as_seen(&text(url)).filter(|url| permit(&site.settings.expiry, url).is_ok())
    else {
        return Ok(false);
    };
    let date = match date::parse(&text(&expiry[..expiry.len().min(200)])) {
        Expiry::On(date) if date < Day::of(local_now) => date,
        Expiry::Unreadable => {
            let (date, page) = (quoted(expiry), quoted(address.as_str().as_bytes()));
            return Err(Error::Loss(format!(
                "the expiry date {date} of {page} is unreadable; write it as 2003-06-15 or 15/6/03"
            )));
        }
        _ => return Ok(false),
    };
    let hint = |bytes: &[u8], most| tidy(&text(&bytes[..bytes.len().min(4 * most)]), most);
    record(
        site,
        &address,
        date,
        &hint(owner, MOST_OWNER_CHARS),
        &hint(message, MOST_MESSAGE_CHARS),
    )?;
    if url != address.as_str().as_bytes() && !spend(site, b"spellings", 5 * MOST_FOR_A_HOST)? {
        return Ok(true); // Endless spellings of one page must not fill the store.
    }
    site.store.step(key.shard(), |step| {
        step.replace(kind::SIGHTING, key, tag, lapse(site), &[])
            .map(|_| true)
    })
}

fn lapse(site: &Site) -> Fate {
    Fate::Lapses(crate::time::UnixTime(site.now().0 + 8 * DAY))
}

pub(super) fn record(site: &Site, url: &Url, date: Day, owner: &str, message: &str) -> Result<()> {
    let (key, round) = (
        site.store.key(url.as_str().as_bytes()),
        round(site, site.local_now().0),
    );
    if site
        .store
        .step(key.shard(), |step| step.find(kind::SIGHTING, key, round))?
        .is_some()
    {
        return Ok(());
    }
    let (host, path) = (
        &url[Position::BeforeHost..Position::AfterPort],
        &url[Position::BeforeHost..Position::AfterPath],
    );
    let mut bounds = vec![(format!("#{host}"), MOST_FOR_A_HOST)];
    if url.query().is_some() {
        bounds.splice(
            ..0,
            [
                (format!("?{path}"), MOST_QUERIES_FOR_A_PATH),
                (format!("?{host}"), MOST_QUERIES_FOR_A_HOST),
            ],
        );
    }
    for (name, most) in bounds {
        if !spend(site, name.as_bytes(), most)? {
            let place = quoted(&name.as_bytes()[1..]);
            return Err(Error::Loss(format!(
                "no more expired pages are recorded this week for {place}, which has had {most}"
            )));
        }
    }
    // The hints are cut to what a record holds beside the longest address. The recheck reads them whole.
    let hints = format!("{owner}\n{message}");
    let order = std::time::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_nanos() as u64;
    let value = with_bytes(
        &[order, site.local_now().0 as u64, date.0 as u64],
        &hints.as_bytes()[..hints.floor_char_boundary(1900)],
    );
    site.store.step(key.shard(), |step| {
        step.replace(kind::SIGHTING, key, round, lapse(site), &[])?;
        step.find(kind::EXPIRED_PAGE, key, 0)?
            .map_or_else(
                || step.insert(kind::EXPIRED_PAGE, key, 0, Fate::Kept, &value),
                Ok,
            )
            .map(drop)
    })
}

/// Counts one against a weekly bound. False if it is reached.
fn spend(site: &Site, name: &[u8], most: u64) -> Result<bool> {
    let (key, week) = (site.store.key(name), Week::of(site.local_now().0).0 as u32);
    site.store.step(key.shard(), |step| {
        let spent = step
            .find(kind::SIGHTING, key, week)?
            .map_or(0, |record| record.word(0));
        Ok(spent < most
            && step
                .replace(kind::SIGHTING, key, week, lapse(site), &[spent + 1])
                .map(|_| true)?)
    })
}

/// As the live table lists them, in order of first sighting.
pub(super) fn pages(entries: &[Entry]) -> Vec<Page> {
    let seen = seen_pages(entries);
    seen.into_iter().map(spellings::listed).collect()
}

/// Under the addresses at which they were seen, in order of first sighting.
pub(super) fn seen_pages(entries: &[Entry]) -> Vec<Page> {
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_by_key(|entry| entry.word(0));
    let page = |entry: &Entry| {
        let hints = String::from_utf8_lossy(&entry.bytes(3)).into_owned();
        let (owner, message) = hints.split_once('\n').unwrap_or_default();
        let (url, date) = (
            String::from_utf8_lossy(&entry.key).into(),
            Day(entry.word(2) as i32).to_string(),
        );
        Page {
            url,
            owner: owner.into(),
            date,
            message: message.into(),
        }
    };
    entries.into_iter().map(page).collect()
}

fn write(_: &Site, db: &mut Db, entries: &[Entry]) -> Result<u64> {
    let first = entries
        .iter()
        .map(|entry| entry.word(1) as i64)
        .min()
        .unwrap_or(0);
    State::lock(db, State::finished(Week::of(first)))?;
    spellings::note(db, &seen_pages(entries))?;
    tables::add_missing(db, LIVE, &pages(entries)).map(|()| 0)
}
