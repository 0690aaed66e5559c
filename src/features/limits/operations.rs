//! What the `tally` command and the dashboard ask of limits.

use super::inspect;
use super::key::stored_key;
use super::reset::{keys_beginning_with, reset_on_this_host};
use crate::cluster::{self, shared_log};
use crate::data::Data;
use crate::db::{Db, Patience};
use crate::declaration::Operation;
use crate::error::{Result, require};
use crate::site::Site;
use crate::time::Seconds;
use crate::{data, operation};

pub const ALL: &[Operation] = &[
    operation!("limits", list(key, only_reached, most)).for_pages(),
    operation!("limits_reset", erase(key)),
    operation!("limits_reset_prefix", erase_prefix(prefix)),
];

/// One line of the list.
struct Line<'a> {
    key: &'a [u8],
    kind: &'static str,
    period: Option<Seconds>,
    used: i64,
    limit: Option<i64>,
}

impl Line<'_> {
    fn is_reached(&self) -> bool {
        self.limit.is_some_and(|limit| self.used >= limit)
    }

    fn to_data(&self) -> Data {
        data! {
            "key" => self.key,
            "kind" => self.kind,
            "period" => self.period.map(|period| period.0),
            "used" => self.used,
            "limit" => self.limit,
        }
    }
}

/// The cluster's logs are listed only for a given key, since the database holds no keys, but only their hashes.
fn list(site: &Site, key: Option<Vec<u8>>, only_reached: bool, most: Option<i64>) -> Result<Data> {
    let most = most.map_or(usize::MAX, |most| most as usize);
    let mut shown = Vec::new();
    let mut show = |line: Line| {
        if shown.len() < most && (line.is_reached() || !only_reached) {
            shown.push(line.to_data());
        }
    };
    inspect::each(site, key.as_deref(), |usage| {
        show(Line {
            key: &usage.entry.key,
            kind: usage.name(),
            period: usage.period(),
            used: usage.used(),
            limit: usage.limit(),
        });
        Ok(())
    })?;
    if let Some(key) = key
        && database_may_hold_limits(site)
    {
        let stored_key = stored_key(&key);
        for usage in site.database(Patience::Slice, |db| shared_log::usage(db, &stored_key))? {
            show(Line {
                key: &key,
                kind: "cluster",
                period: Some(usage.period),
                used: usage.used.into(),
                limit: None,
            });
        }
    }
    Ok(Data::List(shown))
}

/// Unlike `tally_limit_reset()`, it fails if the database does, and leaves no trace of the key in the store's file.
fn erase(site: &Site, key: Vec<u8>) -> Result<()> {
    site.forget_in_messages(&key);
    erase_stored(site, &[stored_key(&key).into_owned()])
}

/// Returns the number of keys. The database holds only hashes, so it loses just those keys that this store knows.
fn erase_prefix(site: &Site, prefix: Vec<u8>) -> Result<usize> {
    require(
        !prefix.is_empty(),
        "--prefix is empty, which would erase every key",
    )?;
    let keys = Vec::from_iter(keys_beginning_with(site, &prefix)?);
    site.forget_prefix_in_messages(&prefix);
    erase_stored(site, &keys)?;
    Ok(keys.len())
}

fn erase_stored(site: &Site, keys: &[Vec<u8>]) -> Result<()> {
    const KEYS_A_TRANSACTION: usize = 500;
    for keys in keys.chunks(KEYS_A_TRANSACTION) {
        if database_may_hold_limits(site) {
            let delete = |db: &mut Db| keys.iter().try_for_each(|key| shared_log::delete(db, key));
            site.database(Patience::Slice, |db| {
                db.with_tables(cluster::tables, |db| db.transaction(delete))
            })?;
        }
        for key in keys {
            reset_on_this_host(site, key)?;
        }
    }
    site.store.erase_free_room()?;
    site.store.sync()
}

fn database_may_hold_limits(site: &Site) -> bool {
    cluster::is_in_use(site) && cluster::is_possible(site)
}
