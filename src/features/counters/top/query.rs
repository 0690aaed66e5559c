//! A list as the cache knows it: bounds for the database's rows, and bounds for the store's deltas.

use super::bounds::{Bounds, Room};
use super::rows::leaders_in_rows;
use super::running_sums::RunningSums;
use super::scope::Scope;
use crate::cache::{ListQuery, unflushed};
use crate::db::{Db, Table};
use crate::error::Result;
use crate::features::counters::counts::{Counts, total_of};
use crate::features::counters::record::COUNT;
use crate::settings::Settings;
use crate::site::{FiledDay, Site};
use crate::store::{HasFields, Kind, RecordCopy};
use serde::{Deserialize, Serialize};
use std::marker::PhantomData;

/// How many more leaders than the list has are read from the database. The more there are, the longer it takes flushes
/// to raise the floor to the end of the list.
const SPARE_LEADERS: usize = 100;
/// How many more are picked from the deltas. It bounds how many counts a page looks up.
const SPARE_UNFLUSHED: usize = 1000;

/// Counts of which there are lists.
pub trait Ranked: Counts {
    /// Bounds that name the `count` keys with most hits in the database.
    fn leaders(_: &Site, db: &mut Db, scope: &Scope, count: usize) -> Result<Bounds> {
        leaders_in_rows(db, Self::TABLE, scope, count)
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Top<R> {
    /// At least 1.
    pub length: usize,
    pub scope: Scope,
    counts: PhantomData<R>,
}

impl<R: Ranked> Top<R> {
    pub fn new(length: usize, scope: Scope) -> Self {
        Self {
            length,
            scope,
            counts: PhantomData,
        }
    }

    /// There is room for keys that flushes bring near the list.
    fn room(&self) -> Room {
        Room {
            by_hits: self.length,
            by_bound: 2 * SPARE_LEADERS,
        }
    }

    /// Bounds that name the `count` keys with most hits in the store.
    pub fn unflushed_leaders(&self, site: &Site, count: usize) -> Result<Bounds> {
        let mut sums = RunningSums::new(count);
        let mut key = Vec::new();
        unflushed::each_delta(site, R::DELTAS, |delta| {
            delta.read_key(&mut key);
            if self.scope.days.contains(FiledDay(delta.tag() as i32)) && self.scope.covers(&key) {
                sums.add(&key, delta.get(COUNT));
            }
        })?;
        Ok(sums.into_bounds())
    }
}

impl<R: Ranked> ListQuery for Top<R> {
    type Answer = Bounds;
    type Unflushed = Bounds;

    const DELTAS: Kind = R::DELTAS;

    fn tables(settings: &Settings) -> Vec<Table> {
        R::tables(settings)
    }

    fn load(&self, site: &Site, db: &mut Db) -> Result<Bounds> {
        R::leaders(site, db, &self.scope, self.length + SPARE_LEADERS)
    }

    fn apply(&self, _: &Site, bounds: &mut Bounds, deltas: &[RecordCopy]) {
        let gains = deltas
            .chunk_by(|one, next| one.key == next.key)
            .filter(|same| self.scope.covers(&same[0].key))
            .map(|same| (&same[0].key[..], total_of::<R>(same, self.scope.days)))
            .filter(|&(_, gain)| gain > 0);
        bounds.raise(gains, self.room());
    }

    fn join(&self, one: Bounds, other: Bounds) -> Bounds {
        one.plus(&other, self.room())
    }

    fn scan(&self, site: &Site) -> Result<Bounds> {
        self.unflushed_leaders(site, self.length + SPARE_UNFLUSHED)
    }

    fn prefix(&self) -> &[u8] {
        &self.scope.prefix
    }
}
