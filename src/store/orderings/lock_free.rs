//! What is read with no lock: the board, the owner table and the heads of chains.

use super::*;
use crate::site::Timer;
use crate::store::owner::Use;
use crate::store::words::Word;
use crate::store::{Slot, Text};
use crate::time::Seconds;

const TIMER: Timer = Timer {
    slot: Slot::numbered(200),
    kind: KIND,
    longest_pause: Seconds::MINUTE,
};

fn add_work(site: &Site) {
    let key = site.store.key(KEY);
    let _ = site.store.step(key.shard(), |step| {
        step.insert(KIND, key, 0, Lifetime::Kept, &[10, 20])?;
        site.store.make_due(TIMER.slot);
        Ok(())
    });
}

#[test]
fn work_that_is_added_as_a_timer_is_paused_is_found_or_stays_due() {
    with_a_pair(|pair| {
        let pause_and_look = |site: &Site| {
            TIMER.pause(site);
            TIMER.has_records(site)
        };
        pair.race(
            add_work,
            pause_and_look,
            move |(), is_found| is_found || TIMER.has_run_out(pair.one),
            [true],
        );
    });
}

#[test]
fn a_reader_that_misses_an_acknowledged_delta_sees_the_new_flush_sequence() {
    with_a_pair(|pair| {
        let store = &pair.one.store;
        insert(store, Lifetime::Sealed(1));
        let earlier_sequence = store.flush_sequence(KIND);
        let acknowledge = |site: &Site| {
            site.store.advance_flush_sequence(KIND);
            let key = site.store.key(KEY);
            site.store.step(key.shard(), |step| {
                for record in step.with_key(key)? {
                    step.remove(record);
                }
                Ok(())
            })
        };
        let read_deltas = move |site: &Site| {
            let has_delta = site
                .store
                .copies_of(KIND, KEY)
                .is_ok_and(|deltas| deltas.len() == 1);
            has_delta || site.store.flush_sequence(KIND) != earlier_sequence
        };
        pair.race(acknowledge, read_deltas, |_, is_warned| is_warned, [true]);
    });
}

#[test]
fn a_page_passes_from_shard_to_shard_with_no_write_left_behind() {
    with_a_pair(|pair| {
        let store = &pair.one.store;
        let number = store.shard(1).unwrap().claim(Use::Index).unwrap().unwrap();
        let write_and_release = move |site: &Site| {
            site.store.page(number).unwrap()[9].put(1);
            site.store.release_page(number)
        };
        let claim_and_read = move |site: &Site| {
            let claimed = site.store.shard(2).unwrap().claim(Use::Index).unwrap();
            (claimed == Some(number)).then(|| site.store.page(number).unwrap()[9].get())
        };
        pair.race(
            write_and_release,
            claim_and_read,
            |_, seen| seen,
            [None, Some(1)],
        );
    });
}

#[test]
fn a_text_has_its_bytes_before_its_length() {
    with_a_pair(|pair| {
        const TEXT: Text = Text::numbered(1);
        pair.race(
            |site| site.store.set_text(TEXT, "two words"),
            |site| site.store.text(TEXT),
            |(), seen| seen,
            ["".into(), "two words".into()],
        );
    });
}

/// Readers and the flusher pass over a shard whose count of pages is 0.
#[test]
fn whoever_sees_that_a_writer_has_finished_sees_its_chain() {
    with_a_pair(|pair| {
        const HAS_FINISHED: Slot<bool> = Slot::numbered(201);
        let write = |site: &Site| {
            insert(&site.store, Lifetime::Kept);
            site.store.set(HAS_FINISHED, true);
        };
        let look = |site: &Site| {
            !site.store.get(HAS_FINISHED) || site.store.shards_with(KIND).count() == 1
        };
        pair.race(write, look, |(), is_seen| is_seen, [true]);
    });
}

#[test]
fn whoever_sees_a_slot_that_was_set_sees_one_that_was_raised_before() {
    with_a_pair(|pair| {
        const COUNT: Slot<u64> = Slot::numbered(202);
        const HAS_COUNTED: Slot<bool> = Slot::numbered(203);
        let write = |site: &Site| {
            site.store.add(COUNT, 1);
            site.store.set(HAS_COUNTED, true);
        };
        let read = |site: &Site| (site.store.get(HAS_COUNTED), site.store.get(COUNT));
        pair.race(
            write,
            read,
            |(), seen| seen,
            [(false, 0), (false, 1), (true, 1)],
        );
    });
}
