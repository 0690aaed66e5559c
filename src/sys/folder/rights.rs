//! Who may use a folder, as far as its owners, its mode and its disk tell.

use rustix::fs::{self, Access, AtFlags, CWD, Uid};
use rustix::io::Errno;
use rustix::process::geteuid;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The user and group of web servers: on Debian and Arch, on Red Hat, and on Alpine.
pub const WEB_SERVER_IDS: [u32; 3] = [33, 48, 82];
pub(super) const GROUPS_RIGHTS: u32 = 0o070;
pub(super) const OTHERS_RIGHTS: u32 = 0o007;
const OTHERS_MAY_WRITE: u32 = 0o002;

/// Whether something that only a person can mend keeps this user from making or writing `dir/child/file`: rights, a
/// read-only disk, a link, or a missing folder above `dir`. A full disk or a lack of descriptors is no such thing.
pub fn is_barred(dir: &Path, child: &str, file: &str) -> bool {
    let child = dir.join(child);
    let file = child.join(file);
    if is_anothers_link(dir) || child.is_symlink() || file.is_symlink() {
        return true;
    }
    // Tally makes the first three if they are missing.
    for path in [&*file, &*child, dir, dir.parent().unwrap_or(dir)] {
        match fs::accessat(CWD, path, Access::WRITE_OK, AtFlags::EACCESS) {
            Err(Errno::NOENT) => {}
            Err(Errno::ACCESS | Errno::PERM | Errno::ROFS | Errno::NOTDIR | Errno::LOOP) => {
                return true;
            }
            _ => return false,
        }
    }
    true
}

/// Whether something other than a private folder of this user's has this path.
pub fn is_taken(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|about| !is_owners_alone(&about) || about.uid() != geteuid().as_raw())
}

/// Whether it is a folder that nobody but its owner may enter.
pub fn is_owners_alone(about: &Metadata) -> bool {
    about.is_dir() && about.mode() & (GROUPS_RIGHTS | OTHERS_RIGHTS) == 0
}

/// Whether somebody has chosen to keep `dir` to one user, and so meant it for no web server: it lies in a private
/// folder, or is one that `mktemp -d` could have made.
pub fn is_kept_private(dir: &Path) -> bool {
    let is_private = |path: &Path| path.metadata().is_ok_and(|about| is_owners_alone(&about));
    let Some(parent) = dir.parent() else {
        return false;
    };
    parent.ancestors().any(is_private) || (is_private(dir) && is_open_to_all(parent))
}

/// Looks for a folder that keeps the web server out by accident: this one, or one above it.
///
/// A new folder takes the group of the one above. Where that one is open to all, nobody chose its group. So this
/// goes up through the folders that only this one's group may enter, and names the last if the next is open to all.
pub fn closed_in_an_open_one(folder: &Path) -> Option<&Path> {
    let own = folder.metadata().ok()?;
    let is_web_servers = WEB_SERVER_IDS.contains(&own.uid()) || WEB_SERVER_IDS.contains(&own.gid());
    if is_web_servers || is_kept_private(folder) {
        return None;
    }
    let is_closed_alike = |path: &&Path| {
        path.metadata()
            .is_ok_and(|folder| folder.gid() == own.gid() && folder.mode() & OTHERS_RIGHTS == 0)
    };
    let topmost = folder.ancestors().take_while(is_closed_alike).last()?;
    let above = topmost.parent()?;
    let has_its_group = above.metadata().ok()?.gid() == own.gid();
    (is_open_to_all(above) && has_its_group).then_some(topmost)
}

fn is_open_to_all(folder: &Path) -> bool {
    folder
        .metadata()
        .is_ok_and(|about| about.mode() & OTHERS_MAY_WRITE != 0)
}

pub(super) fn is_anothers_link(path: &Path) -> bool {
    let Ok(link) = path.symlink_metadata() else {
        return false;
    };
    let owner = Uid::from_raw(link.uid());
    link.is_symlink() && !owner.is_root() && owner != geteuid()
}
