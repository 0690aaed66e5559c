//! Reading the site's hits of the last 48 hours, which are also kept by the minute.

use super::record::{Minute, SiteKey, count};
use super::tables::{self, MINUTES};
use super::{kind, sums};
use crate::cache::{KeyQuery, per_key};
use crate::db::{Db, Table, WaitBudget, cells};
use crate::error::{Result, require};
use crate::settings::Settings;
use crate::site::Site;
use crate::store::{Kind, RecordCopy};
use crate::time::{Seconds, UnixTime};
use crate::values;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How far back hits can be read by the minute.
pub const RECENT: Seconds = Seconds::hours(48);

pub fn recent_hits(site: &Site, seconds: i64) -> Result<i64> {
    let minutes = recent_minutes(site, Seconds(seconds))?;
    Ok(sums::total(minutes.into_iter().map(|(_, hits)| hits)))
}

/// The site's hits in each minute that overlaps the last `seconds`, by the time at which the minute starts.
pub fn by_minute(site: &Site, seconds: i64) -> Result<BTreeMap<UnixTime, i64>> {
    let mut counts = BTreeMap::new();
    for (minute, hits) in recent_minutes(site, Seconds(seconds))? {
        sums::add(&mut counts, minute.start(), hits);
    }
    Ok(counts)
}

fn recent_minutes(site: &Site, period: Seconds) -> Result<Vec<(Minute, i64)>> {
    require(
        Seconds::ZERO < period && period <= RECENT,
        "$seconds must be from 1 to 172800 (48 hours)",
    )?;
    let query = RecentMinutes(period);
    let mut minutes = per_key::get(site, WaitBudget::Page, &query, b"")?;
    let window = query.first_minute(site)..=Minute::containing(site.now());
    minutes.retain(|(minute, _)| window.contains(minute));
    Ok(minutes)
}

/// The cached minutes start where the window then did, so they serve as it moves on.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct RecentMinutes(Seconds);

impl RecentMinutes {
    fn first_minute(&self, site: &Site) -> Minute {
        // The current second is one of the period's.
        Minute::containing(site.now() - self.0 + Seconds(1))
    }
}

impl KeyQuery for RecentMinutes {
    /// In the order of the minutes.
    type Answer = Vec<(Minute, i64)>;

    const DELTAS: Kind = kind::SITE_HITS;
    const TOPIC: u8 = b'm';
    const IS_SITE_WIDE: bool = true;

    fn tables(_: &Settings) -> Vec<Table> {
        tables::of_site_hits()
    }

    fn load(
        &self,
        site: &Site,
        db: &mut Db,
        _: &[&[u8]],
        _: &[RecordCopy],
    ) -> Result<Vec<Self::Answer>> {
        let table = db.name(MINUTES);
        let sql = format!(
            "SELECT `minute`, `count` FROM `{table}` WHERE `minute` >= ? ORDER BY `minute`"
        );
        let mut minutes = Vec::new();
        for row in db.query(&sql, values![self.first_minute(site).0])? {
            let [minute, hits] = cells(row);
            minutes.push((Minute(minute.int()), hits.int()));
        }
        Ok(vec![minutes])
    }

    fn apply(&self, _: &Site, minutes: &mut Self::Answer, deltas: &[RecordCopy]) {
        for delta in deltas {
            let minute = SiteKey::of(delta).minute;
            match minutes.binary_search_by_key(&minute, |&(other, _)| other) {
                Ok(position) => {
                    let (_, hits) = &mut minutes[position];
                    *hits = hits.saturating_add(count(delta));
                }
                Err(position) => minutes.insert(position, (minute, count(delta))),
            }
        }
    }
}
