//! The list of all features, checked for clashes, with their kinds, deltas and housekeeping tasks gathered.

use super::{Chore, Feature, Operation};
use crate::db::Table;
use crate::error::{Error, Result};
use crate::flush::Deltas;
use crate::settings::Settings;
use crate::store::KindInfo;
use std::collections::BTreeMap;

/// Housekeeping keeps one bit for each task.
const MAX_TASKS: usize = u64::BITS as usize;

pub struct Features {
    list: Vec<&'static Feature>,
    kinds: &'static [KindInfo],
    deltas: Vec<&'static Deltas>,
    chores: Vec<Chore>,
}

impl Features {
    /// Fails if two features have taken the same number or name. The list is meant to last as long as the process.
    pub fn new(list: Vec<&'static Feature>) -> Result<Self> {
        require_no_clash(&list)?;
        let mut kinds = Vec::new();
        let mut deltas = Vec::new();
        let mut chores = Vec::new();
        for feature in &list {
            kinds.extend_from_slice(feature.kinds);
            deltas.extend_from_slice(feature.deltas);
            chores.extend(feature.chore);
        }
        if chores.len() > MAX_TASKS {
            return Err(Error::Internal(format!(
                "over {MAX_TASKS} features have housekeeping tasks"
            )));
        }
        kinds.sort_by_key(|info| info.kind);
        Ok(Self {
            list,
            kinds: kinds.leak(),
            deltas,
            chores,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static Feature> {
        self.list.iter().copied()
    }

    /// In the order of their numbers.
    pub fn kinds(&self) -> &'static [KindInfo] {
        self.kinds
    }

    /// In the order in which they are flushed.
    pub fn deltas(&self) -> &[&'static Deltas] {
        &self.deltas
    }

    #[inline]
    pub fn chores(&self) -> &[Chore] {
        &self.chores
    }

    pub fn operation(&self, name: &str) -> Option<&'static Operation> {
        let mut all = self.iter().flat_map(|feature| feature.operations);
        all.find(|operation| operation.name == name)
    }

    /// The tables of the features that are `wanted`, each once, by name.
    pub fn tables(&self, settings: &Settings, wanted: impl Fn(&Feature) -> bool) -> Vec<Table> {
        let mut tables = Vec::new();
        for feature in self.iter().filter(|feature| wanted(feature)) {
            for deltas in feature.deltas {
                tables.extend(deltas.all_tables(settings));
            }
            tables.extend((feature.more_tables)());
        }
        tables.sort_by_key(|table| table.name_with(&settings.table_prefix));
        tables.dedup_by_key(|table| table.name_with(&settings.table_prefix));
        tables
    }
}

fn require_no_clash(list: &[&Feature]) -> Result<()> {
    let mut owners = BTreeMap::new();
    for feature in list {
        for claim in claims(feature) {
            if let Some(owner) = owners.insert(claim.clone(), feature.name) {
                let name = feature.name;
                return Err(Error::Internal(format!(
                    "{owner} and {name} both declare {claim}"
                )));
            }
        }
    }
    Ok(())
}

/// Describes each name and number that no other feature may use.
fn claims(feature: &Feature) -> Vec<String> {
    let mut claims = vec![format!("the name {}", feature.name)];
    for info in feature.kinds {
        claims.push(format!("kind {}", info.kind.number()));
    }
    for number in feature.slots {
        claims.push(format!("slot {number}"));
    }
    for job_lock in feature.job_locks {
        claims.push(format!("job lock {}", job_lock.number()));
    }
    for deltas in feature.deltas {
        claims.push(format!("the deltas {}", deltas.name));
    }
    for operation in feature.operations {
        claims.push(format!("the operation {}", operation.name));
    }
    claims
}
