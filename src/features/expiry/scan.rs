//! `tally expiry scan`: checks a page without waiting for a visit, or lists the addresses in a sitemap.

use super::address::{as_seen, permit};
use super::delta::{self, ExpiredPage};
use super::fetch::{Fetched, Fetcher};
use super::sitemap;
use super::tables::Page;
use super::verdict::{Checked, Verdict};
use crate::data;
use crate::data::Data;
use crate::error::{Error, Result, quoted};
use crate::site::Site;
use crate::time::Day;
use std::time::Duration;
use url::Url;

/// The sitemap protocol's own bound.
const MAX_SITEMAP_BYTES: u64 = 50 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfExpired {
    /// The page is recorded as if it had had a hit.
    Add,
    OnlyReport,
}

/// A page's verdict, or a sitemap's addresses under `sitemap`.
pub fn scan(site: &Site, address: &str, if_expired: IfExpired) -> Result<Data> {
    let refuse = |why: &str| {
        let address = quoted(address.as_bytes());
        Error::Setting(format!("{address} cannot be scanned: {why}"))
    };
    let url = as_seen(address).ok_or_else(|| refuse("it is no http:// or https:// address"))?;
    permit(&site.settings.expiry, &url).map_err(refuse)?;

    let fetcher = Fetcher::new(&site.settings.expiry, TIMEOUT);
    let fetched = fetcher.fetch(&url, MAX_SITEMAP_BYTES);
    if let Ok(Fetched::Found(document, _)) = &fetched {
        let sitemap = sitemap::read(&document.text, &document.url).map_err(|why| refuse(&why))?;
        if let Some(sitemap) = sitemap {
            return Ok(data! {
                "sitemap" => Data::list(sitemap.addresses),
                "is_index" => sitemap.is_index,
                "entries_without_address" => sitemap.entries_without_address,
            });
        }
    }

    let is_gone = matches!(fetched, Ok(Fetched::Gone));
    let hint = Page {
        url: url.to_string(),
        ..Page::default()
    };
    let checked = Checked::judge(site, &fetcher, hint, fetched);
    if checked.verdict == Verdict::Expired && if_expired == IfExpired::Add {
        add(site, &url, &checked.page)?;
    }
    if is_gone {
        return Ok(checked.data().and(data! { "is_gone" => true }));
    }
    Ok(checked.data())
}

fn add(site: &Site, url: &Url, page: &Page) -> Result<()> {
    let Some(date) = Day::parse(page.date.as_bytes()) else {
        return Ok(());
    };
    let expired = ExpiredPage {
        url,
        date,
        owner: &page.owner,
        message: &page.message,
    };
    delta::add(site, &expired)
}
