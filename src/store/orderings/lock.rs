//! The lock and the undo list.

use super::*;
use crate::store::format::shard;
use crate::store::record::{CHECK, VALUE};
use crate::store::words::Word;
use crate::sys::lock::UNLOCKED;

fn add_one(step: &mut Step, record: Record) {
    step.set(record, FIRST, record.get(FIRST) + 1);
}

fn add_in_a_full_step(site: &Site) -> bool {
    with_record(&site.store, add_one) == Ok(Some(()))
}

fn add_by_the_fast_path(site: &Site) -> bool {
    let key = site.store.key(KEY);
    let added = site
        .store
        .fast_step((KIND, 0, VALUE_WORDS), key, |step, record| {
            add_one(step, record);
            Some(())
        });
    added.is_some() || add_in_a_full_step(site)
}

#[test]
fn a_fast_path_and_a_full_step_lose_no_change() {
    with_a_pair(|pair| {
        let store = &pair.one.store;
        insert(store, Lifetime::Kept);
        pair.race(
            add_by_the_fast_path,
            add_in_a_full_step,
            |one, other| (one && other, read(store), is_sound(store)),
            [(true, Some([12, 20]), true)],
        );
    });
}

#[test]
fn a_glance_sees_all_of_a_step_or_none() {
    with_a_pair(|pair| {
        insert(&pair.one.store, Lifetime::Kept);
        let change_both = |site: &Site| {
            with_record(&site.store, |step, record| {
                step.overwrite(record, &[11, 21])
            })
        };
        let glance = |site: &Site| {
            let key = site.store.key(KEY);
            site.store.glance(key.shard(), |glance| {
                let record = glance.find((KIND, 0, VALUE_WORDS), key)?;
                Some([record.get(FIRST), record.get(SECOND)])
            })
        };
        pair.race(
            change_both,
            glance,
            |_, seen| seen,
            [None, Some([10, 20]), Some([11, 21])],
        );
    });
}

#[test]
fn whoever_takes_over_an_abandoned_step_undoes_all_of_it() {
    with_a_pair(|pair| {
        let store = &pair.one.store;
        insert(store, Lifetime::Kept);
        let abandon = |site: &Site| {
            let key = site.store.key(KEY);
            if let Some(mut step) = Step::try_begin(site.store.shard(key.shard()).unwrap())
                && let Ok(Some(record)) = step.find(KIND, key, 0)
            {
                step.set(record, FIRST, 11);
            }
        };
        // It begins once the lock has been taken, so that it leaves no repair for the final check.
        let take_over = |site: &Site| {
            let shard = site.store.shard(site.store.key(KEY).shard()).unwrap();
            while shard.lock_word().load(std::sync::atomic::Ordering::Relaxed) == UNLOCKED {
                crate::sys::atomic::pause(1);
            }
            read(&site.store)
        };
        pair.race(abandon, take_over, |(), seen| seen, [Some([10, 20])]);
    });
}

/// A kill, or the kernel as it writes a page back, meets a step at any moment and takes no lock. It reads here from the
/// last write to the first, so each word that it finds new implies that those before are new too.
#[test]
fn a_word_changes_only_after_the_undo_list_and_the_check_say_so() {
    with_a_pair(|pair| {
        insert(&pair.one.store, Lifetime::Kept);
        let found = with_record(&pair.other.store, |step, record| (step.shard, record));
        let (shard, record) = found.unwrap().unwrap();
        let earlier_check = record.head[CHECK].get();
        let watch = move |_: &Site| {
            let is_changed = record.get(FIRST) != 10;
            let is_check_changed = record.head[CHECK].get() != earlier_check;
            let is_counted = shard.words[shard::UNDO_COUNT].get() != 0;
            let undo = shard.undo(0);
            let is_noted = (undo.word, undo.value, undo.check) == (VALUE, 10, earlier_check);
            (is_check_changed || !is_changed) && (is_noted || !(is_check_changed || is_counted))
        };
        pair.race(
            add_by_the_fast_path,
            watch,
            |_, is_in_order| is_in_order,
            [true],
        );
    });
}
