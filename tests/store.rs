//! The store against a plain map, without PHP.

use std::collections::BTreeMap;
use tally::error::Error;
use tally::features::counters::kind::{HITS, SITE_HITS};
use tally::features::limits::kind::{LIMIT, NOTIFICATION};
use tally::features::members::kind::MEMBER;
use tally::outbox::kind::MAIL;
use tally::site::kind::CACHE;
use tally::store::{Lifetime, Opening, Store};
use tally::sys::clock::Clock;
use tally::sys::folder::Folder;
use tally::time::UnixTime;

fn open(folder: &tempfile::TempDir, max_bytes: u64) -> Store {
    let folder = Folder::create(folder.path()).expect("a folder");
    Store::open(
        &folder,
        Opening {
            max_bytes,
            kinds: tally::operate::FEATURES.kinds(),
            create_for: Some("test"),
        },
    )
    .expect("a store")
}

#[test]
fn steps_happen_wholly_or_not_at_all_whichever_handle_makes_them() {
    let seed = std::env::var("TALLY_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut random, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
    // The smaller handle has to map the file anew as the larger one grows it.
    let stores = [open(&folder, 4 << 20), open(&folder, 12 << 20)];
    let (mut model, mut refusals) = (BTreeMap::<(Vec<u8>, u32), (Vec<u64>, i64)>::new(), 0);
    for now in 1..60_000 {
        let store = &stores[usize::from(random.u8(..) > 40)];
        store.clock.set(Clock::frozen_at(UnixTime(now)));
        let bytes = random
            .u32(..3000)
            .to_string()
            .repeat(random.usize(..4))
            .into_bytes();
        let (key, gives_up) = (store.key(&bytes), random.u8(..) < 30);
        let changes: Vec<_> = (0..random.usize(1..4))
            .map(|_| {
                let value = vec![random.u64(..); [1, 1, 9, 500][random.usize(..4)]];
                (
                    random.u32(..3),
                    (random.u8(..) > 60).then(|| (value, now + random.i64(1..40_000))),
                )
            })
            .collect();
        let outcome = store.step(key.shard(), |step| {
            for (tag, change) in &changes {
                match (change, step.find(LIMIT, key, *tag)?) {
                    (Some((value, expire)), _) => {
                        _ = step.replace(
                            LIMIT,
                            key,
                            *tag,
                            Lifetime::Expires(UnixTime(*expire)),
                            value,
                        )?
                    }
                    (None, Some(record)) => step.remove(record),
                    (None, None) => {}
                }
            }
            if gives_up { Err(Error::Stuck) } else { Ok(()) }
        });
        refusals += u32::from(matches!(outcome, Err(Error::Full(_))));
        for (tag, change) in changes.into_iter().filter(|_| outcome.is_ok()) {
            model.remove(&(bytes.clone(), tag));
            model.extend(change.map(|change| ((bytes.clone(), tag), change)));
        }
        if now % 5000 == 0 {
            store.tidy();
            model.retain(|_, (_, expire)| *expire > now);
            let copies = store.copies(LIMIT).unwrap().into_iter();
            let stored: BTreeMap<_, _> = copies
                .map(|copy| ((copy.key, copy.tag), copy.value))
                .collect();
            assert!(
                stored
                    .iter()
                    .eq(model.iter().map(|(key, (value, _))| (key, value))),
                "seed {seed}, step {now}"
            );
            assert_eq!(
                store.verify().unwrap(),
                (model.len() as u64, Vec::new()),
                "seed {seed}"
            );
            assert_eq!(store.take_notices(), Vec::<String>::new());
        }
    }
    assert!(
        refusals > 100 && stores[0].file_bytes() > 4 << 20,
        "the store was never full, or never grew"
    );
}

#[test]
fn floods_of_three_kinds_leave_room_for_a_fourth_and_for_mail() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(&folder, 4 << 20);
    let insert = |kind, number: u32| {
        let bytes = number.to_le_bytes();
        let key = store.key(&bytes);
        store
            .step(key.shard(), |step| {
                step.insert(kind, key, 0, Lifetime::Kept, &[1]).map(drop)
            })
            .is_ok()
    };
    for kind in [HITS, LIMIT, CACHE] {
        assert!(
            (1000..100_000).contains(&(0..100_000).filter(|&number| insert(kind, number)).count()),
            "{kind:?}"
        );
    }
    assert!(
        (0..5).all(|number| insert(MEMBER, number))
            && (0..20).all(|number| insert(SITE_HITS, number))
    );
    store
        .step(0, |step| {
            step.insert_blob(MAIL, step.key(b"mail"), Lifetime::Kept, &[7; 128 << 10])
        })
        .unwrap();
    assert!(store.file_bytes() <= 4 << 20);
}

