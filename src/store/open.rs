//! Creating and opening the store file, and noticing that it has been through a reboot or lost its end.
//!
//! All of it happens under one kernel lock, and can be killed at any point and run again.

use super::bookmark::Bookmark;
use super::format::{FORMAT, INITIAL_PAGES, MAGIC, header as word};
use super::header::{self, Header};
use super::words::{Word, unguard};
use super::{JobLock, KindInfo, Store, slot};
use crate::crash_point;
use crate::error::{Error, Result};
use crate::sys::folder::Folder;
use crate::sys::lock::{Held, Token};
use crate::sys::mapping::{Mapping, PAGE_BYTES};
use crate::sys::{self, clock::Clock};
use crate::time::{Seconds, UnixTime};
use rapidhash::v3::RapidSecrets;
use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

pub const FILE_NAME: &str = "store";
const OPEN_TRIES: u32 = 4;
const PATH_CHECK_EVERY: Seconds = Seconds(2);
const OPEN_WAIT: Duration = Duration::from_millis(1000);

#[derive(Clone, Copy)]
pub struct Opening<'a> {
    pub max_bytes: u64,
    pub kinds: &'static [KindInfo],
    /// The database that a new store will belong to. With None, a missing store is an error.
    pub create_for: Option<&'a str>,
}

/// What came of one try at opening the file.
enum Tried {
    Opened(Box<Store>),
    /// Another process deleted or replaced it meanwhile.
    Replaced,
    /// Its header was damaged, and it now has this name.
    SetAside(String),
}

#[derive(PartialEq, Eq)]
enum Age {
    JustCreated,
    Older,
}

impl Store {
    pub(super) fn open_file(folder: &Folder, name: &str, opening: Opening) -> Result<Self> {
        let mut set_aside_as = None;
        for _ in 0..OPEN_TRIES {
            let file = if opening.create_for.is_some() || set_aside_as.is_some() {
                folder.create_file(name)?
            } else {
                let no_store = || Error::NoStore(folder.path.join(name).display().to_string());
                folder.file(name)?.ok_or_else(no_store)?
            };
            match Self::try_open(folder, name, file, opening)? {
                Tried::Replaced => {}
                Tried::SetAside(new_name) => set_aside_as = Some(new_name),
                Tried::Opened(store) => {
                    if store.is_retired() {
                        store.set(slot::IS_RETIRED, false); // It was moved here, or moved back.
                    }
                    if let Some(new_name) = set_aside_as {
                        store.notice(&format!(
                            "had a damaged header; it is set aside as {new_name}, and a new one begun"
                        ));
                    }
                    return Ok(*store);
                }
            }
        }
        Err(Error::Busy("replacing the store"))
    }

    fn try_open(folder: &Folder, name: &str, file: File, opening: Opening) -> Result<Tried> {
        let path = folder.path.join(name);
        let failed = |cause| Error::file("open", &path, cause);
        let Some(token_file) = folder.file(name)? else {
            return Ok(Tried::Replaced);
        };
        let identity = token_file.metadata().map_err(failed)?;
        let mut store =
            Box::new(Self::unchecked(file, token_file, &path, opening).map_err(failed)?);

        // A store in good order needs no lock, so a process stopped while opening it holds nobody up.
        if let Header::Sound { seed } = header::read(store.map.file()).map_err(failed)? {
            store.take_seed(seed);
            if store.is_at_path(&identity) && store.is_whole()? && store.is_of_this_boot(&identity)
            {
                store.token.announce().map_err(failed)?;
                return Ok(Tried::Opened(store));
            }
        }

        let held = store.hold_for_opening()?;
        if !store.is_at_path(&identity) {
            return Ok(Tried::Replaced);
        }
        let (seed, age) = match header::read(store.map.file()).map_err(failed)? {
            Header::Sound { seed } => (seed, Age::Older),
            Header::Empty => {
                let database = opening.create_for.unwrap_or_default();
                let seed = header::write(store.map.file(), database).map_err(failed)?;
                store.map.measure().map_err(failed)?;
                (seed, Age::JustCreated)
            }
            Header::Newer { format } => return Err(store.too_new(format)),
            Header::Damaged => return set_aside(folder, name).map(Tried::SetAside),
        };
        drop(held);
        store.take_seed(seed);
        store.put_in_order(&identity, age)?;
        Ok(Tried::Opened(store))
    }

    /// A handle whose header has not been read, and whose hashes therefore have no seed yet.
    fn unchecked(
        file: File,
        token_file: File,
        path: &Path,
        opening: Opening,
    ) -> std::io::Result<Self> {
        let max_pages = (opening.max_bytes / PAGE_BYTES as u64) as u32;
        let disturbances = sys::disturbances().into();
        let token = Token::new(token_file)?;
        let map = Mapping::new(file, max_pages)?;
        Ok(Self {
            disturbances,
            token,
            bookmark: Bookmark::new(&map),
            map,
            secrets: RapidSecrets::seed(0),
            second_secrets: RapidSecrets::seed(0),
            max_pages,
            kinds: opening.kinds,
            notices: Default::default(),
            unmigrated: None,
            may_be_split: true.into(),
            clock: Default::default(),
            path: path.into(),
        })
    }

