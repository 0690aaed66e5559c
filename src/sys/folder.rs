//! Folders shared by the users of one group.
//!
//! Root may work in a folder that the web user controls, so nothing inside one is reached through a link, and
//! only regular files are opened. A new entry gets its owner and mode under a temporary name, so a creator
//! that is killed, or has a strict umask, never locks the others out.

use super::clock::Deadline;
use crate::crash_point;
use crate::error::{Error, Result};
use rustix::fs::{self, AtFlags, FileType, FlockOperation, Gid, Mode, OFlags, RenameFlags, Uid};
use rustix::io::Errno;
use rustix::process::geteuid;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The user and group of web servers: on Debian and Arch, on Red Hat, and on Alpine.
const WEB_SERVER_IDS: [u32; 3] = [33, 48, 82];
const TURN_WAIT: Duration = Duration::from_millis(500);
const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);
const FILE: OFlags = OFlags::RDWR
    .union(OFlags::CLOEXEC)
    .union(OFlags::NOFOLLOW)
    .union(OFlags::NONBLOCK);

pub struct Folder {
    fd: OwnedFd,
    pub path: PathBuf,
}

impl Folder {
    /// Opens a folder that a setting names. It may be a link that root or this user made.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let foreign = |link: std::fs::Metadata| {
            link.is_symlink() && ![0, geteuid().as_raw()].contains(&link.uid())
        };
        if path.symlink_metadata().is_ok_and(foreign) {
            return Err(Error::File(format!(
                "{} is another user's link; name the folder itself",
                path.display()
            )));
        }
        let fd = found(fs::open(path, FOLDER | OFlags::PATH, Mode::empty()), path)?;
        Ok(fd.map(|fd| Self {
            fd,
            path: path.canonicalize().unwrap_or_else(|_| path.into()),
        }))
    }

    /// Like `open`, but makes the last component if it is missing.
    pub fn create(path: &Path) -> Result<Self> {
        if let Some(folder) = Self::open(path)? {
            return Ok(folder);
        }
        let missing = || {
            Error::File(format!(
                "the folder {} does not exist; create it",
                path.display()
            ))
        };
        let (parent, name) = path.parent().zip(path.file_name()).ok_or_else(missing)?;
        Self::open(parent)?
            .ok_or_else(missing)?
            .create_child(&name.to_string_lossy())
    }

    pub fn create_private(path: &Path) -> Result<Self> {
        let made = fs::mkdir(path, Mode::RWXU);
        Self::open(path)?.ok_or_else(|| denied("create", path, made.err().unwrap_or(Errno::NOENT)))
    }

    /// Refuses a folder that anyone else owns or can enter.
    pub fn require_private(self) -> Result<Self> {
        match fs::fstat(&self.fd) {
            Ok(stat) if stat.st_uid == geteuid().as_raw() && stat.st_mode & 0o077 == 0 => Ok(self),
            _ => Err(Error::File(format!(
                "{} is not private to this user; remove it, or set tally.dir",
                self.path.display()
            ))),
        }
    }

    /// The topmost of this folder and those above it that keep a web server out, though the next is open to all.
    ///
    /// A new folder takes the group of the one above. Where that one is open to all, nobody chose its group.
    pub fn closed_in_an_open_one(&self) -> Option<&Path> {
        let own = self.path.metadata().ok()?;
        if WEB_SERVER_IDS.contains(&own.uid()) || WEB_SERVER_IDS.contains(&own.gid()) {
            return None;
        }
        let is_closed_alike = |path: &&Path| {
            path.metadata()
                .is_ok_and(|folder| folder.gid() == own.gid() && folder.mode() & 0o007 == 0)
        };
        let topmost = self.path.ancestors().take_while(is_closed_alike).last()?;
        let above = topmost.parent()?.metadata().ok()?;
        (above.gid() == own.gid() && above.mode() & 0o002 != 0).then_some(topmost)
    }

    pub fn child(&self, name: &str) -> Result<Option<Self>> {
        let path = self.path.join(name);
        let fd = found(
            fs::openat(
                &self.fd,
                name,
                FOLDER | OFlags::PATH | OFlags::NOFOLLOW,
                Mode::empty(),
            ),
            &path,
        )?;
        Ok(fd.map(|fd| Self { fd, path }))
    }

    pub fn create_child(&self, name: &str) -> Result<Self> {
        self.find_or_make(name, Self::child, 0o2770, |draft| {
            fs::mkdirat(&self.fd, draft, Mode::RWXU)?;
            fs::openat(&self.fd, draft, FOLDER | OFlags::NOFOLLOW, Mode::empty())
        })
    }

    pub fn file(&self, name: &str) -> Result<Option<File>> {
        let path = self.path.join(name);
        let Some(stat) = found(fs::statat(&self.fd, name, AtFlags::SYMLINK_NOFOLLOW), &path)?
        else {
            return Ok(None);
        };
        require_regular(&stat, &path)?; // Before opening, since opening a device can have effects.
        let Some(fd) = found(fs::openat(&self.fd, name, FILE, Mode::empty()), &path)? else {
            return Ok(None);
        };
        require_regular(
            &fs::fstat(&fd).map_err(|cause| Error::file("inspect", &path, cause))?,
            &path,
        )?;
        Ok(Some(fd.into()))
    }

    pub fn create_file(&self, name: &str) -> Result<File> {
        self.find_or_make(name, Self::file, 0o660, |draft| {
            fs::openat(
                &self.fd,
                draft,
                FILE | OFlags::CREATE | OFlags::EXCL,
                Mode::RUSR | Mode::WUSR,
            )
        })
    }

    /// Makes sure of a regular file without opening it: closing a file drops this process's POSIX locks on it.
    pub fn ensure_file(&self, name: &str) -> Result<()> {
        let path = self.path.join(name);
        match found(fs::statat(&self.fd, name, AtFlags::SYMLINK_NOFOLLOW), &path)? {
            Some(stat) => require_regular(&stat, &path),
            None => self.create_file(name).map(drop),
        }
    }

    pub fn require_regular_if_there(&self, name: &str) -> Result<()> {
        let path = self.path.join(name);
        let stat = found(fs::statat(&self.fd, name, AtFlags::SYMLINK_NOFOLLOW), &path)?;
        stat.map_or(Ok(()), |stat| require_regular(&stat, &path))
    }

    pub fn rename(&self, name: &str, to: &str) -> Result<()> {
        fs::renameat(&self.fd, name, &self.fd, to)
            .map_err(|cause| Error::file("rename", &self.path.join(name), cause))
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        fs::unlinkat(&self.fd, name, AtFlags::empty())
            .map_err(|cause| Error::file("remove", &self.path.join(name), cause))
    }

    /// When an entry was last modified, in Unix seconds.
    pub fn modified(&self, name: &str) -> Option<i64> {
        fs::statat(&self.fd, name, AtFlags::SYMLINK_NOFOLLOW)
            .ok()
            .map(|stat| stat.st_mtime)
    }

    pub fn list(&self) -> Result<Listing> {
        let fd = fs::openat(&self.fd, ".", FOLDER, Mode::empty())
            .map_err(|cause| Error::file("list", &self.path, cause))?;
        Ok(Listing {
            fd,
            path: self.path.clone(),
        })
    }

    fn find_or_make<T>(
        &self,
        name: &str,
        find: fn(&Self, &str) -> Result<Option<T>>,
        mode: u32,
        make: impl FnOnce(&str) -> rustix::io::Result<OwnedFd>,
    ) -> Result<T> {
        if let Some(entry) = find(self, name)? {
            return Ok(entry);
        }
        let draft = format!(".{name}.{:x}", super::random());
        let made = make(&draft).and_then(|fd| {
            crash_point!("create-drafted");
            self.share(&fd, mode)?;
            self.rename_unless_taken(&draft, name)
        });
        if made.is_err() {
            let _ = fs::unlinkat(&self.fd, &draft, AtFlags::empty());
            let _ = fs::unlinkat(&self.fd, &draft, AtFlags::REMOVEDIR);
        }
        find(self, name)?.ok_or_else(|| {
            denied(
                "create",
                &self.path.join(name),
                made.err().unwrap_or(Errno::NOENT),
            )
        })
    }

    fn rename_unless_taken(&self, draft: &str, name: &str) -> rustix::io::Result<()> {
        match fs::renameat_with(&self.fd, draft, &self.fd, name, RenameFlags::NOREPLACE) {
            // NFS, many FUSE systems and ZFS before 2.2 lack the flag, and old kernels the call.
            Err(Errno::INVAL | Errno::NOSYS | Errno::OPNOTSUPP) => {}
            outcome => return outcome,
        }
        // A hard link would not serve for a folder, and a kill would leave a file with two names, which root refuses.
        let _turn = self.take_turn()?;
        match fs::statat(&self.fd, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(_) => Err(Errno::EXIST),
            Err(Errno::NOENT) => {
                crash_point!("create-name-free");
                fs::renameat(&self.fd, draft, &self.fd, name)
            }
            Err(cause) => Err(cause),
        }
    }

    /// Locks the folder against other creators, until the result is dropped or the process dies.
    fn take_turn(&self) -> rustix::io::Result<OwnedFd> {
        let fd = fs::openat(&self.fd, ".", FOLDER, Mode::empty())?;
        let deadline = Deadline::after(TURN_WAIT);
        loop {
            match fs::flock(&fd, FlockOperation::NonBlockingLockExclusive) {
                Err(Errno::WOULDBLOCK) if !deadline.passed() => {
                    std::thread::sleep(Duration::from_millis(1));
                }
                outcome => return outcome.map(|()| fd),
            }
        }
    }

    /// Gives a new entry this folder's group and, as root, its owner.
    fn share(&self, entry: &OwnedFd, mode: u32) -> rustix::io::Result<()> {
        let folder = fs::fstat(&self.fd)?;
        let owner = geteuid().is_root().then(|| Uid::from_raw(folder.st_uid));
        // An owner outside the folder's group may not give files to it, and keeps them to itself.
        let shared = fs::fchown(entry, owner, Some(Gid::from_raw(folder.st_gid))).is_ok();
        fs::fchmod(
            entry,
            Mode::from_raw_mode(if shared { mode } else { mode & 0o700 }),
        )
    }
}