/// One shard's index stands for all 64: it is full at 98,304 records, as they all are at 6 million.
#[test]
fn a_flood_that_fills_the_index_shows_in_the_fill_and_starves_no_other_kind() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(&folder, 4 << 30);
    let insert = |kind, number: u32| {
        let bytes = number.to_le_bytes();
        store.step(0, |step| {
            step.insert(kind, store.key(&bytes), 0, Lifetime::Kept, &[1])
                .map(drop)
        })
    };
    let flood = |kind| (0..).take_while(|&n| insert(kind, n).is_ok()).count();

    assert!((0..90_000).all(|number| insert(HITS, number).is_ok()));
    assert!((0.9..1.0).contains(&store.fill(HITS)));
    let more = (90_000..).take_while(|&n| insert(HITS, n).is_ok());
    assert_eq!(more.count(), 8304);
    assert_eq!(store.fill(HITS), 1.0);
    let refusal = insert(HITS, u32::MAX).unwrap_err().to_string();
    assert!(refusal.contains("flush") && !refusal.contains("max_size"));
    assert!(refusal.ends_with(&store.fullest().remedy));

    for kind in [LIMIT, CACHE, NOTIFICATION, MAIL, SITE_HITS] {
        assert!(store.fill(kind) < 0.01, "{kind:?}");
        // The last three share the reserve, and each leaves a third to the next.
        assert!(flood(kind) > 500, "{kind:?}");
        assert_eq!(store.fill(kind), 1.0, "{kind:?}");
    }
    assert_eq!(store.fullest().kind, HITS);
    assert_eq!(store.verify().unwrap().1, Vec::<String>::new());
}

#[test]
fn the_next_user_rolls_back_a_step_whose_holder_never_finished() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(&folder, 4 << 20);
    let key = store.key(b"key");
    let write = |values: &[u64], finishes: bool| {
        store.step(key.shard(), |step| {
            for &value in values {
                step.replace(HITS, key, 0, Lifetime::Kept, &[value])?;
            }
            assert!(finishes, "the holder dies");
            Ok(())
        })
    };
    write(&[1], true).unwrap();
    // A word that was changed twice comes back only if the last change is undone first.
    for values in [&[2][..], &[2, 3]] {
        let died = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| write(values, false)));
        assert!(died.is_err());
        assert_eq!(store.copies(HITS).unwrap()[0].value, [1]);
    }
}

#[test]
fn extending_a_record_never_shortens_its_life() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(&folder, 4 << 20);
    let key = store.key(b"key");
    let lifetimes = store.step(key.shard(), |step| {
        let record = step.insert(LIMIT, key, 0, Lifetime::Expires(UnixTime(200)), &[1])?;
        Ok([100, 300].map(|time| {
            step.extend(record, UnixTime(time));
            record.lifetime()
        }))
    });
    let expected = [200, 300].map(|time| Lifetime::Expires(UnixTime(time)));
    assert_eq!(lifetimes.unwrap(), expected);
}

#[test]
fn the_key_of_a_removed_record_is_not_in_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(&folder, 4 << 20);
    let key = store.key(b"ann@example.org");
    let is_in_the_file = || {
        let bytes = std::fs::read(&store.path).unwrap();
        bytes.windows(key.bytes.len()).any(|part| part == key.bytes)
    };
    // A second record keeps the page in use.
    let inserted = store.step(key.shard(), |step| {
        step.insert(HITS, step.key(b"other"), 0, Lifetime::Kept, &[1])?;
        step.insert(HITS, key, 0, Lifetime::Kept, &[1]).map(drop)
    });
    inserted.unwrap();
    assert!(is_in_the_file());

    let removed = store.step(key.shard(), |step| step.remove_all(HITS, key));
    removed.unwrap();
    assert!(!is_in_the_file());
}
