//! The heavy part of a list: finding the keys that lead in the database.

use super::bounds::Bounds;
use crate::db::Db;
use crate::error::Result;
use crate::features::counters::day_table::{leaders_in, leaders_of};
use crate::features::counters::days::Days;
use crate::features::counters::deltas::HIT_DELTAS;
use crate::features::counters::key_range::KeyRange;
use crate::features::counters::record::{count, day_of};
use crate::features::counters::search::Search;
use crate::features::counters::tables::{HITS, TOTALS};
use crate::features::counters::totals_table::{self, Fitness};
use crate::features::counters::{slot, sums};
use crate::flush::Deltas;
use crate::flush::read::{Absorbed, Join, Question, others};
use crate::site::Site;
use crate::store::Entry;
use crate::time::{Day, Seconds};
use crate::values;
use serde::{Deserialize, Serialize};

/// The more of them there are, the longer it takes flushes to raise the floor to the end of the list.
const SPARE_LEADERS: usize = 100;
/// For the zones, and for hits that waited for their flush.
const FLUSHED_AT_MOST_THIS_LATE: Seconds = Seconds::days(2);

/// The list that was asked for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Survey {
    /// At least 1.
    pub length: usize,
    pub days: Days,
    pub prefix: Vec<u8>,
    pub search: Search,
}

impl Question for Survey {
    type Stored = Bounds;

    const TOPIC: u8 = b'l';
    const JOIN: Option<Join<Self>> =
        Some(|survey, one, other| one.plus(&other, survey.most_named()));

    fn about() -> &'static Deltas {
        &HIT_DELTAS
    }

    fn query(&self, site: &Site, db: &mut Db) -> Result<Bounds> {
        site.store.set(slot::USES_KEYS, true);
        if self.days != Days::ALL {
            return self.by_adding_up(db, self.days);
        }
        let Fitness::CheckedSince(checked_since) = totals_table::fitness(site, db)? else {
            return self.by_adding_up(db, self.days);
        };
        let by_totals = self.by_totals(db)?;
        let Some(time) = others::first_release_wrote(db, checked_since)? else {
            return Ok(by_totals);
        };
        // The totals may lack what that release has written since they were checked.
        let lately = Days {
            first: (time - FLUSHED_AT_MOST_THIS_LATE)
                .in_zone(Seconds::ZERO)
                .day(),
            last: Day::LAST,
        };
        Ok(by_totals.plus(&self.by_adding_up(db, lately)?, self.most_named()))
    }

    fn absorb(&self, _: &Site, bounds: &mut Bounds, batch: &[Entry]) -> Absorbed {
        let from_the_prefix = &batch[batch.partition_point(|delta| delta.key < self.prefix)..];
        let same_keys = from_the_prefix
            .chunk_by(|one, next| one.key == next.key)
            .take_while(|same| same[0].key.starts_with(&self.prefix))
            .filter(|same| self.search.finds(&same[0].key));
        let gains = same_keys.map(|same| {
            let on_the_days = same
                .iter()
                .filter(|delta| self.days.contains(day_of(delta)));
            (&same[0].key[..], sums::total(on_the_days.map(count)))
        });
        bounds.raise(gains.filter(|&(_, gain)| gain > 0), self.most_named());
        Absorbed::Exactly
    }
}

impl Survey {
    /// Whether the key can be on the list.
    pub fn covers(&self, key: &[u8]) -> bool {
        key.starts_with(&self.prefix) && self.search.finds(key)
    }

    fn max_leaders(&self) -> usize {
        self.length + SPARE_LEADERS
    }

    /// There is room for keys that flushes bring near the list.
    fn most_named(&self) -> usize {
        self.max_leaders() + SPARE_LEADERS
    }

    fn by_adding_up(&self, db: &mut Db, days: Days) -> Result<Bounds> {
        let leaders = leaders_of(
            db,
            HITS,
            days,
            &self.prefix,
            &self.search,
            self.max_leaders(),
        )?;
        Ok(Bounds::of_leaders(leaders, self.max_leaders()))
    }

    /// An index gives one direction only, so the keys that tie for the last place are asked for apart.
    fn by_totals(&self, db: &mut Db) -> Result<Bounds> {
        let most = self.max_leaders();
        let name = match self.prefix[..] {
            [] => db.dialect().without_its_index("`name`"),
            _ => "`name`".into(),
        };
        let select = format!(
            "SELECT `name`, `count` FROM `{}` WHERE {name} BETWEEN ? AND ?{}",
            db.name(TOTALS),
            self.search.condition(db.dialect())
        );
        let range = || {
            [
                KeyRange::beginning_with(&self.prefix).parameters(),
                self.search.parameters(),
            ]
            .concat()
        };

        let sql = format!("{select} ORDER BY `count` DESC LIMIT {most}");
        let mut leaders = leaders_in(db.query(&sql, range())?);
        if let Some(fewest) = leaders.get(most - 1).map(|last| last.hits) {
            leaders.retain(|leader| leader.hits > fewest);
            let sql = format!(
                "{select} AND `count` = ? ORDER BY `name` LIMIT {}",
                most - leaders.len()
            );
            leaders.extend(leaders_in(
                db.query(&sql, [range(), values![fewest]].concat())?,
            ));
        }
        Ok(Bounds::of_leaders(leaders, most))
    }
}
