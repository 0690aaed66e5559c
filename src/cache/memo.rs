//! A memo: something that one worker has worked out from the store, and that the others reuse for a second.

use super::address::Address;
use super::header::Header;
use crate::error::Result;
use crate::site::{Site, slot};
use crate::store::Kind;
use crate::sys::clock::Clock;
use crate::time::{Millis, UnixMillis};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::time::Duration;

const TTL: Millis = Millis(1000);

pub struct Memo<'a>(Address<'a>);

pub struct Remembered<T> {
    pub value: T,
    /// How long ago it passed its TTL. It is negative until then.
    pub overdue: Millis,
}

impl<T> Remembered<T> {
    pub fn is_fresh(&self) -> bool {
        self.overdue < Millis::ZERO
    }
}

impl<'a> Memo<'a> {
    pub fn new(site: &'a Site, deltas: Kind, topic: u8, query: &impl Serialize) -> Self {
        Self(Address::of_list(site, deltas, topic, query))
    }

    /// None if there is none, or if it is older than this request's list of the keys that it has changed. The caller
    /// could not then add the request's own changes to it.
    pub fn get<T: DeserializeOwned>(&self) -> Result<Option<Remembered<T>>> {
        let site = self.0.site;
        let own_keys_noted_since = site.own_keys_noted_since();
        let Some((header, (number, ended_at, value))) = self.0.load::<(u64, UnixMillis, T)>()?
        else {
            return Ok(None);
        };
        let now = site.clock().now_millis();
        // Under a frozen clock it would never grow old.
        let is_usable = site.clock() == Clock::REAL
            && header.generation == self.0.generation
            && number > own_keys_noted_since
            && ended_at <= now;
        // The TTL runs from the end of the work, or slow work would be repeated without a pause.
        let overdue = now.since(ended_at + TTL);
        Ok(is_usable.then_some(Remembered { value, overdue }))
    }

    /// Runs `work`, and saves what it returns.
    pub fn renew<T: Serialize>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let site = self.0.site;
        let number = site.store.draw(slot::MEMOS_BEGUN);
        let value = work()?;
        let ended_at = site.clock().now_millis();
        // It costs the database nothing, so it is evicted before any list.
        let header = Header::loaded(site, self.0.generation, Duration::ZERO);
        self.0.save(header, &(number, ended_at, &value))?;
        Ok(value)
    }
}
