//! The hosts that have sent most hits, counting unflushed ones.
//!
//! The cached answer has the exact totals of some hundreds more hosts than were asked for, and the most that any other can
//! have. Should one of those others come within reach of the list, the answer is read again. So the figures in a list are
//! always exact, and all that can be late is a host's entry into it.

use super::DELTAS;
use crate::db::{Db, WaitBudget};
use crate::error::Result;
use crate::features::counters::{self, COUNT, Days, Leader, Search, day_of, sort_and_cut, sums};
use crate::features::views::{kind, tables};
use crate::flush::Deltas;
use crate::flush::read::{Absorbed, Question, ask, outdate};
use crate::site::Site;
use crate::store::{Entry, HasFields};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Beyond the list's length: so many that lead in the database, and as many again that lead in the store.
const SPARE_HOSTS: usize = 200;

pub fn top_referrers(site: &Site, length: i64, days: Days, search: Search) -> Result<Vec<Leader>> {
    let length = counters::list_length(length)?;
    if length == 0 {
        return Ok(Vec::new());
    }
    days.note_doubt(site);
    let ranking = Ranking {
        length,
        days,
        search,
    };
    let list = ranking.list(site)?;
    if !list.may_lack_a_host {
        return Ok(list.leaders);
    }
    outdate(site, &ranking)?;
    // A page goes on with this list, and the query is repeated after some response.
    if site.runtime.is_web {
        Ok(list.leaders)
    } else {
        Ok(ranking.list(site)?.leaders)
    }
}

/// The list that was asked for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ranking {
    length: usize,
    days: Days,
    search: Search,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Totals {
    named: BTreeMap<Vec<u8>, i64>,
    /// The most that a host can have that is not named.
    floor: i64,
}

struct List {
    leaders: Vec<Leader>,
    may_lack_a_host: bool,
}

impl Ranking {
    fn list(&self, site: &Site) -> Result<List> {
        let view = ask(site, WaitBudget::Page, self)?;
        let mut totals = view.stored;
        self.add(&mut totals, &view.unflushed, usize::MAX);
        let mut leaders = totals
            .named
            .into_iter()
            .map(|(key, hits)| Leader { key, hits })
            .collect();
        sort_and_cut(&mut leaders, self.length);
        let to_beat = leaders.get(self.length - 1).map_or(0, |last| last.hits);
        Ok(List {
            leaders,
            may_lack_a_host: totals.floor > to_beat,
        })
    }

    /// What these deltas bring each host that can be on the list, most first.
    fn gains<'a>(&self, deltas: &'a [Entry]) -> Vec<(&'a [u8], i64)> {
        let mut gains = BTreeMap::new();
        for delta in deltas {
            if self.days.contains(day_of(delta)) && self.search.finds(&delta.key) {
                sums::add(&mut gains, &delta.key[..], delta.get(COUNT));
            }
        }
        let mut gains = Vec::from_iter(gains);
        gains.sort_by_key(|&(_, gain)| Reverse(gain));
        gains
    }

    fn add(&self, totals: &mut Totals, deltas: &[Entry], most_named: usize) {
        let floor = totals.floor;
        for (host, gain) in self.gains(deltas) {
            // With a floor of 0, a host that is not named is known to have nothing.
            let can_be_named = floor == 0 && totals.named.len() < most_named;
            if can_be_named || totals.named.contains_key(host) {
                sums::add(&mut totals.named, host.into(), gain);
            } else {
                totals.floor = totals.floor.max(floor.saturating_add(gain));
            }
        }
    }
}

impl Question for Ranking {
    type Stored = Totals;

    const TOPIC: u8 = b'r';
    const IS_HEAVY: bool = true;

    fn about() -> &'static Deltas {
        &DELTAS
    }

    fn deltas(&self, site: &Site) -> Result<Vec<Entry>> {
        site.store.entries(kind::REFERRERS)
    }

    fn query(&self, site: &Site, db: &mut Db) -> Result<Totals> {
        let most = self.length + SPARE_HOSTS;
        let leaders =
            counters::leaders_of(db, tables::REFERRERS, self.days, b"", &self.search, most)?;
        let floor = leaders.get(most - 1).map_or(0, |last| last.hits);
        let mut named: BTreeMap<_, _> = leaders
            .into_iter()
            .map(|leader| (leader.key, leader.hits))
            .collect();

        let deltas = self.deltas(site)?;
        let unflushed = self.gains(&deltas).into_iter().map(|(host, _)| host);
        let rising: Vec<_> = unflushed
            .filter(|host| !named.contains_key(*host))
            .take(most)
            .collect();
        if floor > 0 && !rising.is_empty() {
            named.extend(rising.iter().map(|host| (host.to_vec(), 0)));
            named.extend(counters::sums_of_keys(
                db,
                tables::REFERRERS,
                &rising,
                self.days,
            )?);
        }
        Ok(Totals { named, floor })
    }

    fn absorb(&self, _: &Site, totals: &mut Totals, batch: &[Entry]) -> Absorbed {
        self.add(totals, batch, 2 * (self.length + SPARE_HOSTS));
        Absorbed::Exactly
    }
}
