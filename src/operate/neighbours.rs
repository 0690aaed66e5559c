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

impl Neighbour {
    /// None for a folder that certainly holds no store.
    fn in_folder(name: String, folder: &Folder) -> Option<Self> {
        let opening = Opening {
            max_bytes: 4 << 20,
            kinds: &[],
            create_for: None,
        };
        let Ok(store) = Store::open(folder, opening) else {
            let may_hold_one = folder.modified(FILE_NAME).is_some() || folder.list().is_err();
            return may_hold_one.then_some(Self {
                name,
                database: None,
                is_stray: false,
            });
        };
        Some(Self {
            is_stray: name.starts_with(UNSET) && has_backlog(&store),
            database: Some(store.text(Text::DATABASE)),
            name,
        })
    }
}

pub(super) fn stores(dir: &std::path::Path) -> Result<Vec<Neighbour>> {
    let Some(dir) = Folder::open(dir)? else {
        return Ok(Vec::new());
    };
    let mut stores = Vec::new();
    for name in dir.list()?.names().flatten() {
        let is_draft = name.starts_with('.');
        if !is_draft && let Ok(Some(folder)) = dir.child(&name) {
            stores.extend(Neighbour::in_folder(name, &folder));
        }
    }
    stores.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(stores)
}

/// Deltas and messages are kept until they have left the store. Everything else expires.
fn has_backlog(store: &Store) -> bool {
    store.tidy(); // Until its first use after a boot, a shard may hold anything.
    let mut kinds = FEATURES
        .deltas()
        .iter()
        .map(|deltas| deltas.kind)
        .chain(outbox::kind::KEPT);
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
