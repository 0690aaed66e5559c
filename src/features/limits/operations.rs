//! What the `tally` command and the dashboard ask of limits.

use super::{inspect, stored_key};
use crate::cluster;
use crate::data::Data;
use crate::db::Patience;
use crate::declaration::Operation;
use crate::error::Result;
use crate::site::Site;
use crate::{data, operation};

pub const ALL: &[Operation] = &[
    operation!("limits", list(key, only_reached, most)).for_pages(),
    operation!("limits_reset", reset(key)),
];

fn database_may_hold_limits(site: &Site) -> bool {
    cluster::is_in_use(site) && cluster::applies(site, Some(true))
}

fn list(site: &Site, key: Option<Vec<u8>>, only_reached: bool, most: Option<i64>) -> Result<Data> {
    let most = most.map_or(usize::MAX, |most| most as usize);
    let mut shown = Vec::new();
    let mut show = |key: &[u8], kind: &str, period: Option<i64>, used: i64, limit: Option<i64>| {
        let is_reached = limit.is_some_and(|limit| used >= limit);
        if shown.len() < most && (is_reached || !only_reached) {
            shown.push(data! { "key" => key, "kind" => kind, "period" => period, "used" => used, "limit" => limit });
        }
    };
    inspect::each(site, key.as_deref(), |usage| {
        let period = usage.period().map(i64::from);
        show(
            &usage.entry.key,
            usage.name(),
            period,
            usage.used(),
            usage.limit(),
        );
        Ok(())
    })?;
    if let Some(key) = key
        && database_may_hold_limits(site)
    {
        let rows = site.database(Patience::Slice, |db| {
            cluster::row::usage(db, &stored_key(&key))
        })?;
        for (period, used) in rows {
            show(&key, "cluster", Some(period), used.into(), None);
        }
    }
    Ok(Data::List(shown))
}

/// Unlike `tally_limit_reset()`, it fails if the database does, and leaves no trace of the key in the store's file.
fn reset(site: &Site, key: Vec<u8>) -> Result<()> {
    if database_may_hold_limits(site) {
        let delete = |db: &mut crate::db::Db| cluster::row::delete(db, &stored_key(&key));
        site.database(Patience::Slice, |db| {
            db.with_tables(cluster::tables, |db| db.transaction(delete))
        })?;
    }
    super::reset(site, &key, Some(false))?;
    site.store.erase_free_room()?;
    site.store.sync()
}
