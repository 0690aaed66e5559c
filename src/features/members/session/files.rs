//! The folder in which PHP's `files` handler stores sessions. Root may run this in a folder that the web user writes
//! to, so no link is followed and only regular files are opened.

use super::format::Session;
use super::moving::{FileIdentity, Move};
use super::statistics::Statistics;
use super::stored::{StoredSession, is_id};
use crate::error::{Error, Result, quoted, require};
use crate::site::Site;
use crate::sys::folder::Folder;
use std::path::PathBuf;
use std::time::Duration;

const MAX_LEVELS: usize = 32;
const WAIT_FOR_A_REQUEST: Duration = Duration::from_secs(1);

pub struct SessionFiles {
    path: PathBuf,
    /// How many of an id's first letters each name a folder on the way to its file.
    pub(super) levels: usize,
}

impl SessionFiles {
    /// `save_path` is `PATH`, `N;PATH` or `N;MODE;PATH`.
    pub fn new(save_path: &str) -> Result<Self> {
        let parts: Vec<_> = save_path.splitn(3, ';').map(str::trim).collect();
        let (levels, path) = match parts[..] {
            [levels, path] | [levels, _, path] => (levels, path),
            _ => ("0", save_path.trim()),
        };
        match levels.parse() {
            Ok(levels @ 0..=MAX_LEVELS) => Ok(Self {
                path: path.into(),
                levels,
            }),
            _ => Err(Error::Setting(format!(
                "session.save_path must be PATH or N;MODE;PATH, not {}",
                quoted(save_path.as_bytes())
            ))),
        }
    }

    pub fn check_id(id: &[u8]) -> Result<()> {
        require(
            is_id(id),
            "$sessionId must be 1 to 256 letters, digits, commas and dashes",
        )
    }

    pub(super) fn root(&self) -> Result<Folder> {
        Folder::open(&self.path)?.ok_or_else(|| {
            Error::File(format!(
                "the session folder {} does not exist",
                self.path.display()
            ))
        })
    }

    fn open(&self, id: &[u8]) -> Result<Option<StoredSession>> {
        Self::check_id(id)?;
        let id = String::from_utf8_lossy(id);
        let mut folder = self.root()?;
        for letter in id.chars().take(self.levels) {
            let Some(inner) = folder.child(&letter.to_string())? else {
                return Ok(None);
            };
            folder = inner;
        }
        StoredSession::open(&folder, &id)
    }

    pub fn identity(&self, id: &[u8]) -> FileIdentity {
        if let Ok(Some(stored)) = self.open(id)
            && let Ok(file) = stored.metadata()
        {
            return FileIdentity::of(&file);
        }
        FileIdentity::NONE
    }

    /// Whether the session's file still shows hits and no sign of the move, as after `session_abort`.
    pub fn has_missed(&self, site: &Site, id: &[u8], file: FileIdentity, moved: &Move) -> bool {
        if let Ok(Some(stored)) = self.open(id)
            && let Ok(bytes) = stored.read()
            && let Ok(session) = Session::parse(&bytes)
            && let Ok(Some(statistics)) =
                Statistics::read(&session.entries(), &site.settings.members)
        {
            let is_untouched = statistics.hits > 0 && statistics.receipt != Some(moved.receipt);
            return is_untouched && self.identity(id) == file;
        }
        false
    }

    /// Moves one stored session's statistics, and returns the hits moved. The session stays, with its idle time.
    pub fn flush(&self, site: &Site, id: &[u8]) -> Result<u64> {
        let Some(stored) = self.open(id)? else {
            return Ok(0);
        };
        let Some(locked) = stored.lock(WAIT_FOR_A_REQUEST)? else {
            return Err(stored.error("a request is using it"));
        };
        let Some(moved) = stored.empty(site, &locked)? else {
            return Ok(0);
        };
        stored.sync()?;
        moved.finish(site)?;
        Ok(moved.hits)
    }
}
