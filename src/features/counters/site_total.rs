//! The site's own hits: its total over some days, and its recent minutes.

use super::days::Days;
use super::deltas::SITE_HIT_DELTAS;
use super::record::{Minute, SiteKey, count};
use super::tables::{DAYS_OF_SITE, MINUTES};
use super::{kind, sums};
use crate::db::{Db, WaitBudget, cells};
use crate::error::{Result, require};
use crate::flush::Deltas;
use crate::flush::read::{Absorbed, Question, ask};
use crate::site::Site;
use crate::store::Entry;
use crate::time::{Seconds, UnixTime};
use crate::values;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How far back hits can be read by the minute.
pub const RECENT: Seconds = Seconds::hours(48);

pub fn hits(site: &Site, budget: WaitBudget, days: Days) -> Result<i64> {
    let question = SiteTotal(days);
    let mut view = ask(site, budget, &question)?;
    question.absorb(site, &mut view.stored, &view.unflushed);
    Ok(view.stored)
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SiteTotal(Days);

impl Question for SiteTotal {
    type Stored = i64;

    const TOPIC: u8 = b't';

    fn about() -> &'static Deltas {
        &SITE_HIT_DELTAS
    }

    fn deltas(&self, site: &Site) -> Result<Vec<Entry>> {
        site.store.entries(kind::SITE_HITS)
    }

    fn query(&self, _: &Site, db: &mut Db) -> Result<i64> {
        let Self(Days { first, last }) = self;
        let sum = db.dialect().sum_of("`count`");
        let table = db.name(DAYS_OF_SITE);
        let sql = format!("SELECT {sum} FROM `{table}` WHERE `date` BETWEEN ? AND ?");
        db.number(&sql, values![first.compact(), last.compact()])
    }

    fn absorb(&self, _: &Site, total: &mut i64, batch: &[Entry]) -> Absorbed {
        let Self(days) = self;
        let on_the_days = batch
            .iter()
            .filter(|delta| days.contains(SiteKey::of(delta).day));
        *total = total.saturating_add(sums::total(on_the_days.map(count)));
        Absorbed::Exactly
    }
}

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
    let question = RecentMinutes(period);
    let mut view = ask(site, WaitBudget::Page, &question)?;
    question.absorb(site, &mut view.stored, &view.unflushed);
    let window = question.first_minute(site)..=Minute::containing(site.now());
    view.stored.retain(|(minute, _)| window.contains(minute));
    Ok(view.stored)
}

/// The cached minutes start where the window then did, so they serve as it moves on.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecentMinutes(Seconds);

impl RecentMinutes {
    fn first_minute(&self, site: &Site) -> Minute {
        // The current second is one of the period's.
        Minute::containing(site.now() - self.0 + Seconds(1))
    }
}

impl Question for RecentMinutes {
    /// In the order of the minutes.
    type Stored = Vec<(Minute, i64)>;

    const TOPIC: u8 = b'm';

    fn about() -> &'static Deltas {
        &SITE_HIT_DELTAS
    }

    fn deltas(&self, site: &Site) -> Result<Vec<Entry>> {
        site.store.entries(kind::SITE_HITS)
    }

    fn query(&self, site: &Site, db: &mut Db) -> Result<Self::Stored> {
        let table = db.name(MINUTES);
        let sql = format!(
            "SELECT `minute`, `count` FROM `{table}` WHERE `minute` >= ? ORDER BY `minute`"
        );
        let mut minutes = Vec::new();
        for row in db.query(&sql, values![self.first_minute(site).0])? {
            let [minute, hits] = cells(row);
            minutes.push((Minute(minute.int()), hits.int()));
        }
        Ok(minutes)
    }

    fn absorb(&self, _: &Site, minutes: &mut Self::Stored, batch: &[Entry]) -> Absorbed {
        for delta in batch {
            let minute = SiteKey::of(delta).minute;
            match minutes.binary_search_by_key(&minute, |&(other, _)| other) {
                Ok(position) => {
                    let (_, hits) = &mut minutes[position];
                    *hits = hits.saturating_add(count(delta));
                }
                Err(position) => minutes.insert(position, (minute, count(delta))),
            }
        }
        Absorbed::Exactly
    }
}
