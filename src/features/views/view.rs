//! Counting one page view.

use super::page::page_key;
use super::quota::Asker;
use super::recent_names::Entrance;
use super::visitors::{self, Secret, Visitor};
use super::{bot, referrers, request};
use crate::crash_point;
use crate::error::{Error, Result};
use crate::features::counters::{self, MAX_KEY_BYTES};
use crate::features::limits::{Client, Trust, are_clients_hidden, sample_client};
use crate::request::Variables;
use crate::site::Site;

const WHOLE_SITE: &[u8] = b"";

/// Returns whether the request was a person's view, and so is in the site total. If a further part of it cannot be
/// counted, the rest still is, and the site is marked as degraded.
///
/// `key` is that of the request's path unless it is given.
pub fn view<'a>(site: &Site, key: Option<&'a [u8]>, request: impl Variables<'a>) -> Result<bool> {
    let agent = request.get(c"HTTP_USER_AGENT").unwrap_or_default();
    let secret = Secret::of(site);
    let agent_hash = secret.hash_of_agent(agent);
    if bot::is_bot_by_memory(agent, agent_hash) || !request::is_a_view(request, key.is_some()) {
        return Ok(false);
    }
    let trust = Trust::new(&site.settings.proxies, true);
    let client = Client::of(trust, request);
    sample_client(site, trust, client, request);
    let today = site.filed_today().roughly();
    let visitor = secret.visitor(today, client, agent_hash);
    // A proxy that names nobody stands for everyone. Bounding it would stop no flood, which could forge the header.
    let is_everyone = |client: &Client| client.is_a_proxy(trust) && are_clients_hidden(site);
    let asker = &|| {
        client
            .filter(|client| !is_everyone(client))
            .map(|client| secret.pseudonym(today, &client.number().to_le_bytes()))
    };

    hit(site, WHOLE_SITE)?;
    crash_point!("view-begun");
    or_degrade(site, visitors::add(site, WHOLE_SITE, visitor, asker));
    match key {
        Some(key) => count_for_the_page(site, key, visitor, asker),
        None => match page_key(request.get(c"REQUEST_URI").unwrap_or_default()) {
            Ok(key) => count_for_the_page(site, &key, visitor, asker),
            Err(error) => site.degrade(&Error::Loss(format!("a page was not counted: {error}"))),
        },
    }
    if let Some(host) = request::referring_host(request)
        && !request::is_a_reload(request)
    {
        or_degrade(site, referrers::add(site, &host, asker));
    }
    Ok(true)
}

#[inline]
fn count_for_the_page(site: &Site, key: &[u8], visitor: Visitor, asker: Asker) {
    let entrance = match key.len() {
        0 => return,
        1..=MAX_KEY_BYTES => or_degrade(site, visitors::add(site, key, visitor, asker)),
        // The counters say what is wrong with a key that is too long.
        _ => Entrance::Counted,
    };
    if entrance == Entrance::Counted
        && let Err(error) = hit(site, key)
    {
        site.degrade(&error);
    }
}

#[inline(always)]
fn hit(site: &Site, key: &[u8]) -> Result<()> {
    match counters::hit_fast(site, key, 1) {
        Some(()) => Ok(()),
        None => counters::hit(site, key, 1),
    }
}

/// A list of recent names that cannot be asked leaves nothing out.
#[inline(always)]
fn or_degrade(site: &Site, outcome: Result<Entrance>) -> Entrance {
    let entrance = outcome.unwrap_or_else(|error| {
        site.degrade(&error);
        Entrance::Counted
    });
    if entrance == Entrance::LeftOut {
        site.is_degraded.set(true);
    }
    entrance
}
