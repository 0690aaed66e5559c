//! The stores that a folder holds, of this site and of others.

use super::FEATURES;
use crate::error::Result;
use crate::outbox;
use crate::settings::{Settings, UNSET};
use crate::store::{FILE_NAME, Opening, Store, Text};
use crate::sys::folder::Folder;

/// A store in the folder.
pub(super) struct Neighbour {
    pub name: String,
    /// None if this user may not open the store.
    pub database: Option<String>,
    /// It holds what was recorded while `tally.database` could not be read.
    pub is_stray: bool,
}

pub(super) fn stores(dir: &std::path::Path) -> Result<Vec<Neighbour>> {
    let Some(dir) = Folder::open(dir)? else {
        return Ok(Vec::new());
    };
    let mut stores = Vec::new();
    for name in dir
        .list()?
        .names()
        .flatten()
        .filter(|name| !name.starts_with('.'))
    {
        let Ok(Some(folder)) = dir.child(&name) else {
            continue;
        };
        let store = Store::open(
            &folder,
            Opening {
                max_bytes: 4 << 20,
                kinds: &[],
                create_for: None,
            },
        )
        .ok();
        if store.is_some() || folder.modified(FILE_NAME).is_some() || folder.list().is_err() {
            let is_stray = name.starts_with(UNSET) && store.as_ref().is_some_and(has_backlog);
            stores.push(Neighbour {
                name,
                database: store.map(|store| store.text(Text::DATABASE)),
                is_stray,
            });
        }
    }
    stores.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(stores)
}

fn has_backlog(store: &Store) -> bool {
    store.tidy(); // Until its first use after a boot, a shard may hold anything.
    let mut kinds = FEATURES
        .iter()
        .map(|feature| feature.kind)
        .chain([outbox::kind::MAIL]);
    kinds.any(|kind| store.shards_with(kind).next().is_some())
}

/// The names of the stores in the folder that are not this site's.
pub(super) fn other_stores(settings: &Settings) -> Result<Vec<String>> {
    Ok(stores(&settings.dir)?
        .into_iter()
        .map(|store| store.name)
        .filter(|name| *name != settings.site)
        .collect())
}
