//! `tally limits reset`. Unlike a page's reset, it fails if the back end does, and leaves no trace of a key in the
//! store's file.

use super::selection::{Selection, listed_key, name_and_key};
use crate::cluster::{self, value::name_of};
use crate::db::WaitBudget;
use crate::declaration::MAX_ARGUMENT_BYTES;
use crate::error::{Result, require};
use crate::features::limits::fixed::Terms;
use crate::features::limits::kind;
use crate::features::limits::reset::remove_all;
use crate::features::limits::shared;
use crate::features::limits::statistics;
use crate::outbox::digest;
use crate::site::Site;
use std::collections::BTreeSet;

/// A limit's name if it has one, and a stored key.
type NameAndKey = (Option<Vec<u8>>, Vec<u8>);

/// Without a name, it clears the key under every name and under none.
pub fn erase(site: &Site, key: &[u8], name: Option<Vec<u8>>) -> Result<()> {
    // A message has only the start of a long key.
    site.forget_in_messages(&key[..key.len().min(MAX_ARGUMENT_BYTES)]);
    let selection = Selection::new(Some(key), name.clone(), Vec::new());
    // Another host may have used the key, and this one not.
    let mut names = vec![name];
    if selection.name.is_none() {
        names.extend(statistics::by_name(site)?.into_keys().map(Some));
    }
    let mut keys = BTreeSet::new();
    for name in names {
        let aliases = selection.aliases.iter().filter(|_| name.is_some());
        keys.extend(
            selection
                .key
                .iter()
                .chain(aliases)
                .map(|key| (name.clone(), key.clone())),
        );
    }
    erase_selected(site, &selection, keys)?;
    Ok(())
}

/// Returns the number of keys. A back end holds only hashes, so it loses just those keys that this store knows.
pub fn erase_prefix(site: &Site, prefix: Vec<u8>, name: Option<Vec<u8>>) -> Result<usize> {
    require(
        !prefix.is_empty() || name.is_some(),
        "--prefix is empty, which would erase every key",
    )?;
    if !prefix.is_empty() {
        site.forget_prefix_in_messages(&prefix);
    }
    erase_selected(site, &Selection::new(None, name, prefix), BTreeSet::new())
}

/// `keys` are erased in the back end, beside those that the store has. Returns how many they are in all.
fn erase_selected(
    site: &Site,
    selection: &Selection,
    mut keys: BTreeSet<NameAndKey>,
) -> Result<usize> {
    let mut records = BTreeSet::new();
    selection.each(
        site,
        |_, kind, record| Ok(Some((kind, record.key(), listed_key(kind, record)))),
        |(kind, record_key, listed_key)| {
            let (name, key) = name_and_key(kind, &listed_key);
            keys.insert((name.map(Vec::from), key.into()));
            records.insert((kind, record_key));
            Ok(())
        },
    )?;
    // A digest may be all that this host has of a key.
    for (key, _) in digest::list(site) {
        if selection.has(kind::NOTIFICATION, &key) {
            keys.insert((None, key.clone()));
            records.insert((kind::NOTIFICATION, key));
        }
    }
    let shared_name = |(name, key): &NameAndKey| shared::shared_name(name.as_deref(), key);
    let mut names = Vec::from_iter(keys.iter().map(shared_name));
    let windows = records.iter().filter(|(kind, _)| *kind == kind::FIXED);
    names.extend(windows.map(|(_, record_key)| name_of(record_key)));
    for back_end in cluster::back_ends_in_use(site) {
        back_end.delete(site, WaitBudget::Housekeeping, &names)?;
        // Other hosts may have windows of the key that this one does not know.
        for label in selection.labels() {
            Terms::of_value(selection.name.as_deref(), label).erase(site, back_end)?;
        }
    }
    for (kind, record_key) in records {
        remove_all(site, &record_key, &[kind])?;
    }
    site.store.erase_free_room()?;
    site.store.sync()?;
    Ok(keys.len())
}