/// A folder opened for reading.
pub struct Listing {
    fd: OwnedFd,
    path: PathBuf,
}

impl Listing {
    /// One at a time, so a folder of any size takes the same memory.
    pub fn names(&self) -> impl Iterator<Item = Result<String>> {
        let (entries, failure) = fs::Dir::read_from(&self.fd)
            .map_or_else(|cause| (None, Some(Err(cause))), |dir| (Some(dir), None));
        entries
            .into_iter()
            .flatten()
            .chain(failure)
            .map(|entry| match entry {
                Ok(entry) => Ok(entry.file_name().to_string_lossy().into_owned()),
                Err(cause) => Err(Error::file("list", &self.path, cause)),
            })
    }

    pub fn sync(&self) -> Result<()> {
        fs::fsync(&self.fd).map_err(|cause| Error::file("sync", &self.path, cause))
    }
}

fn require_regular(stat: &fs::Stat, path: &Path) -> Result<()> {
    let linked = stat.st_nlink > 1 && geteuid().is_root();
    if FileType::from_raw_mode(stat.st_mode) != FileType::RegularFile || linked {
        return Err(Error::File(format!(
            "{} is a link or not a regular file; remove it",
            path.display()
        )));
    }
    Ok(())
}

fn found<T>(outcome: rustix::io::Result<T>, path: &Path) -> Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(Errno::NOENT) => Ok(None),
        Err(cause) => Err(denied("open", path, cause)),
    }
}

fn denied(action: &str, path: &Path, cause: Errno) -> Error {
    let error = Error::file(action, path, cause);
    match cause {
        Errno::ACCESS => Error::File(format!(
            "{error}; user {} must be in its group, and that group must be able to write there; \
             `chgrp -R` gives a folder to another group",
            geteuid().as_raw()
        )),
        Errno::WOULDBLOCK => Error::Busy("creating the store"),
        Errno::NOTDIR | Errno::LOOP => Error::File(format!("{error}; Tally follows no link there")),
        _ => error,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn only_a_folder_made_in_one_that_is_open_to_all_is_named_as_closed() {
        for (mode, is_named) in [(0o777, true), (0o1777, true), (0o775, false)] {
            let scratch = tempfile::tempdir().unwrap();
            std::fs::set_permissions(&scratch, std::fs::Permissions::from_mode(mode)).unwrap();
            let stores = Folder::create(&scratch.path().join("stores")).unwrap();
            let site = stores.create_child("main").unwrap();
            let expected = is_named.then_some(stores.path.as_path());
            assert_eq!(site.closed_in_an_open_one(), expected, "{mode:o}");
        }
    }
}
