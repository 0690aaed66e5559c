//! Creating and opening the store file, and noticing that it has been through a reboot or lost its end.
//!
//! All of it happens under one kernel lock, and can be killed at any point and run again.

use super::format::{self, INITIAL_PAGES, MAGIC, VERSION, Word, header};
use super::{Duty, KindInfo, Store, Text, slot};
use crate::crash_point;
use crate::error::{Error, Result};
use crate::sys::clock::Clock;
use crate::sys::folder::Folder;
use crate::sys::lock::{Held, Token};
use crate::sys::mapping::{Mapping, PAGE_BYTES};
use crate::sys::{self};
use crate::time::{Seconds, UnixTime};
use rapidhash::v3::RapidSecrets;
use std::fs::{File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

pub const FILE_NAME: &str = "store";
const OPEN_WAIT: Duration = Duration::from_millis(1000);

#[derive(Clone, Copy)]
pub struct Opening<'a> {
    pub max_bytes: u64,
    pub kinds: &'static [KindInfo],
    /// The database that a new store will belong to. With None, a missing store is an error.
    pub create_for: Option<&'a str>,
}

enum Header {
    Empty,
    Sound { seed: u64 },
    Newer(u32),
    Damaged,
}

impl Store {
    pub fn open(folder: &Folder, opening: Opening) -> Result<Self> {
        let mut set_aside = None;
        for _ in 0..4 {
            if let Some(store) = Self::try_open(folder, opening, &mut set_aside)? {
                if store.is_retired() {
                    store.set(slot::IS_RETIRED, false); // It was moved here, or moved back.
                }
                if let Some(name) = set_aside {
                    store.notice(&format!(
                        "had a damaged header; it is set aside as {name}, and a new one begun"
                    ));
                }
                return Ok(store);
            }
        }
        Err(Error::Busy("replacing the store"))
    }

    /// None if the file was replaced meanwhile, or has just been set aside.
    fn try_open(
        folder: &Folder,
        opening: Opening,
        set_aside: &mut Option<String>,
    ) -> Result<Option<Self>> {
        let path = folder.path.join(FILE_NAME);
        let failed = |cause| Error::file("open", &path, cause);
        let disturbances = sys::disturbances();
        let file = match opening.create_for {
            None if set_aside.is_none() => folder
                .file(FILE_NAME)?
                .ok_or_else(|| Error::NoStore(path.display().to_string()))?,
            _ => folder.create_file(FILE_NAME)?,
        };
        let Some(second) = folder.file(FILE_NAME)? else {
            return Ok(None);
        };
        let identity = second.metadata().map_err(failed)?;
        let max_pages = (opening.max_bytes / PAGE_BYTES as u64) as u32;
        let mut store = Self {
            token: Token::new(second).map_err(failed)?,
            map: Mapping::new(file, max_pages).map_err(failed)?,
            secrets: RapidSecrets::seed(0),
            max_pages,
            kinds: opening.kinds,
            bookmarks: std::array::from_fn(|_| Default::default()),
            disturbances,
            notices: Default::default(),
            clock: Default::default(),
            path: path.clone(),
        };
        // A store in good order needs no lock, so a process stopped while opening it holds nobody up.
        if let Header::Sound { seed } = read_header(store.map.file()).map_err(failed)? {
            store.secrets = RapidSecrets::seed(seed);
            if store.is_at_path(&identity) && store.is_whole()? && store.is_of_this_boot(&identity)
            {
                store.token.announce().map_err(failed)?;
                return Ok(Some(store));
            }
        }

        let held = store.hold_for_opening()?;
        if !store.is_at_path(&identity) {
            return Ok(None);
        }
        let (seed, is_new) = match read_header(store.map.file()).map_err(failed)? {
            Header::Sound { seed } => (seed, false),
            Header::Empty => (
                store
                    .write_header(opening.create_for.unwrap_or_default())
                    .map_err(failed)?,
                true,
            ),
            Header::Newer(version) => {
                return Err(Error::File(format!(
                    "the store {} has format {version}, and this Tally reads format {VERSION}; upgrade Tally",
                    path.display()
                )));
            }
            Header::Damaged => {
                let name = format!(
                    "{FILE_NAME}.damaged-{}-{:04x}",
                    Clock::REAL.now(),
                    sys::random() as u16
                );
                folder.rename(FILE_NAME, &name)?;
                *set_aside = Some(name);
                return Ok(None);
            }
        };
        drop(held);
        store.secrets = RapidSecrets::seed(seed);
        store.settle(&identity, is_new)?;
        Ok(Some(store))
    }

