//! One call's way to the site's keys.

use super::client::Client;
use super::kept;
use crate::cluster::value::Name;
use crate::db::Wait;
use crate::error::{Error, Result};
use crate::settings::ClusterStore;
use crate::site::Site;
use redis::{FromRedisValue, ToRedisArgs};

/// How much of a name goes into a key.
const NAME_BYTES: usize = 16;

pub struct Session<'a> {
    store: &'a ClusterStore,
    client: &'a mut Client,
    wait: Wait,
}

pub fn settings_of(site: &Site) -> Result<&ClusterStore> {
    let store = site.settings.cluster_store.as_ref().map_err(Clone::clone)?;
    let unset = || Error::Setting("tally.cluster_store is not set".into());
    store.as_ref().ok_or_else(unset)
}

impl Session<'_> {
    pub fn open<T>(
        site: &Site,
        wait: Wait,
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        let store = settings_of(site)?;
        kept::with_client(site, |client| {
            work(&mut Session {
                store,
                client,
                wait,
            })
        })
    }

    /// `arguments` begin with the name of an operation of `values.lua`.
    pub fn run<T: FromRedisValue>(&mut self, name: Name, arguments: impl ToRedisArgs) -> Result<T> {
        let start = u128::from_be_bytes(std::array::from_fn(|index| name[index]));
        let key = format!("{}{start:032x}", self.store.prefix);
        self.client
            .run(self.store, &key, arguments, self.wait.deadline())
    }

    /// The keys whose `field` is `wanted`, each by as much of its name as a key has.
    pub fn find(&mut self, field: &str, wanted: impl Fn(&[u8]) -> bool) -> Result<Vec<Name>> {
        let store = self.store;
        let mut names = Vec::new();
        self.client.scan(store, field, self.wait, |key, stored| {
            names.extend(name_in(store, key).filter(|_| wanted(stored)));
        })?;
        // A scan may give a key twice.
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }
}

/// None for a key that is not this site's.
fn name_in(store: &ClusterStore, key: &[u8]) -> Option<Name> {
    let digits = str::from_utf8(key).ok()?.strip_prefix(&store.prefix)?;
    let start = u128::from_str_radix(digits, 16).ok()?;
    let mut name = Name::default();
    name[..NAME_BYTES].copy_from_slice(&start.to_be_bytes());
    Some(name)
}
