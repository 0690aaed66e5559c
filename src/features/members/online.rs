//! The members who have been seen lately.

use super::deltas::DELTAS;
use super::id::Id;
use super::kind;
use super::record::{self, SEEN};
use super::table::MembersTable;
use crate::db::{Db, Patience, cells};
use crate::error::{Result, require};
use crate::flush::read::Read;
use crate::site::Site;
use crate::store::HasFields;
use crate::time::{Seconds, UnixTime};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

const MOST_ONLINE: usize = 10_000;
/// Hosts' clocks differ a little, but somebody who is seen further ahead than this is not online.
const SKEW: Seconds = Seconds::minutes(5);
/// Applications write 0 and 1 for "never".
const EARLIEST: UnixTime = UnixTime(2);

/// The bytes of a member's id, and when they were seen.
type Sighting = (Vec<u8>, UnixTime);

/// Those seen in the last `seconds`, each with the time, most recent first.
pub fn online(site: &Site, seconds: Seconds) -> Result<Vec<(Id<'static>, UnixTime)>> {
    require(seconds >= Seconds(1), "$seconds must be 1 or more")?;
    let since = (site.now() - seconds).max(EARLIEST);
    let period = since..=site.now() + SKEW;
    let read = Read {
        site,
        about: &DELTAS,
        deltas: &|| site.store.entries(kind::MEMBER),
        query: &|db, _| stored_sightings(site, db, &period),
    };
    let cache_name = [b"o", &seconds.0.to_le_bytes()[..]].concat();
    let view = read.cached(Patience::Page, &cache_name, |_, _| true)?;

    let mut sightings = view.stored;
    for entry in &view.unflushed {
        if !record::is_field(entry) {
            sightings.push((record::member_of(entry).value().bytes(), entry.get(SEEN)));
        }
    }
    sightings.retain(|(_, seen)| period.contains(seen));
    Ok(most_recent(sightings))
}

fn stored_sightings(
    site: &Site,
    db: &mut Db,
    period: &RangeInclusive<UnixTime>,
) -> Result<Vec<Sighting>> {
    let table = MembersTable::inspect(&site.settings, db)?;
    let mut parameters = Vec::new();
    let sql = format!(
        "SELECT {}, {} FROM `{}` WHERE {} ORDER BY {} DESC LIMIT {MOST_ONLINE}",
        table.id.compared(),
        table.seen.reading(),
        table.names.table,
        table.seen.is_within(period, &mut parameters),
        table.seen.compared()
    );
    let mut sightings = Vec::new();
    for row in db.query(&sql, parameters)? {
        let [id, seen] = cells(row);
        sightings.push((id.bytes(), table.seen.time_of(&seen)));
    }
    Ok(sightings)
}

/// Each member once, with their latest time.
fn most_recent(sightings: Vec<Sighting>) -> Vec<(Id<'static>, UnixTime)> {
    let mut by_member = BTreeMap::new();
    for (id, seen) in sightings {
        let latest = by_member.entry(Id::of(id.into())).or_insert(seen);
        *latest = seen.max(*latest);
    }
    let mut members = Vec::from_iter(by_member);
    members.sort_by_key(|&(_, seen)| Reverse(seen));
    members.truncate(MOST_ONLINE);
    members
}
