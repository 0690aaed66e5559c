//! Counts the messages that wait for each webhook.

use super::BackOff;
use super::waiting::waiting;
use crate::error::Result;
use crate::site::Site;
use crate::time::Seconds;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Backlog {
    pub waiting: usize,
    /// Of the oldest that waits.
    pub age: Option<Seconds>,
    /// None for a webhook that this process has no address for.
    pub back_off: Option<BackOff>,
}

impl Backlog {
    /// By name, for each webhook that can be posted to or has messages.
    pub fn of_each(site: &Site) -> Result<BTreeMap<String, Self>> {
        let mut by_name: BTreeMap<String, Self> = BTreeMap::new();
        for (name, target) in site.settings.webhooks.usable() {
            by_name.entry(name.into()).or_default().back_off =
                Some(BackOff::read(site, name, target)?);
        }
        for message in waiting(site)? {
            let age = site.now().since(message.queued.progress.queued_at);
            let backlog = by_name.entry(message.webhook).or_default();
            backlog.waiting += 1;
            backlog.age.get_or_insert(age.max(Seconds::ZERO));
        }
        Ok(by_name)
    }

    /// Its back-off, if that keeps messages waiting.
    pub fn setback(&self) -> Option<&BackOff> {
        self.back_off
            .as_ref()
            .filter(|back_off| back_off.failures > 0 && self.waiting > 0)
    }

    /// Why the messages to the webhook `name` are not leaving.
    pub fn error(&self, name: &str) -> Option<String> {
        if self.back_off.is_none() {
            let waiting = self.waiting;
            return Some(format!(
                "{waiting} messages wait for @{name}, which has no valid address in tally.webhooks here"
            ));
        }
        Some(self.setback()?.complaint(name))
    }
}
