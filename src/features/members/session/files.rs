//! Sessions that PHP's `files` handler has stored. Root may run this in a folder that the web user writes to,
//! so no link is followed and only regular files are opened.

use super::format::Session;
use super::{Figures, Move};
use crate::crash_point;
use crate::error::{Error, Result, quoted, require};
use crate::site::Site;
use crate::sys::clock::Deadline;
use crate::sys::folder::Folder;
use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::time::Duration;

const MOST_BYTES: u64 = 16 << 20;
const MOST_NAMED: usize = 100;
/// Marks are removed this many at a time, after one sync of the folder.
const MARKS_A_SYNC: usize = 1000;

pub struct SessionFiles {
    path: PathBuf,
    levels: usize,
}

#[derive(Default)]
pub struct Harvest {
    pub removed: u64,
    pub hits: u64,
    pub in_use: u64,
    pub faults: u64,
    /// The first hundred of them.
    pub messages: Vec<String>,
    /// Idle files whose names do not begin with `sess_`.
    pub passed_over: u64,
    pub has_met_a_session: bool,
}

impl Harvest {
    pub fn about_other_files(&self) -> Option<String> {
        let count = self.passed_over;
        (count > 0).then(|| {
            format!(
                "{count} idle files in the session folder were passed over, since only PHP's own handler's, named \
                 sess_ID, are read; with another handler, call tally_session_flush() before a session ends"
            )
        })
    }
}

fn is_id(id: &[u8]) -> bool {
    (1..=256).contains(&id.len())
        && id
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b",-".contains(byte))
}

fn identity(file: &Metadata) -> u64 {
    let born = file
        .created()
        .ok()
        .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    file.ino().rotate_left(40) ^ born.map_or(0, |born| born.as_nanos() as u64)
}

impl SessionFiles {
    /// `save_path` is `PATH`, `N;PATH` or `N;MODE;PATH`.
    pub fn new(save_path: &str) -> Result<Self> {
        let parts: Vec<_> = save_path.splitn(3, ';').map(str::trim).collect();
        let levels = if parts.len() > 1 {
            parts[0].parse().ok().filter(|&levels| levels <= 32)
        } else {
            Some(0)
        };
        let bad = || {
            Error::Setting(format!(
                "session.save_path must be PATH or N;MODE;PATH, not {}",
                quoted(save_path.as_bytes())
            ))
        };
        Ok(Self {
            path: parts[parts.len() - 1].into(),
            levels: levels.ok_or_else(bad)?,
        })
    }

    pub fn check_id(id: &[u8]) -> Result<()> {
        require(
            is_id(id),
            "$sessionId must be 1 to 256 letters, digits, commas and dashes",
        )
    }

    fn root(&self) -> Result<Folder> {
        Folder::open(&self.path)?.ok_or_else(|| {
            Error::File(format!(
                "the session folder {} does not exist",
                self.path.display()
            ))
        })
    }

    fn open(&self, id: &[u8]) -> Result<Option<Stored>> {
        Self::check_id(id)?;
        let mut folder = self.root()?;
        for letter in id.iter().take(self.levels) {
            let Some(inner) = folder.child(&char::from(*letter).to_string())? else {
                return Ok(None);
            };
            folder = inner;
        }
        Stored::open(&folder, &format!("sess_{}", String::from_utf8_lossy(id)))
    }

    /// What tells this session from a later one with the same id. 0 if it has no file.
    pub fn identity(&self, id: &[u8]) -> u64 {
        self.open(id)
            .ok()
            .flatten()
            .and_then(|stored| stored.file.metadata().ok())
            .map_or(0, |file| identity(&file))
    }

    /// Whether the session's file still shows hits and no sign of the move, as after `session_abort`.
    pub fn missed(&self, site: &Site, id: &[u8], file: u64, moved: &Move) -> bool {
        let bytes = self
            .open(id)
            .ok()
            .flatten()
            .and_then(|stored| stored.read().ok())
            .unwrap_or_default();
        let figures = Session::parse(&bytes)
            .ok()
            .and_then(|session| Figures::read(&session.entries(), &site.settings.members).ok()?);
        figures.is_some_and(|figures| figures.hits > 0 && figures.receipt != Some(moved.receipt))
            && self.identity(id) == file
    }

    /// Moves one stored session's figures, and returns the hits moved. The session stays, with its idle time.
    pub fn flush(&self, site: &Site, id: &[u8]) -> Result<u64> {
        let Some(stored) = self.open(id)? else {
            return Ok(0);
        };
        let Some(file) = stored.lock(Duration::from_secs(1))? else {
            return Err(stored.fault("a request is using it"));
        };
        let Some(moved) = self.empty(site, &stored, &file)? else {
            return Ok(0);
        };
        stored
            .file
            .sync_data()
            .map_err(|cause| stored.fault(cause))?;
        moved.finish(site).map(|()| moved.hits)
    }

