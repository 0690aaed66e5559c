//! `tally_notify()`: messages that a sliding log throttles.

use super::throttle::{Action, Throttle};
use crate::cluster::{self, SharedLog};
use crate::error::Result;
use crate::features::limits::{self, Log, Mode, Rule};
use crate::outbox::Message;
use crate::site::Site;

/// Returns whether the message was queued. `cluster_choice` is the call's `$cluster`.
pub fn notify(
    site: &Site,
    key: &[u8],
    rule: Rule,
    message: &Message,
    cluster_choice: Option<bool>,
) -> Result<bool> {
    let key = limits::stored_key(key);
    let log = Log {
        kind: limits::kind::NOTIFICATION,
        key: site.store.key(&key),
        attempt: rule.attempt(),
    };
    let throttle = Throttle {
        site,
        key: log.key,
        period: rule.period,
        message,
    };
    if cluster::applies(site, cluster_choice, rule.period)
        && let Some(action) = in_cluster(site, &log, &throttle)?
    {
        return Ok(action == Action::Send);
    }
    let action = on_host(site, &log, &throttle)?;
    Ok(action == Action::Send)
}

fn on_host(site: &Site, log: &Log, throttle: &Throttle) -> Result<Action> {
    site.store.step(log.key.shard(), |step| {
        let verdict = log.admit(step, site.clock().now_millis(), Mode::Allow)?;
        let action = Action::after(verdict);
        throttle.act_in_store(step, action)?;
        Ok(action)
    })
}

/// None if the database could not decide.
fn in_cluster(site: &Site, log: &Log, throttle: &Throttle) -> Result<Option<Action>> {
    if limits::notification::cached_refusal(site, log)?.is_some() {
        throttle.count().add(1)?;
        return Ok(Some(Action::Suppress));
    }
    let verdict = throttle.count().handing_over(|suppressed| {
        cluster::decide(site, &[], |db| {
            let mut shared = SharedLog::lock(db, log.kind, log.key.bytes, log.attempt.period)?;
            let verdict = limits::notification::admit(&mut shared, log.attempt);
            throttle.act_in_database(db, shared, suppressed, Action::after(verdict))?;
            Ok(verdict)
        })
    })?;
    let Some(verdict) = verdict else {
        return Ok(None);
    };
    limits::notification::remember(site, log, verdict);
    let action = Action::after(verdict);
    throttle.announce(action);
    Ok(Some(action))
}
