//! A hit on a page that says when it expires.

use super::address::{MAX_URL_BYTES, as_seen, masked, permit};
use super::date::{self, Expiry};
use super::delta::{self, ExpiredPage, MAX_FOR_A_HOST};
use super::page::{MAX_MESSAGE_CHARS, MAX_OWNER_CHARS};
use super::seen::{self, Cap, SeenMarker};
use super::text::{text, tidy};
use crate::error::{Error, Result, quoted};
use crate::site::Site;
use crate::time::Day;
use url::Url;

const MAX_DATE_BYTES: usize = 200;
const MAX_BYTES_A_CHAR: usize = 4;
/// How many non-normalised addresses are remembered a week, for the whole site. Endless variants of one page's address
/// must not fill the store.
const MAX_SPELLINGS: u64 = 5 * MAX_FOR_A_HOST;

/// The fast path: true if an identical hit has been recorded already. False may also mean unknown, so the caller then
/// uses [`hit`].
#[inline(always)]
pub fn is_a_repeat(site: &Site, url: &[u8], expiry: &[u8]) -> bool {
    url.len() <= MAX_URL_BYTES && SeenMarker::of_hit(site, url, expiry).is_found_fast(site)
}

/// True if the page has expired, and so will be rechecked.
#[inline]
pub fn hit(site: &Site, url: &[u8], expiry: &[u8], owner: &[u8], message: &[u8]) -> Result<bool> {
    if url.len() > MAX_URL_BYTES {
        return Err(Error::Loss(format!(
            "a page's address over {MAX_URL_BYTES} bytes was ignored: {}",
            quoted(url)
        )));
    }
    let marker = SeenMarker::of_hit(site, url, expiry);
    if marker.is_stored(site)? {
        return Ok(true);
    }

    let Some(address) = own_address(site, url) else {
        return Ok(false);
    };
    let masked = masked(&address);
    let Some(date) = date_if_passed(site, expiry, masked.as_ref().unwrap_or(&address))? else {
        return Ok(false);
    };
    if let Some(masked) = masked {
        return Err(Error::Loss(format!(
            "an expired page was not recorded, since its address may hold a secret: {}; if it is public, have \
             `tally expiry scan` find it",
            quoted(masked.as_str().as_bytes())
        )));
    }
    let page = ExpiredPage {
        url: &address,
        date,
        owner: &hint(owner, MAX_OWNER_CHARS),
        message: &hint(message, MAX_MESSAGE_CHARS),
    };
    delta::add(site, &page)?;

    let is_another_spelling = url != address.as_str().as_bytes();
    if is_another_spelling && seen::count_against(site, "spellings", MAX_SPELLINGS)? == Cap::Reached
    {
        return Ok(true);
    }
    site.store
        .step(marker.key.shard(), |step| marker.store(site, step))?;
    Ok(true)
}

/// None unless it is the address of a page that the checker may fetch.
fn own_address(site: &Site, url: &[u8]) -> Option<Url> {
    let address = as_seen(&text(url))?;
    permit(&site.settings.expiry, &address).ok()?;
    Some(address)
}

/// None for a page that has not expired yet, or never does.
fn date_if_passed(site: &Site, expiry: &[u8], address: &Url) -> Result<Option<Day>> {
    match date::parse(&text(cut(expiry, MAX_DATE_BYTES))) {
        Expiry::On(date) if date < site.local_now().day() => Ok(Some(date)),
        Expiry::On(_) | Expiry::Never => Ok(None),
        Expiry::Unreadable => Err(Error::Loss(format!(
            "the expiry date {} of {} is unreadable; write it as 2003-06-15 or 15/6/03",
            quoted(expiry),
            quoted(address.as_str().as_bytes())
        ))),
    }
}

fn hint(bytes: &[u8], max_chars: usize) -> String {
    let start = cut(bytes, MAX_BYTES_A_CHAR * max_chars);
    tidy(&text(start), max_chars)
}

fn cut(bytes: &[u8], max: usize) -> &[u8] {
    &bytes[..bytes.len().min(max)]
}
