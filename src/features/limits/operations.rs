//! What the `tally` command and the dashboard ask of limits.

use super::inspect;
use super::key::stored_key;
use super::reset::reset;
use crate::cluster::{self, shared_log};
use crate::data::Data;
use crate::db::{Db, Patience};
use crate::declaration::Operation;
use crate::error::Result;
use crate::site::Site;
use crate::time::Seconds;
use crate::{data, operation};

pub const ALL: &[Operation] = &[
    operation!("limits", list(key, only_reached, most)).for_pages(),
    operation!("limits_reset", erase(key)),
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
    if database_may_hold_limits(site) {
        let delete = |db: &mut Db| shared_log::delete(db, &stored_key(&key));
        site.database(Patience::Slice, |db| {
            db.with_tables(cluster::tables, |db| db.transaction(delete))
        })?;
    }
    let only_on_this_host = Some(false);
    reset(site, &key, only_on_this_host)?;
    site.store.erase_free_room()?;
    site.store.sync()
}

fn database_may_hold_limits(site: &Site) -> bool {
    cluster::is_in_use(site) && cluster::is_possible(site)
}
