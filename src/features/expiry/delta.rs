//! The delta of an expired page, which waits in the store for its row in `expirydata-live`. Its key is the address.

use super::kind;
use super::seen::{self, Cap, SeenMarker};
use super::tables::Page;
use crate::error::{Error, Result, quoted};
use crate::site::Site;
use crate::store::{Field, Fields, HasFields, Lifetime, RecordCopy, Tail};
use crate::time::{Day, LocalTime};
use std::time::UNIX_EPOCH;
use url::{Position, Url};

/// Nanoseconds of the real clock, used only to list pages in the order in which they were first seen.
const ORDER: Field<u64> = Field::at(0);
const SEEN_AT: Field<LocalTime> = Field::at(1);
const EXPIRY_DATE: Field<Day> = Field::at(2);
/// The owner, a newline and the message, as the hit gave them. The recheck replaces them with what the page says.
const HINTS: Tail = Tail::at(3);
/// A page has one delta.
const TAG: u32 = 0;

/// The room left in a record beside the longest address. Cutting the hints loses nothing, since the recheck reads them
/// from the page.
const MAX_HINT_BYTES: usize = 1900;

/// Caps on pages a week. Those with a query have their own, so that junk queries leave room for real pages.
pub const MAX_FOR_A_HOST: u64 = 20_000;
const MAX_QUERIES_FOR_A_HOST: u64 = 5000;
const MAX_QUERIES_FOR_A_PATH: u64 = 200;

/// A cap's name is one of these, followed by a host or a path.
const ALL_PAGES: char = '#';
const PAGES_WITH_A_QUERY: char = '?';

pub struct ExpiredPage<'a> {
    pub url: &'a Url,
    pub date: Day,
    pub owner: &'a str,
    pub message: &'a str,
}

/// Gives the page a delta, unless it has already been seen in this round. Fails if its host or path is at its cap.
pub fn add(site: &Site, page: &ExpiredPage) -> Result<()> {
    let marker = SeenMarker::of_page(site, page.url.as_str());
    if marker.is_stored(site)? {
        return Ok(());
    }
    count_against_caps(site, page.url)?;

    let key = marker.key;
    let value = value_of(page, site.local_now());
    site.store.step(key.shard(), |step| {
        marker.store(site, step)?;
        if step.find(kind::EXPIRED_PAGE, key, TAG)?.is_none() {
            step.insert(kind::EXPIRED_PAGE, key, TAG, Lifetime::Kept, &value)?;
        }
        Ok(())
    })
}

/// The narrowest cap comes first, so that a page which it refuses uses up none of the wider ones.
fn count_against_caps(site: &Site, url: &Url) -> Result<()> {
    let host = &url[Position::BeforeHost..Position::AfterPort];
    let path = &url[Position::BeforeHost..Position::AfterPath];
    if url.query().is_some() {
        count_against(site, PAGES_WITH_A_QUERY, path, MAX_QUERIES_FOR_A_PATH)?;
        count_against(site, PAGES_WITH_A_QUERY, host, MAX_QUERIES_FOR_A_HOST)?;
    }
    count_against(site, ALL_PAGES, host, MAX_FOR_A_HOST)
}

fn count_against(site: &Site, prefix: char, place: &str, max: u64) -> Result<()> {
    match seen::count_against(site, &format!("{prefix}{place}"), max)? {
        Cap::Within => Ok(()),
        Cap::Reached => Err(Error::Loss(format!(
            "no more expired pages are recorded this week for {}, which has had {max}",
            quoted(place.as_bytes())
        ))),
    }
}

fn value_of(page: &ExpiredPage, now: LocalTime) -> Vec<u64> {
    let order = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
    let mut hints = format!("{}\n{}", page.owner, page.message);
    hints.truncate(hints.floor_char_boundary(MAX_HINT_BYTES));
    Fields::<3>::ZEROES
        .with(ORDER, order)
        .with(SEEN_AT, now)
        .with(EXPIRY_DATE, page.date)
        .with_tail(HINTS, hints.as_bytes())
}

/// When the first of these pages was seen.
pub fn first_seen(deltas: &[RecordCopy]) -> Option<LocalTime> {
    deltas.iter().map(|delta| delta.get(SEEN_AT)).min()
}

/// The pages of these deltas, under the addresses at which they were seen, the first seen first.
pub fn pages(deltas: &[RecordCopy]) -> Vec<Page> {
    let mut deltas: Vec<&RecordCopy> = deltas.iter().collect();
    deltas.sort_by_key(|delta| delta.get(ORDER));
    deltas.into_iter().map(page_of).collect()
}

fn page_of(delta: &RecordCopy) -> Page {
    let hints = delta.tail(HINTS);
    let hints = String::from_utf8_lossy(&hints);
    let (owner, message) = hints.split_once('\n').unwrap_or_default();
    Page {
        url: String::from_utf8_lossy(&delta.key).into(),
        owner: owner.into(),
        date: delta.get(EXPIRY_DATE).to_string(),
        message: message.into(),
    }
}
