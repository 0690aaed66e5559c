//! How widely this site's limits are shared, for an integration that must not take the place of a wider limiter.

use crate::cluster;
use crate::data;
use crate::data::Data;
use crate::error::Result;
use crate::features::limits::fixed;
use crate::site::Site;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// `devices` are the file systems that only this store's users see: its own, and the root of the host or container.
pub fn reach(site: &Site) -> Result<Data> {
    let stand_in = site.stand_in.as_ref().filter(|_| !fixed::is_usable(site));
    let folders = [site.folder.path.as_path(), Path::new("/")];
    let devices = folders
        .into_iter()
        .filter_map(|folder| Some(folder.metadata().ok()?.dev() as i64));
    Ok(data! {
        "fault" => stand_in.map(|stand_in| stand_in.advice(&site.settings)),
        "is_cluster" => cluster::applies(site, None),
        "is_private" => site.settings.dir_is_private,
        "devices" => Data::list(devices),
    })
}
