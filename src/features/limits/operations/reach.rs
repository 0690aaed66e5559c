//! How widely this site's limits are shared, for an integration that must not take the place of a wider limiter.

use crate::cluster;
use crate::data;
use crate::data::Data;
use crate::error::Result;
use crate::settings::Sharing;
use crate::site::Site;
use rustix::fs::{AtFlags, CWD, Statx, StatxFlags, statx};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;

const WRITABLE_BY_OTHERS: u16 = 0o022;

static ROOT_MOUNT: LazyLock<Option<u64>> = LazyLock::new(|| mount_of(&about(Path::new("/"))?));

pub fn reach(site: &Site) -> Result<Data> {
    let back_end = cluster::possible_back_end(site);
    let is_cluster = site.settings.cluster == Sharing::On && back_end.is_some();
    let stand_in = site.stand_in.as_ref().filter(|_| !is_cluster);
    Ok(data! {
        "fault" => stand_in.map(|stand_in| stand_in.advice(&site.settings)),
        "is_applications" => site.settings.as_supplied().raw.has_supplied(&["database"]),
        "is_redis_supplied" => site.settings.raw.has_supplied(&["cluster_store"]),
        "is_cluster" => is_cluster,
        "can_share" => site.settings.cluster != Sharing::Off && cluster::is_possible(site),
        "is_database_away" => back_end.is_some_and(|back_end| back_end.is_away(site)),
    })
}

/// Whether only this store's users see a path: it is on the store's mount, or on the root of the host or container.
/// The device would not tell, since a host's volumes are all on one, whichever containers share them.
pub fn is_local(site: &Site, path: Vec<u8>) -> Result<bool> {
    // A cache makes its folder when it first writes.
    let Some(found) = Path::new(OsStr::from_bytes(&path))
        .ancestors()
        .find_map(about)
    else {
        return Ok(false);
    };
    if site.settings.dir_is_private && found.stx_mode & WRITABLE_BY_OTHERS != 0 {
        return Ok(false);
    }
    let stores_mount = || mount_of(&about(&site.folder.path)?);
    let mount = mount_of(&found);
    Ok(mount.is_some() && (mount == *ROOT_MOUNT || mount == stores_mount()))
}

fn about(path: &Path) -> Option<Statx> {
    statx(
        CWD,
        path,
        AtFlags::empty(),
        StatxFlags::MNT_ID | StatxFlags::MODE,
    )
    .ok()
}

/// None before Linux 5.8, which does not tell a file's mount.
fn mount_of(about: &Statx) -> Option<u64> {
    let is_told = about.stx_mask & StatxFlags::MNT_ID.bits() != 0;
    is_told.then_some(about.stx_mnt_id)
}
