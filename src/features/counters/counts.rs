//! Cached reads of any counts that are kept by key and day: a key's hits, the site's, or a referrer's.

use super::day_table::{days_of_key, sums_of_keys};
use super::days::Days;
use super::record::{self, COUNT, VALUE_WORDS, count};
use super::sums;
use crate::cache::{Address, Header, KeyQuery, Word, per_key};
use crate::db::{Db, Table, TableName, WaitBudget};
use crate::error::Result;
use crate::settings::Settings;
use crate::site::{FiledDay, Site};
use crate::store::{FitsWord, Glance, HasFields, Kind, RecordCopy};
use crate::time::Day;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;

/// Where some counts are. The methods' defaults are for a table of `name`, `day` and `count`.
pub trait Counts: Clone + PartialEq {
    const DELTAS: Kind;
    const TABLE: TableName;
    /// All deltas count for the empty key.
    const IS_SITE_WIDE: bool = false;

    /// Those that are created if a query misses one.
    fn tables(settings: &Settings) -> Vec<Table>;

    fn day_of(delta: &RecordCopy) -> FiledDay {
        record::day_of(delta)
    }

    /// One sum for each key, from the database.
    fn totals_in_database(db: &mut Db, keys: &[&[u8]], days: Days) -> Result<Vec<i64>> {
        sums_of_keys(db, Self::TABLE, keys, days)
    }

    fn stored_days(db: &mut Db, key: &[u8], days: Days) -> Result<Vec<(Day, i64)>> {
        days_of_key(db, Self::TABLE, key, days)
    }
}

/// The query for a key's total over some days.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Total<C>(Word<Days>, PhantomData<C>);

impl<C: Counts> Total<C> {
    #[inline(always)]
    pub fn on(days: Days) -> Self {
        Self(Word(days), PhantomData)
    }

    #[inline(always)]
    fn days(&self) -> Days {
        let Self(Word(days), _) = self;
        *days
    }

    /// For a fast path: the total in a cached entry, with the header that says which batch it includes.
    #[inline(always)]
    pub fn flushed(&self, (header, [days, total]): (Header, [u64; 2])) -> Option<(i64, Header)> {
        (days == self.days().to_word()).then_some((total as i64, header))
    }

    /// The fast path. None if the total takes more than a glance at the key's shard.
    #[inline(always)]
    pub fn if_fresh(&self, site: &Site, key: &[u8]) -> Option<i64> {
        self.at_a_glance(
            site,
            key,
            #[inline(always)]
            |address, glance| address.fresh_words(glance),
        )
    }

    /// The total by the key's cached entry, however old that is. 0 if there is none.
    pub fn last_known(&self, site: &Site, key: &[u8]) -> i64 {
        let total = self.at_a_glance(site, key, |address, glance| address.words(glance));
        total.unwrap_or(0)
    }

    #[inline(always)]
    fn at_a_glance(
        &self,
        site: &Site,
        key: &[u8],
        entry: impl Fn(&Address, Glance) -> Option<(Header, [u64; 2])>,
    ) -> Option<i64> {
        let key = site.store.key(key);
        let address = Address::of_key(site, C::DELTAS, Self::TOPIC, key, self.tag(site));
        site.store.glance(
            address.shard,
            #[inline(always)]
            |glance| {
                let (mut total, header) = self.flushed(entry(&address, glance)?)?;
                glance.each(
                    (C::DELTAS, VALUE_WORDS),
                    key,
                    #[inline(always)]
                    |delta| {
                        let is_on_the_days = self.days().contains(FiledDay(delta.tag() as i32));
                        if is_on_the_days && !header.includes(delta.lifetime().batch()) {
                            total = total.saturating_add(delta.get(COUNT));
                        }
                    },
                )?;
                Some(total)
            },
        )
    }

    /// One total for each key. It is as [`per_key::get_many`], after the fast path has been tried.
    pub fn of_each(&self, site: &Site, budget: WaitBudget, keys: &[&[u8]]) -> Result<Vec<i64>> {
        let mut totals = Vec::with_capacity(keys.len());
        let mut unknown = BTreeSet::new();
        for &key in keys {
            if budget == WaitBudget::Page
                && let Some(total) = self.if_fresh(site, key)
            {
                totals.push(total);
            } else {
                totals.push(0);
                unknown.insert(key);
            }
        }
        if !unknown.is_empty() {
            let answers = per_key::get_many(site, budget, self, &unknown)?;
            for (total, key) in totals.iter_mut().zip(keys) {
                *total = answers.get(key).map_or(*total, |&Word(answer)| answer);
            }
        }
        Ok(totals)
    }
}

impl<C: Counts> KeyQuery for Total<C> {
    type Answer = Word<i64>;

    const DELTAS: Kind = C::DELTAS;
    const TOPIC: u8 = b't';
    const IS_SITE_WIDE: bool = C::IS_SITE_WIDE;

    fn tables(settings: &Settings) -> Vec<Table> {
        C::tables(settings)
    }

    fn load(
        &self,
        _: &Site,
        db: &mut Db,
        keys: &[&[u8]],
        _: &[RecordCopy],
    ) -> Result<Vec<Word<i64>>> {
        let totals = C::totals_in_database(db, keys, self.days())?;
        Ok(totals.into_iter().map(Word).collect())
    }

    fn apply(&self, _: &Site, Word(total): &mut Word<i64>, deltas: &[RecordCopy]) {
        *total = total.saturating_add(total_of::<C>(deltas, self.days()));
    }

    #[inline(always)]
    fn tag(&self, _: &Site) -> u32 {
        self.days().tag()
    }
}

/// What those of the deltas that are on these days add up to.
pub fn total_of<C: Counts>(deltas: &[RecordCopy], days: Days) -> i64 {
    let on_the_days = deltas
        .iter()
        .filter(|delta| days.contains(C::day_of(delta)));
    sums::total(on_the_days.map(count))
}

/// The query for a key's count on each day that has any.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ByDay<C>(Days, PhantomData<C>);

impl<C: Counts> ByDay<C> {
    pub fn on(days: Days) -> Self {
        Self(days, PhantomData)
    }
}

impl<C: Counts> KeyQuery for ByDay<C> {
    type Answer = BTreeMap<Day, i64>;

    const DELTAS: Kind = C::DELTAS;
    const TOPIC: u8 = b'd';
    const IS_SITE_WIDE: bool = C::IS_SITE_WIDE;

    fn tables(settings: &Settings) -> Vec<Table> {
        C::tables(settings)
    }

    fn load(
        &self,
        _: &Site,
        db: &mut Db,
        keys: &[&[u8]],
        _: &[RecordCopy],
    ) -> Result<Vec<Self::Answer>> {
        let Self(days, _) = *self;
        let mut answers = Vec::new();
        for key in keys {
            let mut counts = BTreeMap::new();
            for (day, count) in C::stored_days(db, key, days)? {
                sums::add(&mut counts, day, count);
            }
            answers.push(counts);
        }
        Ok(answers)
    }

    fn apply(&self, _: &Site, counts: &mut Self::Answer, deltas: &[RecordCopy]) {
        let Self(days, _) = *self;
        for delta in deltas {
            let day = C::day_of(delta);
            if days.contains(day) {
                sums::add(counts, day.roughly(), count(delta));
            }
        }
    }
}