    /// A process waits out a stopped opener once, and after that only looks.
    fn hold_for_opening(&self) -> Result<Held<'_>> {
        static HAS_WAITED: AtomicBool = AtomicBool::new(false);
        let held = self.hold(
            Duty::OPEN,
            if HAS_WAITED.load(Relaxed) {
                Duration::ZERO
            } else {
                OPEN_WAIT
            },
        );
        HAS_WAITED.store(held.is_none(), Relaxed);
        held.ok_or(Error::Busy("opening the store"))
    }

    /// Finishes creation, or recovers from a reboot or truncation.
    fn settle(&self, identity: &Metadata, is_new: bool) -> Result<()> {
        let _held = self.hold_for_opening()?;
        crash_point!("create-header-written");
        let (announced, whole) = (self.header()[header::PAGES].get(), self.is_whole()?);
        if !whole && announced != 0 && !is_new {
            self.notice("was cut short; the records that are left are kept");
        }
        // Copying a file can leave holes, and touching one on a full disk would fail.
        let pages = self.measure()?.max(INITIAL_PAGES);
        self.extend("reserve room for", 0, pages)?;
        // Containers can have boot ids of their own, so a process that is still here outweighs the id.
        if !whole || (!self.is_of_this_boot(identity) && self.token.is_alone()) {
            self.recover()?;
            crash_point!("recover-finished");
            self.header()[header::PAGES].put(pages.into());
            self.header()[header::BOOT].put(self.boot_stamp(identity));
        }
        self.token
            .announce()
            .map_err(|cause| Error::file("lock", &self.path, cause))
    }

    /// One write of one page, so the file is either empty or has a whole header. Returns the seed.
    fn write_header(&self, database: &str) -> std::io::Result<u64> {
        let seed = sys::random();
        let mut words = [0; PAGE_BYTES / 8];
        words[..4].copy_from_slice(&[MAGIC, format::guard(VERSION as u32), seed, !seed]);
        words[slot::CREATED_AT.position] = Clock::REAL.now().0 as u64;
        let text = &mut words[Text::DATABASE.words()];
        text.iter_mut()
            .zip(super::with_bytes(&[], database.as_bytes()))
            .for_each(|(word, value)| *word = value);
        crash_point!("create-file-empty");
        self.map
            .file()
            .write_all_at(words.map(u64::to_le_bytes).as_flattened(), 0)?;
        self.map.measure().map(|_| seed)
    }

    fn is_whole(&self) -> Result<bool> {
        let announced = self.header()[header::PAGES].get(); // Read first: the file grows before it says so.
        Ok((u64::from(INITIAL_PAGES)..=u64::from(self.measure()?)).contains(&announced))
    }

    /// The inode is part of it since a copy, like a power cut, can hold pages of different ages.
    fn boot_stamp(&self, identity: &Metadata) -> u64 {
        self.mix(self.key(&sys::boot_id()).hash, identity.ino())
    }

    fn is_of_this_boot(&self, identity: &Metadata) -> bool {
        self.header()[header::BOOT].get() == self.boot_stamp(identity) && !sys::boot_id().is_empty()
    }

    fn is_at_path(&self, identity: &Metadata) -> bool {
        let same = |other: std::io::Result<Metadata>| {
            other.is_ok_and(|other| (other.dev(), other.ino()) == (identity.dev(), identity.ino()))
        };
        same(self.path.symlink_metadata()) && same(self.map.file().metadata())
    }

    /// Whether this is still the file that new processes would open. One process asks the kernel every two
    /// seconds, and the others take its word.
    pub fn is_current(&self, now: UnixTime) -> bool {
        let sound = self.header()[header::MAGIC].get() == MAGIC && !self.is_disturbed();
        if sound && self.claim(slot::PATH_CHECK_AT, now, Seconds(2)) {
            let in_place = self
                .map
                .file()
                .metadata()
                .is_ok_and(|identity| self.is_at_path(&identity));
            self.set(slot::IS_RETIRED, !in_place);
            if !self.is_whole().unwrap_or(false) {
                return false;
            }
        }
        sound && !self.is_retired()
    }

    pub fn is_retired(&self) -> bool {
        self.get(slot::IS_RETIRED)
    }
}

fn read_header(file: &File) -> std::io::Result<Header> {
    let mut bytes = [[0; 8]; 4];
    match file.metadata()?.len() {
        0 => return Ok(Header::Empty),
        len if len < PAGE_BYTES as u64 => return Ok(Header::Damaged),
        _ => file.read_exact_at(bytes.as_flattened_mut(), 0)?,
    }
    let words = bytes.map(u64::from_le_bytes);
    let seed = words[header::SEED];
    Ok(
        match format::unguard(words[header::VERSION]).filter(|_| words[header::MAGIC] == MAGIC) {
            Some(version) if u64::from(version) > VERSION => Header::Newer(version),
            Some(_) if seed == !words[header::SEED_INVERTED] => Header::Sound { seed },
            _ => Header::Damaged,
        },
    )
}