    /// What opens another store that exists, for the same use as this one.
    pub(super) fn opening(&self) -> Opening<'static> {
        Opening {
            max_bytes: u64::from(self.max_pages) * PAGE_BYTES as u64,
            kinds: self.kinds,
            create_for: None,
        }
    }

    /// The format that the file has now.
    pub fn format(&self) -> u32 {
        unguard(self.header()[word::FORMAT].get()).unwrap_or(FORMAT)
    }

    /// Fails if a later release has made the file one that this release would harm. Such a release also changes the
    /// epoch, so that each step of a running process comes to a repair, which asks this first.
    pub(super) fn require_writable_format(&self) -> Result<()> {
        match unguard(self.header()[word::MIN_WRITER].get()) {
            Some(least) if least > FORMAT => Err(self.too_new(self.format().max(least))),
            _ => Ok(()),
        }
    }

    fn too_new(&self, format: u32) -> Error {
        Error::File(format!(
            "the store {} has format {format}, and this Tally reads format {FORMAT}; upgrade Tally",
            self.path.display()
        ))
    }

    /// A process waits out a stopped opener once, and after that only looks.
    fn hold_for_opening(&self) -> Result<Held<'_>> {
        static HAS_WAITED: AtomicBool = AtomicBool::new(false);
        let wait = if HAS_WAITED.load(Relaxed) {
            Duration::ZERO
        } else {
            OPEN_WAIT
        };
        let held = self.hold(JobLock::OPEN, wait);
        HAS_WAITED.store(held.is_none(), Relaxed);
        held.ok_or(Error::Busy("opening the store"))
    }

    /// Finishes creation, or starts the repair after a reboot or truncation.
    fn put_in_order(&self, identity: &Metadata, age: Age) -> Result<()> {
        let _held = self.hold_for_opening()?;
        crash_point!("create-header-written");
        let was_ever_whole = self.header()[word::PAGES].get() != 0 && age == Age::Older;
        let is_whole = self.is_whole()?;
        if was_ever_whole && !is_whole {
            self.notice("was cut short; the records that are left are kept");
        }
        // Copying a file can leave holes, and touching one on a full disk would fail.
        let pages = self.measure()?.max(INITIAL_PAGES);
        self.extend("reserve room for", 0, pages)?;
        // Containers can have boot ids of their own, so a process that is still here outweighs the id.
        if !is_whole || (!self.is_of_this_boot(identity) && self.token.is_alone()) {
            self.distrust_all_shards()?;
            crash_point!("recover-finished");
            self.header()[word::PAGES].put(pages.into());
            self.header()[word::BOOT].put(self.boot_stamp(identity));
        }
        self.token
            .announce()
            .map_err(|cause| Error::file("lock", &self.path, cause))
    }

    fn is_whole(&self) -> Result<bool> {
        let announced = self.header()[word::PAGES].get(); // Read first: the file grows before it says so.
        let measured = self.measure()?;
        Ok((u64::from(INITIAL_PAGES)..=u64::from(measured)).contains(&announced))
    }

    /// The inode is part of it since a copy, like a power cut, can hold pages of different ages.
    fn boot_stamp(&self, identity: &Metadata) -> u64 {
        self.mix(self.fingerprint(&sys::boot_id()), identity.ino())
    }

    fn is_of_this_boot(&self, identity: &Metadata) -> bool {
        self.header()[word::BOOT].get() == self.boot_stamp(identity) && !sys::boot_id().is_empty()
    }

    /// Whether the path and the mapped file are both the file of this identity.
    fn is_at_path(&self, identity: &Metadata) -> bool {
        let is_same = |other: std::io::Result<Metadata>| {
            other.is_ok_and(|other| other.dev() == identity.dev() && other.ino() == identity.ino())
        };
        is_same(self.path.symlink_metadata()) && is_same(self.map.file().metadata())
    }

    /// Whether this is still the file that new processes would open, in a format that they could write. One process
    /// asks the kernel every two seconds, and the others take its word.
    pub fn is_current(&self, now: UnixTime) -> bool {
        if self.header()[word::MAGIC].get() != MAGIC || self.is_disturbed() {
            return false;
        }
        if self.require_writable_format().is_err() || self.is_superseded() {
            return false;
        }
        if self.claim(slot::PATH_CHECK_AT, now, PATH_CHECK_EVERY) {
            let identity = self.map.file().metadata();
            let is_in_place = identity.is_ok_and(|identity| self.is_at_path(&identity));
            self.set(slot::IS_RETIRED, !is_in_place);
            if self.is_whole() != Ok(true) {
                return false;
            }
        }
        !self.is_retired()
    }

    pub fn is_retired(&self) -> bool {
        self.get(slot::IS_RETIRED)
    }
}

/// Returns the file's new name.
fn set_aside(folder: &Folder, name: &str) -> Result<String> {
    let new_name = format!(
        "{name}.damaged-{}-{:04x}",
        Clock::REAL.now(),
        sys::random() as u16
    );
    folder.rename(name, &new_name)?;
    Ok(new_name)
}
