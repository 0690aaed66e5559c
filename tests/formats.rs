//! The migration from format 1, and later formats, on real files and kernel locks. Release 0.1.0 is played by what it
//! does to the file: it announces itself with a write lock on one byte. `scripts/torture upgrade` runs the real one.
#![allow(unsafe_code, clippy::unwrap_used)]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use tally::error::Result;
use tally::store::{Kind, KindInfo, Lifetime, Opening, Store};
use tally::sys::{clock::Clock, folder::Folder};

const OLD_KIND: Kind = Kind::numbered(12);
const NEW_KIND: Kind = Kind::numbered(13);
const KINDS: &[KindInfo] = &[KindInfo::new(NEW_KIND, "novelties", "remove some")];

// Places in the file, in bytes.
const FORMAT: u64 = 8;
const EPOCH: u64 = 32;
const BOOT: u64 = 40;
const MIN_WRITER: u64 = 56;
const FIRST_SHARDS_LOCK: u64 = 2 * 4096;

const AN_OLD_TOKEN: u64 = (1 << 61) + 12_345;
const AN_OLD_TOKEN_AMONG_THE_NEW: u64 = (1 << 62) - 1;

struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn open(&self, kinds: &'static [KindInfo]) -> Result<Store> {
        let opening = Opening {
            max_bytes: 32 << 20,
            kinds,
            create_for: Some("test"),
        };
        Store::open(&Folder::create(self.0.path())?, opening)
    }

    fn file(&self) -> File {
        let path = self.0.path().join("store");
        File::options().read(true).write(true).open(path).unwrap()
    }

    fn write_word(&self, place: u64, word: u64) {
        self.file()
            .write_all_at(&word.to_le_bytes(), place)
            .unwrap();
    }

    fn write_guarded(&self, place: u64, number: u32) {
        self.write_word(place, u64::from(number) | u64::from(!number) << 32);
    }

    fn with_format_1() -> Self {
        let scratch = Self::new();
        insert(&scratch.open(KINDS).unwrap(), OLD_KIND, 1).unwrap();
        scratch.write_guarded(FORMAT, 1);
        scratch.write_word(MIN_WRITER, 0);
        scratch
    }

    /// A process of 0.1.0, which lives as long as the file. None if it could not announce itself.
    fn old_process(&self, token: u64) -> Option<File> {
        let file = self.file();
        // SAFETY: all-zero is a valid `flock`, and the descriptor is open.
        let outcome = unsafe {
            let mut lock: libc::flock = std::mem::zeroed();
            lock.l_type = libc::F_WRLCK as i16;
            lock.l_start = token as i64;
            lock.l_len = 1;
            libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &mut lock)
        };
        (outcome == 0).then_some(file)
    }
}

fn insert(store: &Store, kind: Kind, number: u32) -> Result<()> {
    let bytes = number.to_le_bytes();
    let key = store.key(&bytes);
    store.step(key.shard(), |step| {
        step.insert(kind, key, 0, Lifetime::Kept, &[number.into()])
            .map(drop)
    })
}

#[test]
fn a_store_is_left_alone_until_the_last_old_process_has_gone() {
    for token in [AN_OLD_TOKEN, AN_OLD_TOKEN_AMONG_THE_NEW] {
        let scratch = Scratch::with_format_1();
        let old_process = scratch.old_process(token).unwrap();
        let bytes = || std::fs::read(scratch.0.path().join("store")).unwrap();
        let before = bytes();

        let interim = scratch.open(KINDS).unwrap();
        insert(&interim, NEW_KIND, 1).unwrap();
        assert!(interim.is_interim() && interim.is_current(Clock::REAL.now()));
        assert!(bytes() == before);
        assert!(scratch.old_process(AN_OLD_TOKEN + 1).is_some());

        drop(old_process);
        assert!(!interim.is_current(Clock::REAL.now()));
        let store = scratch.open(KINDS).unwrap();
        assert_eq!((store.is_interim(), store.format()), (false, 2));
        assert_eq!(store.copies(OLD_KIND).unwrap().len(), 1);
    }
}

#[test]
fn an_old_process_that_read_the_header_before_the_migration_is_kept_out() {
    let scratch = Scratch::with_format_1();
    let _migrated = scratch.open(KINDS).unwrap();
    assert!(scratch.old_process(AN_OLD_TOKEN).is_none());
}

#[test]
fn a_lock_that_a_dead_old_process_left_is_taken_over_after_the_migration() {
    let scratch = Scratch::with_format_1();
    scratch.write_word(FIRST_SHARDS_LOCK, AN_OLD_TOKEN);
    let store = scratch.open(KINDS).unwrap();
    let _neighbour = scratch.open(KINDS).unwrap();
    assert_eq!(store.step(0, |_| Ok(())), Ok(()));
}

#[test]
fn a_release_that_knows_no_kind_keeps_the_records_of_all_through_repair_and_reboot() {
    let kinds = || (1..=44).map(Kind::numbered);
    let scratch = Scratch::new();
    let store = scratch.open(KINDS).unwrap();
    for kind in kinds() {
        for number in 0..600 {
            insert(&store, kind, number).unwrap();
        }
    }
    drop(store);

    scratch.write_word(BOOT, 0);
    let ignorant = scratch.open(&[]).unwrap();
    ignorant.tidy();
    ignorant.repair().unwrap();
    ignorant.erase_free_room().unwrap();
    assert_eq!(ignorant.verify().unwrap(), (44 * 600, Vec::new()));
    for kind in kinds() {
        assert_eq!(ignorant.copies(kind).unwrap().len(), 600, "{kind:?}");
    }
    assert_eq!(ignorant.take_notices(), Vec::<String>::new());
}

#[test]
fn a_later_format_is_used_for_as_long_as_it_lets_this_release_write() {
    let scratch = Scratch::new();
    insert(&scratch.open(KINDS).unwrap(), NEW_KIND, 1).unwrap();
    scratch.write_guarded(FORMAT, 3);
    let running = scratch.open(KINDS).unwrap();
    insert(&running, NEW_KIND, 2).unwrap();
    assert_eq!(running.format(), 3);

    scratch.write_guarded(MIN_WRITER, 3);
    scratch.write_word(EPOCH, 77);
    let before = std::fs::read(&running.path).unwrap();
    assert!(!running.is_current(Clock::REAL.now()));
    for outcome in [insert(&running, OLD_KIND, 3), scratch.open(KINDS).map(drop)] {
        let said = outcome.unwrap_err().to_string();
        assert!(
            said.contains("has format 3") && said.ends_with("upgrade Tally"),
            "{said}"
        );
    }
    assert!(std::fs::read(&running.path).unwrap() == before);
}
