//! Races between two processes under the model checker, which has ARM's weak memory order where emulation does not.
//!
//! Each race must go right in every run, and go wrong in some run once all orderings are relaxed.

mod lock;
mod lock_free;

use super::{Field, HasFields, Kind, Lifetime, Record, Step, Store};
use crate::error::Result;
use crate::site::Site;
use crate::sys::clock::Clock;
use crate::sys::model_check::{Orderings, Race};
use crate::testing::TestSite;
use crate::time::UnixTime;
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::rc::Rc;

const KIND: Kind = Kind::numbered(2);
const KEY: &[u8] = b"key";
const FIRST: Field<u64> = Field::at(0);
const SECOND: Field<u64> = Field::at(1);
const VALUE_WORDS: usize = 2;

/// Two processes on one store.
#[derive(Clone, Copy)]
struct Pair {
    one: &'static Site,
    other: &'static Site,
}

/// The store's folder is removed when `test` is over. The mappings stay, since a race borrows them for ever.
fn with_a_pair(test: impl FnOnce(Pair)) {
    let site = TestSite::new(&[]);
    // Every run must do the same. So the shards are built and the file has grown beforehand, and the clock stands
    // still.
    site.store.repair().unwrap();
    insert(&site.store, Lifetime::Expires(UnixTime(1)));
    site.store.tidy();
    let [one, other] = [(); 2].map(|()| &*Box::leak(Box::new(site.neighbour())));
    for side in [one, other] {
        side.set_clock(Clock::frozen_at(site.now()));
    }
    test(Pair { one, other });
}

impl Pair {
    /// Every run must end in one of `expected`, and each of those must occur.
    #[track_caller]
    fn race<A: 'static, B: 'static, Outcome: Ord + Debug + 'static>(
        self,
        first: impl Fn(&'static Site) -> A + Copy + 'static,
        second: impl Fn(&'static Site) -> B + Copy + 'static,
        judge: impl Fn(A, B) -> Outcome + Copy + 'static,
        expected: impl IntoIterator<Item = Outcome>,
    ) {
        let expected = Rc::new(BTreeSet::from_iter(expected));
        let outcomes = |orderings| {
            let race = Race {
                mappings: [self.one.store.header(), self.other.store.header()],
                first: move || first(self.one),
                second: move || second(self.other),
                judge,
            };
            race.outcomes(orderings, expected.clone())
        };
        assert_eq!(outcomes(Orderings::AsWritten), *expected);
        assert!(
            !outcomes(Orderings::AllRelaxed).is_subset(&expected),
            "the race does not depend on the orderings"
        );
    }
}

fn insert(store: &Store, lifetime: Lifetime) {
    let key = store.key(KEY);
    store
        .step(key.shard(), |step| {
            step.insert(KIND, key, 0, lifetime, &[10, 20]).map(drop)
        })
        .unwrap();
}

/// Runs a step on the record. None if there is no such record.
fn with_record<'s, T>(
    store: &'s Store,
    change: impl Fn(&mut Step<'s>, Record<'s>) -> T,
) -> Result<Option<T>> {
    let key = store.key(KEY);
    store.step(key.shard(), |step| {
        Ok(step.find(KIND, key, 0)?.map(|record| change(step, record)))
    })
}

fn read(store: &Store) -> Option<[u64; 2]> {
    with_record(store, |_, record| [record.get(FIRST), record.get(SECOND)]).ok()?
}

fn is_sound(store: &Store) -> bool {
    store
        .verify()
        .is_ok_and(|(_, problems)| problems.is_empty())
}
