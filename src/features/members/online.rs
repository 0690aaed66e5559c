//! The members who have been seen lately.

use super::deltas::DELTAS;
use super::id::Id;
use super::kind;
use super::record::{self, SEEN};
use super::table::MembersTable;
use crate::db::{Db, WaitBudget, cells};
use crate::error::{Result, require};
use crate::flush::Deltas;
use crate::flush::read::{Absorbed, Join, Question, ask};
use crate::site::Site;
use crate::store::{Entry, HasFields};
use crate::time::{Seconds, UnixTime};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

const MAX_ONLINE: usize = 10_000;
/// Hosts' clocks differ a little, but somebody who is seen further ahead than this is not online.
const SKEW: Seconds = Seconds::minutes(5);
/// Applications write 0 and 1 for "never".
const EARLIEST: UnixTime = UnixTime(2);

/// The bytes of a member's id, and when they were seen.
type Sighting = (Vec<u8>, UnixTime);

/// Those seen in the last `seconds`, each with the time, most recent first.
pub fn online(site: &Site, seconds: Seconds) -> Result<Vec<(Id<'static>, UnixTime)>> {
    require(seconds >= Seconds(1), "$seconds must be 1 or more")?;
    let question = SeenWithin(seconds);
    // The deltas come first: one that is flushed meanwhile is then in the answer.
    let unflushed = site.store.entries(kind::MEMBER)?;
    let mut sightings = ask(site, WaitBudget::Page, &question)?.stored;
    sightings.extend(sightings_in(&unflushed));
    let period = question.period(site);
    sightings.retain(|(_, seen)| period.contains(seen));
    Ok(most_recent(sightings))
}

/// It is heavy, since an application's table seldom has an index on last-seen.
#[derive(Clone, Serialize, Deserialize)]
pub struct SeenWithin(Seconds);

impl SeenWithin {
    fn period(&self, site: &Site) -> RangeInclusive<UnixTime> {
        (site.now() - self.0).max(EARLIEST)..=site.now() + SKEW
    }

    fn join(&self, mut one: Vec<Sighting>, other: Vec<Sighting>) -> Vec<Sighting> {
        one.extend(other);
        let members = most_recent(one).into_iter();
        members
            .map(|(id, seen)| (id.value().bytes(), seen))
            .collect()
    }
}

impl Question for SeenWithin {
    type Stored = Vec<Sighting>;

    const TOPIC: u8 = b'o';
    const IS_ONLY_FLUSHED_TO: bool = false;
    const JOIN: Option<Join<Self>> = Some(Self::join);

    fn about() -> &'static Deltas {
        &DELTAS
    }

    fn query(&self, site: &Site, db: &mut Db) -> Result<Self::Stored> {
        stored_sightings(site, db, &self.period(site))
    }

    /// Roughly, since a member may have no row, or one that spells the id otherwise.
    fn absorb(&self, site: &Site, stored: &mut Self::Stored, batch: &[Entry]) -> Absorbed {
        let period = self.period(site);
        let landed = sightings_in(batch).filter(|(_, seen)| period.contains(seen));
        *stored = self.join(std::mem::take(stored), landed.collect());
        Absorbed::Roughly
    }
}

fn sightings_in(deltas: &[Entry]) -> impl Iterator<Item = Sighting> {
    let visits = deltas.iter().filter(|entry| !record::is_field(entry));
    visits.map(|entry| (record::member_of(entry).value().bytes(), entry.get(SEEN)))
}

fn stored_sightings(
    site: &Site,
    db: &mut Db,
    period: &RangeInclusive<UnixTime>,
) -> Result<Vec<Sighting>> {
    let table = MembersTable::inspect(&site.settings, db)?;
    let mut parameters = Vec::new();
    let sql = format!(
        "SELECT {}, {} FROM `{}` WHERE {} ORDER BY {} DESC LIMIT {MAX_ONLINE}",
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
    members.truncate(MAX_ONLINE);
    members
}