    /// The first two parts of a move, on a locked file.
    fn empty(&self, site: &Site, stored: &Stored, file: &Metadata) -> Result<Option<Move>> {
        if file.nlink() == 0 {
            return Ok(None); // Removed while this process waited for the lock.
        }
        let bytes = stored.read()?;
        let names = &site.settings.members;
        let session = Session::parse(&bytes).map_err(|why| stored.fault(why))?;
        let figures = Figures::read(&session.entries(), names).map_err(|why| stored.fault(why))?;
        let Some(figures) = figures else {
            return Ok(None);
        };
        let moved = Move::begin(
            site,
            stored.id.as_bytes(),
            identity(file),
            &figures,
            file.mtime(),
            None,
        )?;
        // Even a file that is about to go: a request may have it open, waiting for the lock.
        stored
            .file
            .write_all_at(&session.zeroed(&names.session_keys[2], moved.receipt), 0)
            .map_err(|cause| stored.fault(cause))?;
        let _ = file
            .modified()
            .and_then(|time| stored.file.set_modified(time));
        crash_point!("session-zeroed");
        Ok(Some(moved))
    }

    /// Harvests and removes every session that has been idle for more than `max_idle` seconds.
    pub fn collect(&self, site: &Site, max_idle: i64) -> Result<Harvest> {
        require(max_idle >= 0, "$maxIdle must be 0 or more")?;
        let mut harvest = Harvest::default();
        self.collect_in(
            site,
            &self.root()?,
            self.levels,
            crate::trusted_time::idle_before(site, crate::time::Seconds(max_idle)).0,
            &mut harvest,
        )?;
        Ok(harvest)
    }

    fn collect_in(
        &self,
        site: &Site,
        folder: &Folder,
        levels: usize,
        before: i64,
        harvest: &mut Harvest,
    ) -> Result<()> {
        let (mut moves, listing) = (Vec::new(), folder.list()?);
        for name in listing.names() {
            let name = name?;
            let is_idle = || folder.modified(&name).is_some_and(|time| time < before);
            harvest.has_met_a_session |= name.starts_with("sess_");
            let outcome = if levels > 0 && name.len() == 1 && is_id(name.as_bytes()) {
                folder.child(&name).and_then(|inner| {
                    inner.map_or(Ok(()), |inner| {
                        self.collect_in(site, &inner, levels - 1, before, harvest)
                    })
                })
            } else if name.starts_with('.') || !is_idle() {
                Ok(())
            } else if name.starts_with("sess_") {
                self.collect_one(site, folder, &name, before, harvest)
                    .map(|moved| moves.extend(moved))
            } else {
                harvest.passed_over += 1;
                Ok(())
            };
            if let Err(error) = outcome {
                harvest.faults += 1;
                harvest
                    .messages
                    .extend((harvest.messages.len() < MOST_NAMED).then(|| error.to_string()));
            }
            if moves.len() >= MARKS_A_SYNC {
                finish(site, &listing, &mut moves)?;
            }
        }
        finish(site, &listing, &mut moves)
    }

    fn collect_one(
        &self,
        site: &Site,
        folder: &Folder,
        name: &str,
        before: i64,
        harvest: &mut Harvest,
    ) -> Result<Option<Move>> {
        if !is_id(&name.as_bytes()[5..]) {
            return Err(Error::File(format!(
                "{} is not named as a session is, and is left in place",
                quoted(name.as_bytes())
            )));
        }
        let Some(stored) = Stored::open(folder, name)? else {
            return Ok(None);
        };
        let Some(file) = stored
            .lock(Duration::ZERO)?
            .filter(|file| file.mtime() < before && file.nlink() != 0)
        else {
            harvest.in_use += 1;
            return Ok(None);
        };
        let moved = self.empty(site, &stored, &file)?;
        harvest.hits += moved.as_ref().map_or(0, |moved| moved.hits);
        folder.remove(name)?;
        crash_point!("session-removed");
        harvest.removed += 1;
        Ok(moved)
    }
}

/// The marks stay until a power cut can no longer bring the files back.
fn finish(site: &Site, listing: &crate::sys::folder::Listing, moves: &mut Vec<Move>) -> Result<()> {
    if !moves.is_empty() {
        listing.sync()?;
    }
    moves.drain(..).try_for_each(|moved| moved.finish(site))
}

struct Stored {
    file: File,
    id: String,
    path: PathBuf,
}

impl Stored {
    fn open(folder: &Folder, name: &str) -> Result<Option<Self>> {
        Ok(folder.file(name)?.map(|file| Self {
            file,
            id: name[5..].into(),
            path: folder.path.join(name),
        }))
    }

    fn fault(&self, why: impl std::fmt::Display) -> Error {
        Error::File(format!(
            "the session file {} is left in place: {why}",
            self.path.display()
        ))
    }

    /// Takes the lock that PHP takes, and looks at the file under it. None if a request holds it.
    fn lock(&self, wait: Duration) -> Result<Option<Metadata>> {
        let deadline = Deadline::after(wait);
        while self.file.try_lock().is_err() {
            if deadline.passed() {
                return Ok(None);
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        self.file
            .metadata()
            .map(Some)
            .map_err(|cause| self.fault(cause))
    }

    fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(512);
        (&self.file)
            .take(MOST_BYTES + 1)
            .read_to_end(&mut bytes)
            .map_err(|cause| self.fault(cause))?;
        if bytes.len() as u64 > MOST_BYTES {
            Err(self.fault("it is larger than 16 MiB"))
        } else {
            Ok(bytes)
        }
    }
}
