//! A memo: something that one worker has worked out from the store, and that the others reuse for a second.

use super::address::Address;
use super::header::Header;
use crate::error::Result;
use crate::site::Site;
use crate::store::Kind;
use crate::sys::clock::Clock;
use crate::time::{Millis, UnixMillis};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::time::Instant;

const TTL: Millis = Millis(1000);

pub struct Memo<'a>(Address<'a>);

pub struct Remembered<T> {
    pub value: T,
    /// It is under a second old.
    pub is_fresh: bool,
}

impl<'a> Memo<'a> {
    pub fn new(site: &'a Site, deltas: Kind, topic: u8, query: &impl Serialize) -> Self {
        Self(Address::of_list(site, deltas, topic, query))
    }

    /// None if there is none, or if it may lack a change that this request has made to a key and not noted.
    pub fn get<T: DeserializeOwned>(&self) -> Result<Option<Remembered<T>>> {
        let site = self.0.site;
        let own_keys_noted_since = site.own_keys_noted_since();
        let Some((header, (began_at, value))) = self.0.load::<(UnixMillis, T)>()? else {
            return Ok(None);
        };
        // Under a frozen clock it would never grow old.
        let is_usable = site.clock() == Clock::REAL
            && header.generation == self.0.generation
            && began_at > own_keys_noted_since;
        let age = site.clock().now_millis().since(began_at);
        // A slow one must not be followed by another at once.
        let is_fresh = (Millis::ZERO..TTL + Millis(header.cost_micros / 1000)).contains(&age);
        Ok(is_usable.then_some(Remembered { value, is_fresh }))
    }

    /// Runs `work`, and saves what it returns.
    pub fn renew<T: Serialize>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let site = self.0.site;
        let began_at = site.clock().now_millis();
        let started = Instant::now();
        let value = work()?;
        let header = Header::loaded(site, self.0.generation, started.elapsed());
        self.0.save(header, &(began_at, &value))?;
        Ok(value)
    }
}
