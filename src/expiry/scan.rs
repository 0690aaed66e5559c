//! Checks a page that nobody has to visit first, or lists the addresses in a sitemap.

use super::address::{as_seen, permit};
use super::fetch::{Fetched, Fetcher, read_at_most};
use super::record::record;
use super::tables::Page;
use super::verdict::{Checked, Verdict};
use crate::data;
use crate::data::Data;
use crate::day::Day;
use crate::error::{Error, Result, quoted};
use crate::site::Site;
use quick_xml::events::Event;
use std::time::Duration;

/// The sitemap protocol's own bounds.
const MOST_SITEMAP_BYTES: u64 = 50 << 20;
const MOST_ADDRESSES: usize = 50_000;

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
    let mut fetched = Fetcher::new(&site.settings.expiry, Duration::from_secs(30))
        .fetch(&url, MOST_SITEMAP_BYTES);
    if let Ok(Fetched::Body(body)) = &fetched
        && body.starts_with(&[0x1f, 0x8b])
    {
        fetched = read_at_most(flate2::read::GzDecoder::new(&body[..]), MOST_SITEMAP_BYTES)
            .map(Fetched::Body);
    }
    if let Ok(Fetched::Body(body)) = &fetched
        && let Some(addresses) = sitemap(body).map_err(|why| refuse(&why))?
    {
        return Ok(data! { "sitemap" => Data::list(addresses) });
    }
    let hint = Page {
        url: url.to_string(),
        owner: String::new(),
        date: String::new(),
        message: String::new(),
    };
    let checked = Checked::judge(site, hint, fetched);
    if let Some(date) = Day::parse(checked.page.date.as_bytes())
        .filter(|_| checked.verdict == Verdict::Expired && !is_dry)
    {
        record(site, &url, date, &checked.page.owner, &checked.page.message)?;
    }
    Ok(checked.data())
}

/// The addresses in a sitemap or an index of sitemaps. None if the document is neither.
pub fn sitemap(document: &[u8]) -> std::result::Result<Option<Vec<String>>, String> {
    let text = super::text(document);
    let (mut reader, mut addresses, mut depth) =
        (quick_xml::Reader::from_str(&text), None::<Vec<String>>, 0);
    loop {
        match (reader.read_event(), &mut addresses) {
            (Ok(Event::Start(root) | Event::Empty(root)), None)
                if ["urlset", "sitemapindex"].contains(&root.local_name().as_ref()) =>
            {
                addresses = Some(Vec::new());
            }
            (Ok(Event::Start(_) | Event::Empty(_) | Event::Eof) | Err(_), None) => return Ok(None),
            // Deeper down, a `loc` belongs to an image or a video.
            (Ok(Event::Start(tag)), Some(addresses))
                if depth == 1 && tag.local_name().as_ref() == "loc" =>
            {
                let written = reader
                    .read_text(tag.name())
                    .map_err(|cause| format!("the sitemap is malformed: {cause}"))?;
                let plain = written
                    .trim()
                    .strip_prefix("<![CDATA[")
                    .and_then(|rest| rest.strip_suffix("]]>"));
                addresses.push(
                    plain
                        .map_or_else(|| htmlize::unescape_attribute(written.trim()), Into::into)
                        .trim()
                        .into(),
                );
                if addresses.len() > MOST_ADDRESSES {
                    return Err(format!(
                        "the sitemap has more than {MOST_ADDRESSES} addresses; split it under an index"
                    ));
                }
            }
            (Ok(Event::Start(_)), _) => depth += 1,
            (Ok(Event::End(_)), _) => depth -= 1,
            (Ok(Event::Eof), _) if depth > 0 => return Err("the sitemap is cut short".into()),
            (Ok(Event::Eof), _) => return Ok(addresses),
            (Err(cause), _) => return Err(format!("the sitemap is malformed: {cause}")),
            _ => {}
        }
    }
}
