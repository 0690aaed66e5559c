//! Which pages may be recorded and fetched, the one spelling of each, and who may be mailed.

use crate::settings::Expiry;
use lettre::message::Mailbox;
use percent_encoding::percent_decode_str;
use url::Url;

pub const MOST_URL_BYTES: usize = 2000;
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

/// The address to fetch: as it was seen, less the parts that cannot choose a page.
/// None for anything that is not a web address of a sensible length.
pub fn as_seen(text: &str) -> Option<Url> {
    let mut url = Url::parse(text)
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()))?;
    let host = url.host_str()?.trim_end_matches('.').to_owned();
    url.set_host(Some(&host)).ok()?;
    url.set_username("").and(url.set_password(None)).ok()?;
    url.set_fragment(None);
    let is_kept = |pair: &&str| {
        let name = pair
            .split('=')
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase();
        !pair.is_empty() && !name.starts_with("utm_") && !TRACKING.contains(&name.as_str())
    };
    let query = url
        .query()
        .unwrap_or_default()
        .split('&')
        .filter(is_kept)
        .collect::<Vec<_>>()
        .join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    (url.as_str().len() <= MOST_URL_BYTES).then_some(url)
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

/// Whether an address that a page gives names the page at `url`. A site has several hosts and schemes, and a visitor
/// may add to the query, so only the path and the query's own pairs must agree.
pub fn is_same_page(named: &Url, url: &Url) -> bool {
    let path = |url: &Url| {
        let path = folder_of_index(url.path()).unwrap_or(url.path());
        let decoded = percent_decode_str(path.trim_end_matches('/')).decode_utf8_lossy();
        decoded.to_lowercase()
    };
    let named = as_seen(named.as_str()).unwrap_or_else(|| named.clone());
    let has_pair = |pair| url.query_pairs().any(|other| other == pair);
    path(&named) == path(url) && named.query_pairs().all(has_pair)
}

fn folder_of_index(path: &str) -> Option<&str> {
    let (folder, file) = path.split_at(path.rfind('/')? + 1);
    INDEX_ENDINGS
        .contains(&file.to_ascii_lowercase().strip_prefix("index.")?)
        .then_some(folder)
}

/// Says why not, if the page may not be recorded or fetched.
pub fn permit(settings: &Expiry, url: &Url) -> Result<(), &'static str> {
    let is_listed = |(host, port): &(String, Option<u16>)| {
        url.host_str() == Some(host)
            && (url.port() == *port || url.port_or_known_default() == *port)
    };
    if !["http", "https"].contains(&url.scheme()) || !settings.hosts.iter().any(is_listed) {
        return Err("its host is not in tally.expiry_hosts");
    }
    // As a server would see it, so that no spelling of an excluded path gets past.
    let (decoded, mut segments) = (
        percent_decode_str(url.path()).decode_utf8_lossy(),
        Vec::new(),
    );
    for segment in decoded
        .split(['/', '\\'])
        .filter(|segment| !["", "."].contains(segment))
    {
        if segment == ".." {
            _ = segments.pop()
        } else {
            segments.push(segment)
        }
    }
    let path = format!("/{}/", segments.join("/")).replace("//", "/");
    let folder = folder_of_index(path.trim_end_matches('/')).unwrap_or(&path);
    if settings
        .exclude
        .iter()
        .any(|prefix| path.starts_with(prefix) || folder_of_index(prefix) == Some(folder))
    {
        Err("its path is in tally.expiry_exclude")
    } else {
        Ok(())
    }
}

/// The owner's address in lower case, if it is one and may be mailed.
pub fn usable_owner(settings: &Expiry, owner: &str) -> Option<Mailbox> {
    let owner = owner
        .split_once(" (")
        .filter(|(address, _)| address.contains('@'))
        .map_or(owner, |(address, _)| address);
    let email = owner.trim().to_lowercase().parse::<Mailbox>().ok()?.email;
    let is_listed = |listed: &String| {
        email.domain() == listed || (listed.starts_with('.') && email.domain().ends_with(listed))
    };
    // Some servers would route `a%b@c` or `b!a@c` on to b.
    (settings.owner_domains.iter().any(is_listed) && !email.user().contains(['%', '!', '@', '"']))
        .then(|| email.into())
}
