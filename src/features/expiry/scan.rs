//! Checks a page that nobody has to visit first, or lists the addresses in a sitemap.

use super::address::{as_seen, permit};
use super::fetch::{Fetched, Fetcher};
use super::record::record;
use super::sitemap;
use super::tables::Page;
use super::verdict::{Checked, Verdict};
use crate::data;
use crate::data::Data;
use crate::day::Day;
use crate::error::{Error, Result, quoted};
use crate::site::Site;
use std::time::Duration;

/// The sitemap protocol's own bound.
const MOST_SITEMAP_BYTES: u64 = 50 << 20;

/// A page's verdict, or a sitemap's addresses under `sitemap`. An expired page is recorded unless `is_dry`.
pub fn scan(site: &Site, address: &str, is_dry: bool) -> Result<Data> {
    let refuse = |why: &str| {
        Error::Setting(format!(
            "{} cannot be scanned: {why}",
            quoted(address.as_bytes())
        ))
    };
    let url = as_seen(address).ok_or_else(|| refuse("it is no http:// or https:// address"))?;
    permit(&site.settings.expiry, &url).map_err(refuse)?;
    let fetcher = Fetcher::new(&site.settings.expiry, Duration::from_secs(30));
    let fetched = fetcher.fetch(&url, MOST_SITEMAP_BYTES);
    if let Ok(Fetched::Found(document, _)) = &fetched
        && let Some(sitemap) =
            sitemap::read(&document.text, &document.url).map_err(|why| refuse(&why))?
    {
        return Ok(data! {
            "sitemap" => Data::list(sitemap.addresses),
            "is_index" => sitemap.is_index,
            "entries_without_address" => sitemap.entries_without_address as u64,
        });
    }
    let is_gone = matches!(fetched, Ok(Fetched::Gone));
    let hint = Page {
        url: url.to_string(),
        owner: String::new(),
        date: String::new(),
        message: String::new(),
    };
    let checked = Checked::judge(site, &fetcher, hint, fetched);
    if let Some(date) = Day::parse(checked.page.date.as_bytes())
        .filter(|_| checked.verdict == Verdict::Expired && !is_dry)
    {
        record(site, &url, date, &checked.page.owner, &checked.page.message)?;
    }
    if is_gone {
        return Ok(checked.data().and(data! { "is_gone" => true }));
    }
    Ok(checked.data())
}
