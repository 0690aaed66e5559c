//! The stores that a folder holds, of this site and of others.

use super::backlog;
use crate::declaration::Features;
use crate::error::Result;
use crate::settings::Settings;
use crate::store::{FILE_NAME, Opening, Store, Text};
use crate::sys::folder::Folder;

const OPENING: Opening = Opening {
    max_bytes: 4 << 20,
    kinds: &[],
    create_for: None,
};

/// A store in the folder.
pub(super) struct Neighbour {
    pub name: String,
    /// None if this user may not open the store.
    pub database: Option<String>,
}

impl Neighbour {
    /// None for a folder that certainly holds no store.
    fn in_folder(name: String, folder: &Folder) -> Option<Self> {
        let Ok(store) = Store::open(folder, OPENING) else {
            let may_hold_one = folder.modified(FILE_NAME).is_some() || folder.list().is_err();
            return may_hold_one.then_some(Self {
                name,
                database: None,
            });
        };
        Some(Self {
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

/// Whether the store of this name has deltas or messages. False if it cannot be opened.
pub(super) fn has_backlog(settings: &Settings, name: &str, features: &Features) -> bool {
    let Ok(Some(dir)) = Folder::open(&settings.dir) else {
        return false;
    };
    let Ok(Some(folder)) = dir.child(name) else {
        return false;
    };
    Store::open(&folder, OPENING).is_ok_and(|store| backlog::exists_in(&store, features))
}

/// The names of the stores in the folder that are not this site's.
pub(super) fn other_stores(settings: &Settings) -> Result<Vec<String>> {
    Ok(stores(&settings.dir)?
        .into_iter()
        .map(|store| store.name)
        .filter(|name| *name != settings.site)
        .collect())
}
