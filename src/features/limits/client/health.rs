//! Notices a proxy that Tally does not see through, so that different people are taken for one client.
//!
//! Some requests are sampled. One *hides its client* if it names another address than the one that Tally took, or if it has
//! the last sample's client and another browser. Health warns once most samples do. A sample that repeats the last
//! counts for nothing, so that one visitor cannot raise the warning by browsing.

use super::hops::{self, Hop};
use super::{Client, MAX_HOPS, Trust};
use crate::declaration::{Findings, Topic};
use crate::features::limits::slot;
use crate::request::Variables;
use crate::settings::{ProxyHeader, is_cloudflare};
use crate::site::{Note, Site};
use crate::time::Seconds;
use ipnet::IpNet;
use std::net::IpAddr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const PROXY: Topic = Topic::new(195, "proxy", "Check the proxy");
/// Written only while health warns, so that a visitor's address is not kept.
const REMEDY: Note = Note {
    name: b"\0hidden clients",
    lasts: Seconds::DAY,
};

/// A process samples its first calls, so that health soon follows a reload, and then one in so many.
const FIRST_CALLS: u32 = 256;
const SAMPLE_EVERY: u32 = 1024;
const WARN_AT: i64 = 12;
const MAX_SCORE: i64 = 2 * WARN_AT;

static USUAL_HEADERS: LazyLock<[(&str, ProxyHeader); 6]> = LazyLock::new(|| {
    [
        "X-Forwarded-For",
        "X-Real-IP",
        "Forwarded",
        "CF-Connecting-IP",
        "True-Client-IP",
        "CloudFront-Viewer-Address",
    ]
    .map(|name| (name, ProxyHeader::parse(name).unwrap_or_default()))
});
/// Google's load balancers write `client, balancer`, so the balancer's own address has to be trusted too.
const GOOGLES_FRONT_ENDS: [&str; 2] = ["35.191.0.0/16", "130.211.0.0/22"];

/// `client` is what [`Client::of`] made of the request.
#[inline(always)]
pub fn sample_client<'a>(
    site: &Site,
    trust: Trust,
    client: Option<Client>,
    request: impl Variables<'a>,
) {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    // Threads may lose each other's counts, which does no harm.
    let calls = CALLS.load(Relaxed);
    CALLS.store(calls.wrapping_add(1), Relaxed);
    if calls < FIRST_CALLS || calls.is_multiple_of(SAMPLE_EVERY) {
        sample(site, trust, client, request);
    }
}

/// A header that names somebody else than the client.
struct Claim {
    header: &'static str,
    /// The nearest first, and so the one that the request claims to be from last.
    addresses: Vec<IpAddr>,
}

#[cold]
fn sample<'a>(site: &Site, trust: Trust, client: Option<Client>, request: impl Variables<'a>) {
    let claim = claim(trust, client, request);
    let origin = claim.as_ref().and_then(|claim| claim.addresses.last());
    let short_hash = |bytes: &[u8]| site.store.fingerprint(bytes) as u8;
    let client_hash = short_hash(&client.map_or(0, Client::number).to_le_bytes());
    let sender_hash = match origin {
        Some(origin) => short_hash(origin.to_string().as_bytes()),
        None => short_hash(request.get(c"HTTP_USER_AGENT").unwrap_or_default()),
    };
    let this = u16::from_le_bytes([client_hash, sender_hash]);
    let last = site.store.swap(slot::LAST_SAMPLE, this.into()) as u16;
    let [last_client, last_sender] = last.to_le_bytes();

    let is_another_client = client_hash != last_client;
    let change = match claim {
        None if is_another_client => -1,
        _ if sender_hash == last_sender => return,
        _ => 1,
    };
    let score = site.store.get(slot::HIDDEN_CLIENTS).saturating_add(change);
    site.store
        .set(slot::HIDDEN_CLIENTS, score.clamp(0, MAX_SCORE));
    if change > 0 && score >= WARN_AT {
        let _ = REMEDY.write(site, &remedy(trust, client, claim)); // A full store is reported by itself.
    }
}

fn claim<'a>(trust: Trust, client: Option<Client>, request: impl Variables<'a>) -> Option<Claim> {
    let peer = request
        .get(c"REMOTE_ADDR")
        .and_then(|peer| Hop::parse(peer)?.address());
    // Once the site's header has named the client, the others may well name a proxy.
    let is_named =
        client != peer.map(Client::at) && client.is_some_and(|client| !is_cloudflare(client.0));
    let mut headers = USUAL_HEADERS
        .iter()
        .filter(|(_, header)| !is_named || header.variable == trust.proxies.header.variable);
    headers.find_map(|(name, header)| {
        let hops = hops::from_the_last(header.syntax, request.get(&header.variable)?);
        let addresses: Vec<_> = hops
            .take(MAX_HOPS)
            .filter_map(|hop| hop?.address())
            .collect();
        (Some(Client::at(*addresses.last()?)) != client).then_some(Claim {
            header: name,
            addresses,
        })
    })
}

fn remedy(trust: Trust, client: Option<Client>, claim: Option<Claim>) -> String {
    let (name, is_trusted) = match client {
        Some(client) => (client.0.to_string(), client.is_a_proxy(trust)),
        None => ("unix:".into(), trust.covers(Hop::UnixSocket)),
    };
    let fault = format!("different visitors count as the one client {name}, and share its limits");
    let Some(claim) = claim else {
        return format!("{fault}; if that is your proxy, have it send X-Forwarded-For");
    };
    let header = claim.header;
    if is_trusted {
        return format!(
            "{fault}; if your proxy writes the {header} that their requests carry, set tally.proxy_header={header}"
        );
    }
    let entries = client.map_or(name, |client| entries_to_trust(client.0, &claim.addresses));
    format!(
        "{fault}, though their requests carry {header}; if that is your proxy, add {entries} to tally.trusted_proxies, \
         as in \"private, {entries}\""
    )
}

fn entries_to_trust(proxy: IpAddr, hops: &[IpAddr]) -> String {
    let has_proxy = |range: &&str| {
        range
            .parse()
            .is_ok_and(|range: IpNet| range.contains(&proxy))
    };
    if is_cloudflare(proxy) {
        return "cloudflare".into();
    }
    if !GOOGLES_FRONT_ENDS.iter().any(has_proxy) {
        return proxy.to_string();
    }
    let position = hops.iter().position(|&hop| hop == proxy);
    let balancer = hops.get(position.map_or(0, |position| position + 1));
    let mut entries = GOOGLES_FRONT_ENDS.map(String::from).to_vec();
    entries.extend(balancer.map(IpAddr::to_string));
    entries.join(", ")
}

/// Whether most requests come through a proxy that Tally does not see through.
pub fn are_clients_hidden(site: &Site) -> bool {
    site.store.get(slot::HIDDEN_CLIENTS) >= WARN_AT
}

pub fn check_health(site: &Site, findings: &mut Findings) {
    if are_clients_hidden(site)
        && let Some(remedy) = REMEDY.read::<String>(site)
    {
        findings.warn(PROXY, remedy);
    }
}
