//! Garbage-collects idle sessions in place of PHP: each is emptied into the store, and then removed.

use super::files::SessionFiles;
use super::moving::Move;
use super::stored::{PREFIX, StoredSession, is_id, is_removed};
use crate::crash_point;
use crate::error::{Error, Result, quoted, require};
use crate::site::Site;
use crate::sys::folder::{Folder, Listing};
use crate::time::{Seconds, UnixTime};
use crate::trusted_time;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

const MAX_MESSAGES: usize = 100;
/// Moves are finished this many at a time, after one sync of the folder.
const MOVES_A_SYNC: usize = 1000;

/// The outcome of one garbage collection.
#[derive(Default)]
pub struct Collection {
    pub removed: u64,
    pub hits: u64,
    pub in_use: u64,
    pub faults: u64,
    /// The messages of the first faults.
    pub messages: Vec<String>,
    /// Idle files whose names do not begin with `sess_`.
    pub passed_over: u64,
    pub has_met_a_session: bool,
}

impl Collection {
    /// Empties and removes every session that has been idle for longer than `max_idle`.
    pub fn run(site: &Site, files: &SessionFiles, max_idle: Seconds) -> Result<Self> {
        require(max_idle >= Seconds::ZERO, "$maxIdle must be 0 or more")?;
        let root = files.root()?;
        let mut collector = Collector {
            site,
            idle_before: trusted_time::idle_before(site, max_idle),
            collection: Self::default(),
        };
        collector.collect_folder(&root, files.levels)?;
        Ok(collector.collection)
    }

    pub fn about_other_files(&self) -> Option<String> {
        let count = self.passed_over;
        (count > 0).then(|| {
            format!(
                "{count} idle files in the session folder were passed over, since only PHP's own handler's, named \
                 sess_ID, are read; with another handler, call tally_session_flush() before a session ends"
            )
        })
    }

    fn note_fault(&mut self, error: &Error) {
        self.faults += 1;
        if self.messages.len() < MAX_MESSAGES {
            self.messages.push(error.to_string());
        }
    }
}

struct Collector<'a> {
    site: &'a Site,
    idle_before: UnixTime,
    collection: Collection,
}

impl Collector<'_> {
    /// `levels` is how many levels of folders may lie below this one.
    fn collect_folder(&mut self, folder: &Folder, levels: usize) -> Result<()> {
        let listing = folder.list()?;
        let mut unfinished = Vec::new();
        for name in listing.names() {
            match self.collect_name(folder, &name?, levels) {
                Ok(moved) => unfinished.extend(moved),
                Err(error) => self.collection.note_fault(&error),
            }
            if unfinished.len() >= MOVES_A_SYNC {
                self.finish(&listing, std::mem::take(&mut unfinished))?;
            }
        }
        self.finish(&listing, unfinished)
    }

    /// Deals with whatever has this name. Returns the move that is left to finish, if it began one.
    fn collect_name(&mut self, folder: &Folder, name: &str, levels: usize) -> Result<Option<Move>> {
        let id = name.strip_prefix(PREFIX);
        self.collection.has_met_a_session |= id.is_some();

        let is_next_level = levels > 0 && name.len() == 1 && is_id(name.as_bytes());
        if is_next_level {
            if let Some(inner) = folder.child(name)? {
                self.collect_folder(&inner, levels - 1)?;
            }
            return Ok(None);
        }
        let is_idle = |time| UnixTime(time) < self.idle_before;
        if name.starts_with('.') || !folder.modified(name).is_some_and(is_idle) {
            return Ok(None);
        }
        match id {
            Some(id) if is_id(id.as_bytes()) => self.collect_session(folder, name, id),
            Some(_) => Err(Error::File(format!(
                "{} is not named as a session is, and is left in place",
                quoted(name.as_bytes())
            ))),
            None => {
                self.collection.passed_over += 1;
                Ok(None)
            }
        }
    }

    fn collect_session(&mut self, folder: &Folder, name: &str, id: &str) -> Result<Option<Move>> {
        let Some(stored) = StoredSession::open(folder, id)? else {
            return Ok(None);
        };
        let locked = match stored.lock(Duration::ZERO)? {
            Some(file) if UnixTime(file.mtime()) < self.idle_before && !is_removed(&file) => file,
            _ => {
                self.collection.in_use += 1;
                return Ok(None);
            }
        };
        let moved = stored.empty(self.site, &locked)?;
        if let Some(moved) = &moved {
            self.collection.hits += moved.hits;
        }
        folder.remove(name)?;
        crash_point!("session-removed");
        self.collection.removed += 1;
        Ok(moved)
    }

    /// The records of the moves stay until a power cut can no longer bring the files back.
    fn finish(&self, listing: &Listing, moves: Vec<Move>) -> Result<()> {
        if !moves.is_empty() {
            listing.sync()?;
        }
        for moved in moves {
            moved.finish(self.site)?;
        }
        Ok(())
    }
}
