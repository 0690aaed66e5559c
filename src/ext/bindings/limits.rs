//! Rate limits.

mod named;
mod verdict;

use super::Bindings;
use crate::data;
use crate::error::{Error, Result};
use crate::ext::function::answer::AsArray;
use crate::ext::function::php_functions;
use crate::ext::php::server::Server;
use crate::ext::state::{quietly, with_worker};
use crate::features::limits::fixed::{Answer, Counter, Doubt, Hit, Label};
use crate::features::limits::{
    self, Bucket, Client, Limit, MAX_PERIOD, Mode, Rule, Trust, Verdict,
};
use crate::site::Site;
use crate::time::{Seconds, UnixMillis};
use ext_php_rs::types::ZendHashTable;

pub const BINDINGS: Bindings = Bindings {
    functions: FUNCTIONS,
    register_classes: || verdict::register().and_then(|()| named::register()),
    ..Bindings::NONE
};

php_functions! {
    const FUNCTIONS: Typed;

    #[fast_path(allow_fast)]
    fn tally_allow(key: &[u8], limit: i64, period: i64, cost: i64 = 1, cluster: Option<bool> = None) -> Result<bool> {
        let verdict = attempt(key, limit, period, cost, cluster, Mode::Allow)?;
        Ok(verdict.allowed)
    }

    #[fast_path(limit_fast)]
    fn tally_limit(
        key: &[u8],
        limit: i64,
        period: i64,
        cost: i64 = 1,
        cluster: Option<bool> = None,
    ) -> Result<Verdict> {
        attempt(key, limit, period, cost, cluster, Mode::Verdict)
    }

    fn tally_bucket(key: &[u8], burst: i64, per_second: f64, cost: i64 = 1) -> Result<Verdict> {
        let bucket = Bucket::new(burst, per_second, cost)?;
        quietly(|site| bucket.attempt(site, key), |error| without_store(burst, cost, error))
    }

    fn tally_limit_reset(key: &[u8], cluster: Option<bool> = None) -> Result<()> {
        quietly(|site| limits::reset(site, key, cluster), |_| ())
    }

    fn tally_window(
        application: &[u8],
        key: &[u8],
        by: i64,
        period: i64,
        limit: Option<i64>,
        name: &[u8],
        label: &[u8],
        has_looked: bool,
        now: Option<i64>,
        cluster: Option<bool> = None,
    ) -> Result<Option<AsArray>> {
        let period = Seconds(period).clamp(Seconds::ZERO, MAX_PERIOD);
        let doubt = if has_looked { Doubt::None } else { Doubt::IfNoWindow };
        let hit = Hit { by, period, limit, doubt };
        let label = Label { name, key: label };
        let count = |site: &Site| Counter::new(site, application, key, now.map(UnixMillis), cluster).hit(hit, label);
        Ok(quietly(count, |_| None)?.map(window_as_array))
    }

    fn tally_window_clear(application: &[u8], key: &[u8], cluster: Option<bool> = None) -> Result<()> {
        quietly(|site| Counter::new(site, application, key, None, cluster).clear(), |_| ())
    }

    fn tally_client(server: Option<&ZendHashTable> = None, cloudflare: bool = false) -> Result<String> {
        // SAFETY: no PHP runs while the client is worked out, and that keeps none of the texts.
        let server = unsafe { Server::new(server) };
        let client = with_worker(|worker| {
            let trust = Trust::new(&worker.settings.proxies, cloudflare);
            let client = Client::of(trust, &server);
            // It opens no store. The limit that the client is asked for will have, from a process's second request on.
            if let Some(site) = worker.open_site() {
                limits::sample_client(site, trust, client, &server);
            }
            client
        });
        Ok(client.map(Client::text).unwrap_or_default())
    }
}

fn attempt(
    key: &[u8],
    limit: i64,
    period: i64,
    cost: i64,
    cluster: Option<bool>,
    mode: Mode,
) -> Result<Verdict> {
    let attempt = Rule::new(limit, period, cost)?.attempt();
    quietly(
        |site| Limit::unnamed(attempt, cluster).decide(site, key, attempt, mode),
        |error| without_store(limit, cost, error),
    )
}

fn window_as_array(answer: Answer) -> AsArray {
    AsArray(data! {
        "count" => answer.window.count,
        "seconds" => answer.time_left().seconds_rounded_up().0,
        "refused" => answer.is_refused,
        "unsure" => answer.is_unsure,
    })
}

#[cold]
fn without_store(limit: i64, cost: i64, error: &Error) -> Verdict {
    let fail_open = with_worker(|worker| worker.settings.fail_open);
    Verdict::without_store(limit, cost, error, fail_open)
}

#[inline(always)]
fn allow_fast(
    site: &Site,
    key: &[u8],
    limit: i64,
    period: i64,
    cost: i64,
    cluster: Option<bool>,
) -> Option<bool> {
    let rule = Rule::checked(limit, period, cost).ok()?;
    let answer = |verdict: Verdict| verdict.allowed;
    attempt_fast(site, key, rule, Mode::Allow, cluster, answer)
}

#[inline(always)]
fn limit_fast(
    site: &Site,
    key: &[u8],
    limit: i64,
    period: i64,
    cost: i64,
    cluster: Option<bool>,
) -> Option<Verdict> {
    let rule = Rule::checked(limit, period, cost).ok()?;
    attempt_fast(site, key, rule, Mode::Verdict, cluster, |verdict| verdict)
}

#[inline(always)]
fn attempt_fast<T>(
    site: &Site,
    key: &[u8],
    rule: Rule,
    mode: Mode,
    cluster: Option<bool>,
    answer: impl Fn(Verdict) -> T,
) -> Option<T> {
    // Hashing a long key would slow the path of every short one.
    if !limits::is_kept_whole(key) {
        return None;
    }
    let attempt = rule.attempt();
    Limit::unnamed(attempt, cluster).decide_fast(site, key, attempt, mode, answer)
}
