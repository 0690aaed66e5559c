//! Normalises a page's address. The submodules say which pages may be fetched, and which owners may be mailed.

mod owner;
mod permission;
#[cfg(test)]
mod tests;

pub use owner::usable_owner;
pub use permission::permit;

use crate::features::views::{has_a_secret, page_key};
use percent_encoding::percent_decode_str;
use url::Url;

pub const MAX_URL_BYTES: usize = 2000;
/// Query parameters that identify the visitor, and not the page. So do all that start with `utm_`.
const TRACKING: [&str; 12] = [
    "gclid",
    "dclid",
    "gbraid",
    "wbraid",
    "fbclid",
    "msclkid",
    "yclid",
    "mc_cid",
    "mc_eid",
    "_ga",
    "_gl",
    "phpsessid",
];
const INDEX_ENDINGS: [&str; 9] = [
    "html", "htm", "shtml", "php", "php3", "php4", "phtml", "asp", "aspx",
];

/// The address to fetch: as it was seen, without credentials, fragment, tracking parameters and session id. None unless
/// it is an HTTP(S) address of at most `MAX_URL_BYTES`.
pub fn as_seen(text: &str) -> Option<Url> {
    let mut url = Url::parse(text).ok()?;
    if !is_web_address(&url) {
        return None;
    }
    let host = url.host_str()?.trim_end_matches('.').to_owned();
    url.set_host(Some(&host)).ok()?;
    url.set_username("").ok()?;
    url.set_password(None).ok()?;
    url.set_fragment(None);
    remove_tracking(&mut url);
    remove_session_id(&mut url);
    (url.as_str().len() <= MAX_URL_BYTES).then_some(url)
}

fn is_web_address(url: &Url) -> bool {
    ["http", "https"].contains(&url.scheme())
}

/// The remaining parameters keep their exact encoding, since a server may tell encodings apart.
fn remove_tracking(url: &mut Url) {
    let pairs = url.query().unwrap_or_default().split('&');
    let kept: Vec<_> = pairs
        .filter(|pair| !pair.is_empty() && !is_tracking(pair) && !is_secret(pair))
        .collect();
    let query = kept.join("&");
    if query.is_empty() {
        url.set_query(None);
    } else {
        url.set_query(Some(&query));
    }
}

fn is_tracking(pair: &str) -> bool {
    let name = pair.split('=').next().unwrap_or_default();
    let name = name.to_ascii_lowercase();
    name.starts_with("utm_") || TRACKING.contains(&name.as_str())
}

/// An id or a hash may look like a token, but is kept, since it may select the page.
fn is_secret(pair: &str) -> bool {
    let name = pair.split('=').next().unwrap_or_default();
    let may_choose = ["id", "uuid", "guid", "hash", "chash"].contains(&&*name.to_ascii_lowercase());
    !may_choose && has_a_secret(format!("/{pair}").as_bytes())
}

fn remove_session_id(url: &mut Url) {
    if let Some(start) = url.path().to_ascii_lowercase().find(";jsessionid=") {
        let path = url.path()[..start].to_owned();
        url.set_path(&path);
    }
}

/// The address with the secrets in its path masked, for the log. None if its path has no secret.
pub fn masked(url: &Url) -> Option<Url> {
    let path = Some(url.path().as_bytes()).filter(|path| has_a_secret(path))?;
    url.join(&String::from_utf8_lossy(&page_key(path).ok()?))
        .ok()
}

/// The address under which the live table lists a page: an index file goes under its folder.
/// A server may answer the two differently, so this one is never fetched in place of the other.
pub fn normalise(text: &str) -> Option<Url> {
    let mut url = as_seen(text)?;
    if let Some(folder) = folder_of_index(url.path()).map(String::from) {
        url.set_path(&folder);
    }
    Some(url)
}

/// Whether `named`, an address found in a page, refers to the page at `url`. A site has several hosts and schemes, and
/// a visitor may add to the query, so only the path and the parameters of `named` must match.
pub fn is_same_page(named: &Url, url: &Url) -> bool {
    let named = as_seen(named.as_str()).unwrap_or_else(|| named.clone());
    let has_pair = |pair| url.query_pairs().any(|other| other == pair);
    comparable_path(&named) == comparable_path(url) && named.query_pairs().all(has_pair)
}

/// The path in lower case, with no escapes, index file or last slash.
fn comparable_path(url: &Url) -> String {
    let path = folder_of_index(url.path()).unwrap_or(url.path());
    let decoded = percent_decode_str(path.trim_end_matches('/')).decode_utf8_lossy();
    decoded.to_lowercase()
}

/// `/news/` for `/news/index.html`. None if the path names no index file.
fn folder_of_index(path: &str) -> Option<&str> {
    let last_slash = path.rfind('/')?;
    let (folder, file) = path.split_at(last_slash + 1);
    let file = file.to_ascii_lowercase();
    let ending = file.strip_prefix("index.")?;
    INDEX_ENDINGS.contains(&ending).then_some(folder)
}
