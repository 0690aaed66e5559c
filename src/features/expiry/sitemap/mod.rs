//! Sitemaps, in each format that crawlers take: XML, an index of others, RSS, Atom and plain text.

mod contents;
#[cfg(test)]
mod tests;
mod xml;

pub use contents::Sitemap;

use contents::MAX_ADDRESSES;
use url::Url;

/// None if the text is no sitemap. `url` is where it was found.
pub fn read(text: &str, url: &Url) -> Result<Option<Sitemap>, String> {
    let sitemap = if text.trim_start().starts_with('<') {
        xml::read(text, url)?
    } else {
        read_lines(text)
    };
    match sitemap {
        Some(sitemap) if sitemap.addresses.len() > MAX_ADDRESSES => Err(format!(
            "the sitemap has more than {MAX_ADDRESSES} addresses; split it under an index"
        )),
        sitemap => Ok(sitemap),
    }
}

/// A text is a sitemap if at least half its lines are addresses. The others are kept, so that the scan reports them.
fn read_lines(text: &str) -> Option<Sitemap> {
    let lines = text
        .split(['\r', '\n'])
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let line_count = lines.clone().count();
    let address_count = lines.clone().filter(|line| is_web_address(line)).count();
    if address_count == 0 || 2 * address_count < line_count {
        return None;
    }
    // One past the bound is enough to show that there are too many.
    let kept = lines.take(MAX_ADDRESSES + 1);
    Some(Sitemap {
        addresses: kept.map(String::from).collect(),
        ..Sitemap::default()
    })
}

fn is_web_address(line: &str) -> bool {
    let Some((scheme, _)) = line.split_once("://") else {
        return false;
    };
    scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
}
