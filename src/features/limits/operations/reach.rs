//! How widely this site's limits are shared, for an integration that must not take the place of a wider limiter.

use crate::cluster;
use crate::data;
use crate::data::Data;
use crate::error::Result;
use crate::features::limits::fixed;
use crate::site::Site;
use crate::store::Lane;
use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub fn reach(site: &Site) -> Result<Data> {
    let stand_in = site.stand_in.as_ref().filter(|_| !fixed::is_usable(site));
    Ok(data! {
        "fault" => stand_in.map(|stand_in| stand_in.advice(&site.settings)),
        "is_cluster" => cluster::applies(site, None),
        "is_database_away" => site.is_blocked(Lane::Decisions),
        "is_private" => site.settings.dir_is_private,
    })
}

/// Whether a path is on a mount that only this store's users see: its own, or the root of the host or container.
/// The device would not tell, since a host's volumes are all on one, whichever containers share them.
pub fn is_local(site: &Site, path: Vec<u8>) -> Result<bool> {
    let Some(mount) = mount_of(Path::new(OsStr::from_bytes(&path))) else {
        return Ok(false);
    };
    let own = [Path::new("/"), site.folder.path.as_path()];
    Ok(own.into_iter().any(|own| mount_of(own) == Some(mount)))
}

/// Linux tells it from 5.8.
fn mount_of(path: &Path) -> Option<u64> {
    let about = statx(CWD, path, AtFlags::empty(), StatxFlags::MNT_ID).ok()?;
    let is_told = about.stx_mask & StatxFlags::MNT_ID.bits() != 0;
    is_told.then_some(about.stx_mnt_id)
}
