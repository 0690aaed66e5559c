//! Which keys an operator means.

use crate::error::Result;
use crate::features::limits::Client;
use crate::features::limits::fixed::{self, label};
use crate::features::limits::key::Parts;
use crate::features::limits::key::stored_key;
use crate::features::limits::kind;
use crate::features::limits::tag::Tag;
use crate::site::Site;
use crate::store::{HasFields, Kind, Record, Step};
use crate::token::short_hash;

/// The default selects every key.
#[derive(Default)]
pub struct Selection {
    /// The one key that is meant, as it is stored.
    pub key: Option<Vec<u8>>,
    /// That key, as the label of a fixed window has it.
    pub label: Option<Vec<u8>>,
    /// A named limit's key that has one of these as a word is meant too.
    pub aliases: Vec<Vec<u8>>,
    /// Only the keys of the named limit. Without it, those of every limit, named or not.
    pub name: Option<Vec<u8>>,
    /// What the keys begin with. Only the first 96 bytes of a key of over 127 are stored.
    pub prefix: Vec<u8>,
}

impl Selection {
    pub fn new(key: Option<&[u8]>, name: Option<Vec<u8>>, prefix: Vec<u8>) -> Self {
        Self {
            key: key.map(|key| stored_key(key).into_owned()),
            label: key.map(label::as_stored),
            aliases: key.map(aliases_of).unwrap_or_default(),
            name,
            prefix,
        }
    }

    /// Shard by shard, `read` makes something of each selected record under the lock, and `then` gets it afterwards.
    /// Segments are left out, since they count with their logs.
    pub fn each<T>(
        &self,
        site: &Site,
        read: impl FnMut(&Step, Kind, Record) -> Result<Option<T>>,
        mut then: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.each_batch(site, read, |batch| {
            batch.into_iter().try_for_each(&mut then)
        })
    }

    /// Like [`Self::each`]. A key's records of one kind are all in one batch.
    pub fn each_batch<T>(
        &self,
        site: &Site,
        mut read: impl FnMut(&Step, Kind, Record) -> Result<Option<T>>,
        mut then: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<()> {
        let unnamed = kind::UNNAMED.into_iter().filter(|_| self.name.is_none());
        let mut listed_key = Vec::new();
        for kind in unnamed.chain([kind::NAMED, kind::FIXED]) {
            let only_key = self
                .key
                .as_deref()
                .filter(|_| kind::UNNAMED.contains(&kind))
                .map(|key| site.store.key(key));
            for shard in site.store.shards_with(kind) {
                if only_key.is_some_and(|key| key.shard() != shard) {
                    continue;
                }
                let found = site.store.step(shard, |step| {
                    let records = match only_key {
                        Some(key) => step.with_key(key)?,
                        None => step.all(kind)?,
                    };
                    let mut found = Vec::new();
                    for record in records {
                        read_listed_key(kind, record, &mut listed_key);
                        if record.is(kind)
                            && record.tag() != Tag::Segment.number()
                            && self.has(kind, &listed_key)
                        {
                            found.extend(read(step, kind, record)?);
                        }
                    }
                    Ok(found)
                })?;
                then(found)?;
            }
        }
        Ok(())
    }

    /// All that a fixed window's label may have for the key.
    pub fn labels(&self) -> impl Iterator<Item = &[u8]> {
        let aliases = self
            .aliases
            .iter()
            .filter(|&alias| self.label.as_ref() != Some(alias));
        self.label.iter().chain(aliases).map(Vec::as_slice)
    }

    pub fn has(&self, kind: Kind, listed_key: &[u8]) -> bool {
        let (name, key) = name_and_key(kind, listed_key);
        let is_wanted = |value: &[u8]| {
            self.key.as_deref() == Some(value)
                || (kind == kind::FIXED && self.label.as_deref() == Some(value))
        };
        let has_the_key = match self.key {
            None => true,
            Some(_) if kind::UNNAMED.contains(&kind) => is_wanted(key),
            Some(_) => label::values(key).any(is_wanted),
        };
        let is_an_alias = |word: &[u8]| self.aliases.iter().any(|alias| alias == word);
        let has_an_alias = || {
            !kind::UNNAMED.contains(&kind)
                && key.split(|byte| b" |".contains(byte)).any(is_an_alias)
        };
        (has_the_key || has_an_alias())
            && (self.name.is_none() || self.name.as_deref() == name)
            && key.starts_with(&self.prefix)
    }
}

/// What stands in a key for a value that an operator knows: `tally_client()` for an address, and the hash that
/// `Tally\Login` keeps of a name.
pub fn aliases_of(value: &[u8]) -> Vec<Vec<u8>> {
    if value.len() > label::MAX_VALUE_BYTES {
        return Vec::new();
    }
    let name = value.trim_ascii();
    // Symfony makes more than ASCII's letters small.
    let spellings = [
        name.to_ascii_lowercase(),
        String::from_utf8_lossy(name).to_lowercase().into(),
    ];
    let hashes = spellings.map(|name| short_hash(&name));
    let client = Client::of_address(value).map(Client::text);
    let mut aliases = Vec::from_iter(client.into_iter().chain(hashes).map(String::into_bytes));
    aliases.dedup();
    aliases
}

/// What a record is listed under: its key or, since a fixed window's is a hash, its label.
pub fn read_listed_key(kind: Kind, record: Record, buffer: &mut Vec<u8>) {
    if kind == kind::FIXED {
        buffer.clear();
        record.append_tail(fixed::record::LABEL, buffer);
    } else {
        record.read_key(buffer);
    }
}

pub fn listed_key(kind: Kind, record: Record) -> Vec<u8> {
    let mut key = Vec::new();
    read_listed_key(kind, record, &mut key);
    key
}

/// The limit's name if it has one, and the caller's key.
pub fn name_and_key(kind: Kind, listed_key: &[u8]) -> (Option<&[u8]>, &[u8]) {
    match Parts::of(listed_key).filter(|_| !kind::UNNAMED.contains(&kind)) {
        Some(parts) => (Some(parts.name).filter(|name| !name.is_empty()), parts.key),
        None => (None, listed_key),
    }
}
