//! What the dashboard, the beacon and the `tally` command ask of page views.

use super::forget::forget_referrers;
use super::stored_secrets::{forget_secrets, list_secrets};
use super::visitors::{Secret, at_most_views, visitors_by_day};
use super::{request, top_referrers, visitors_of_many};
use crate::data::Data;
use crate::db::WaitBudget;
use crate::declaration::{Keys, Operation};
use crate::error::{Result, require};
use crate::features::counters::top::{self, Leader, MAX_LIST, Scope};
use crate::features::counters::{self, Days, KeyHits, Search};
use crate::features::limits::{Client, Trust};
use crate::site::Site;
use crate::{data, operation};

pub const ALL: &[Operation] = &[
    operation!("history", history(key, from, to)).for_pages(),
    operation!("pages", pages(from, to, search, skip, count)).for_pages(),
    operation!("referrers", referrers(from, to, search, skip, count)).for_pages(),
    operation!("pseudonym", pseudonym(client, agent)).for_pages(),
    operation!("forget_referrer", forget_referrer(host)),
    operation!("secrets", list_secrets()),
    operation!("forget_secrets", in_context forget_secrets()),
];

/// A read's answer, and whether that is all there is.
fn with_wholeness<T>(site: &Site, read: impl FnOnce() -> Result<T>) -> Result<(T, bool)> {
    let (answer, is_degraded) = site.noting_degradation(read);
    Ok((answer?, !is_degraded))
}

fn history(site: &Site, key: Vec<u8>, from: Vec<u8>, to: Vec<u8>) -> Result<Data> {
    let days = Days::parse(Some(&from), Some(&to))?;
    let views = with_wholeness(site, || {
        counters::by_day(site, WaitBudget::Page, &key, days)
    })?;
    let mut visitors = with_wholeness(site, || visitors_by_day(site, &key, days))?;
    if let (views, true) = &views {
        for (day, count) in &mut visitors.0 {
            *count = at_most_views(*count, views.get(day).copied().unwrap_or(0));
        }
    }
    let to_data =
        |(by_day, is_whole)| data! { "days" => Data::map(by_day), "is_whole" => is_whole };
    Ok(data! { "views" => to_data(views), "visitors" => to_data(visitors) })
}

/// A stretch of a list.
struct Stretch {
    leaders: Vec<Leader>,
    has_more: bool,
    is_whole: bool,
}

impl Stretch {
    /// `list` is given a length. Those are few, so that neighbouring stretches share a cached list.
    fn of(
        site: &Site,
        skip: i64,
        count: i64,
        list: impl FnOnce(i64) -> Result<Vec<Leader>>,
    ) -> Result<Self> {
        require(
            skip >= 0 && count >= 0,
            "a stretch of a list has no negative numbers",
        )?;
        let end = skip.saturating_add(count);
        let length = [32, 128, 512, 2048]
            .into_iter()
            .find(|&length| length > end);
        let (leaders, is_whole) = with_wholeness(site, || list(length.unwrap_or(MAX_LIST)))?;
        Ok(Self {
            has_more: leaders.len() as i64 > end || leaders.len() as i64 == MAX_LIST,
            leaders: leaders
                .into_iter()
                .take(end as usize)
                .skip(skip as usize)
                .collect(),
            is_whole,
        })
    }
}

impl From<Stretch> for Data {
    fn from(stretch: Stretch) -> Self {
        data! {
            "rows" => Data::list(stretch.leaders),
            "has_more" => stretch.has_more,
            "is_whole" => stretch.is_whole,
        }
    }
}

fn pages(
    site: &Site,
    from: Vec<u8>,
    to: Vec<u8>,
    search: Vec<u8>,
    skip: i64,
    count: i64,
) -> Result<Data> {
    let days = Days::parse(Some(&from), Some(&to))?;
    let scope = Scope::of_search(days, Search::of(&search));
    let list = |length| top::list::<KeyHits>(site, WaitBudget::Page, length, scope);
    let stretch = Stretch::of(site, skip, count, list)?;
    let keys: Vec<_> = stretch
        .leaders
        .iter()
        .map(|leader| &leader.key[..])
        .collect();
    let (visitors, is_whole) = with_wholeness(site, || visitors_of_many(site, &keys, days))?;
    Ok(Data::from(stretch)
        .and(data! { "visitors" => Data::list(visitors), "are_visitors_whole" => is_whole }))
}

fn referrers(
    site: &Site,
    from: Vec<u8>,
    to: Vec<u8>,
    search: Vec<u8>,
    skip: i64,
    count: i64,
) -> Result<Stretch> {
    let days = Days::parse(Some(&from), Some(&to))?;
    Stretch::of(site, skip, count, |length| {
        top_referrers(site, length, days, Search::of(&search))
    })
}

/// A key for a client's limit that does not put its address into the store. It changes each day, as a visitor's hash does.
fn pseudonym(site: &Site, client: Vec<u8>, agent: Vec<u8>) -> Result<String> {
    let secret = Secret::of(site);
    let agent_hash = secret.hash_of_agent(&agent);
    let trust = Trust::new(&site.settings.proxies, true);
    let sender = match Client::parse(&client) {
        Some(client) if !client.is_a_proxy(trust) => client.number(),
        // Behind a proxy that names nobody, only browsers tell people apart.
        client => client.map_or(0, Client::number) ^ agent_hash,
    };
    let today = site.filed_today().roughly();
    Ok(format!(
        "{:016x}",
        secret.pseudonym(today, &sender.to_le_bytes())
    ))
}

fn forget_referrer(site: &Site, host: Vec<u8>) -> Result<u64> {
    let host = request::typed_host(&host);
    require(
        !host.is_empty(),
        "--referrer needs a host, such as spam.example",
    )?;
    forget_referrers(site, Keys::Only(&host))
}
