//! The store's reader, on a file with damage anywhere.

use std::sync::LazyLock;
use tally::store::{Kind, Lifetime, Opening, Store};
use tally::sys::folder::Folder;
use tally::time::UnixTime;

const DELTAS: Kind = Kind::numbered(2);
const OTHERS: Kind = Kind::numbered(3);
/// Of format 2, in which the head of a chain is split over several words.
const NEW: Kind = Kind::numbered(44);

fn open(folder: &tempfile::TempDir) -> tally::error::Result<Store> {
    Store::open(
        &Folder::create(folder.path())?,
        Opening {
            max_bytes: 4 << 20,
            kinds: &[],
            create_for: Some("fuzz"),
        },
    )
}

/// Inserts, changes and removes records of a few shards, so that most of a patch lands on pages in use.
fn exercise(store: &Store) {
    for number in 0..120u8 {
        let (bytes, kind) = (
            [number; 9],
            [DELTAS, OTHERS, DELTAS, NEW][usize::from(number % 4)],
        );
        let (key, lifetime) = (
            store.key(&bytes),
            if number % 3 == 0 {
                Lifetime::Expires(UnixTime(1))
            } else {
                Lifetime::Kept
            },
        );
        let _ = store.step(usize::from(number % 3), |step| {
            match step.find(kind, key, 0)? {
                Some(_) if number % 4 == 0 => step.remove_all(kind, key),
                _ => step
                    .replace(kind, key, 0, lifetime, &vec![1; usize::from(number)])
                    .map(drop),
            }
        });
    }
}

/// The input is a list of patches to a sound store: a page, a word, a byte in it and a value.
pub fn store(bytes: &[u8]) {
    let scratch = || tempfile::tempdir_in("/dev/shm").expect("a folder");
    static SOUND: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let folder = tempfile::tempdir().expect("a folder");
        exercise(&open(&folder).expect("a new store"));
        std::fs::read(folder.path().join("store")).expect("its file")
    });
    let (folder, (early, late)) = (scratch(), bytes.split_at(bytes.len() / 10 * 5));
    let path = folder.path().join("store");
    let patch = |patches: &[u8]| {
        let file = std::fs::File::options()
            .write(true)
            .open(&path)
            .expect("the file");
        for &[page, high, low, _, value] in patches.as_chunks().0 {
            let page = u64::from(if page % 32 < 5 {
                page % 32
            } else {
                page % 32 + 61
            });
            let place = page * 4096 + u64::from(u16::from_be_bytes([high, low]) % 4096);
            std::os::unix::fs::FileExt::write_all_at(&file, &[value], place).expect("a patch");
        }
    };
    std::fs::write(&path, &*SOUND).expect("a copy");
    patch(early);
    let Ok(store) = open(&folder) else { return };
    store.tidy(); // A copy is rebuilt when it is opened, so the rest of the damage comes after that.
    patch(late);
    exercise(&store);
    let _ = (store.copies(DELTAS), store.tidy(), store.verify());
    store.repair().expect("any store can be repaired");
    assert_eq!(store.verify().expect("a verdict").1, Vec::<String>::new());
}
