//! One session file of PHP's `files` handler, and part 2 of a move (see `mod.rs`), which zeroes its hits.

use super::format::Session;
use super::moving::{FileIdentity, Move, Source};
use super::statistics::Statistics;
use crate::crash_point;
use crate::error::{Error, Result};
use crate::site::Site;
use crate::sys::clock::Deadline;
use crate::sys::folder::Folder;
use crate::time::UnixTime;
use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::time::Duration;

/// What comes before the id in a file's name.
pub const PREFIX: &str = "sess_";
const MAX_BYTES: u64 = 16 << 20;
const MAX_ID_BYTES: usize = 256;
const BETWEEN_TRIES_OF_THE_LOCK: Duration = Duration::from_millis(2);

pub fn is_id(id: &[u8]) -> bool {
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b",-".contains(byte);
    (1..=MAX_ID_BYTES).contains(&id.len()) && id.iter().all(is_allowed)
}

/// Whether a file that is open has lost its name, as when it was removed while this process waited for its lock.
pub fn is_removed(file: &Metadata) -> bool {
    file.nlink() == 0
}

pub struct StoredSession {
    file: File,
    id: String,
    path: PathBuf,
}

impl StoredSession {
    /// None if the folder has no such session.
    pub fn open(folder: &Folder, id: &str) -> Result<Option<Self>> {
        let name = format!("{PREFIX}{id}");
        let Some(file) = folder.file(&name)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            file,
            id: id.into(),
            path: folder.path.join(name),
        }))
    }

    pub fn error(&self, why: impl std::fmt::Display) -> Error {
        Error::File(format!(
            "the session file {} is left in place: {why}",
            self.path.display()
        ))
    }

    pub fn metadata(&self) -> Result<Metadata> {
        self.file.metadata().map_err(|cause| self.error(cause))
    }

    /// Takes the lock that PHP takes, and returns the file's metadata under it. None if a request holds the lock.
    pub fn lock(&self, wait: Duration) -> Result<Option<Metadata>> {
        let deadline = Deadline::after(wait);
        while self.file.try_lock().is_err() {
            if deadline.passed() {
                return Ok(None);
            }
            std::thread::sleep(BETWEEN_TRIES_OF_THE_LOCK);
        }
        self.metadata().map(Some)
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(512);
        let mut start = (&self.file).take(MAX_BYTES + 1);
        start
            .read_to_end(&mut bytes)
            .map_err(|cause| self.error(cause))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(self.error("it is larger than 16 MiB"));
        }
        Ok(bytes)
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync_data().map_err(|cause| self.error(cause))
    }

    /// Parts 1 and 2 of a move. `locked` comes from [`Self::lock`]. None if there is nothing to move.
    pub fn empty(&self, site: &Site, locked: &Metadata) -> Result<Option<Move>> {
        if is_removed(locked) {
            return Ok(None);
        }
        let names = &site.settings.members;
        let bytes = self.read()?;
        let session = Session::parse(&bytes).map_err(|why| self.error(why))?;
        let statistics =
            Statistics::read(&session.entries(), names).map_err(|why| self.error(why))?;
        let Some(statistics) = statistics else {
            return Ok(None);
        };
        let source = Source {
            id: self.id.as_bytes(),
            file: FileIdentity::of(locked),
            statistics: &statistics,
            last_used: UnixTime(locked.mtime()),
        };
        let moved = Move::begin(site, &source, None)?;

        // Even a file that is about to go is zeroed: a request may have it open, waiting for the lock.
        let zeroed = session.zeroed(&names.session_keys.hits, moved.receipt);
        self.file
            .write_all_at(&zeroed, 0)
            .map_err(|cause| self.error(cause))?;
        if let Ok(last_used) = locked.modified() {
            // Only the file's owner may keep its idle time. For others, the session just lives longer.
            let _ = self.file.set_modified(last_used);
        }
        crash_point!("session-zeroed");
        Ok(Some(moved))
    }
}
