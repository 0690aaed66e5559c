//! What a feature declares about itself. `operate` works from these declarations, and names a feature only in its
//! list of them, and where it sends Tally's own alerts as notifications. CONTRIBUTING.md walks through one.

mod arguments;
mod finding;
mod forgetting;
mod keys;
mod operation;
mod rights;
mod topic;

pub use arguments::{Argument, Arguments, Given, MAX_ARGUMENT_BYTES};
pub use finding::{Finding, Findings, Level};
pub use keys::Keys;
pub use rights::require_right;
pub use topic::Topic;

use crate::data::Data;
use crate::db::{Db, Table, WaitBudget};
use crate::error::{Error, Result};
use crate::flush::Deltas;
use crate::settings::Settings;
use crate::site::{Site, Worker};
use crate::store::{JobLock, KindInfo};
use crate::sys::clock::Deadline;
use std::collections::BTreeMap;

/// A feature gives the fields that it needs, and takes the rest from [`Feature::named`].
pub struct Feature {
    pub name: &'static str,
    pub kinds: &'static [KindInfo],
    /// The `NUMBERS` that its `slots!` gives.
    pub slots: &'static [u8],
    pub job_locks: &'static [JobLock],
    /// What the flush writes, each with the tables that it goes to.
    pub deltas: &'static [&'static Deltas],
    /// Tables that it needs beside those of its deltas.
    pub more_tables: fn() -> Vec<Table>,
    /// False while the site does not use it. `tally check` then skips its tables.
    pub is_set_up: fn(&Site) -> bool,
    /// Whether it is set up to send mail by itself. Health then complains if the site cannot send any.
    pub sends_mail: fn(&Site) -> bool,
    /// What the `tally` command and the dashboard can ask of it.
    pub operations: &'static [Operation],
    /// Its health checks that query the database.
    pub health: fn(&Site, &mut Db, &mut Findings) -> Result<()>,
    /// Its health checks that may read a whole table. Only `tally check` runs them.
    pub health_in_depth: fn(&Site, &mut Db, &mut Findings) -> Result<()>,
    /// Its health checks that read only the store.
    pub health_of_store: fn(&Site, &mut Findings),
    pub task: Option<Task>,
    /// Runs after a flush that has succeeded, for work on what the feature derives from its tables.
    pub after_flush: fn(&Site, WaitBudget) -> Result<()>,
    /// Runs before queued messages are sent: by a flush, whether or not it could write, and by a script as it ends.
    pub before_sending: fn(&Site),
    /// Erases what it has counted of some keys. Returns how many rows it deleted.
    pub forget: fn(&Site, Keys) -> Result<u64>,
    pub moving: Moving,
}

impl Feature {
    /// A feature that has nothing but its name.
    pub const fn named(name: &'static str) -> Self {
        Self {
            name,
            kinds: &[],
            slots: &[],
            job_locks: &[],
            deltas: &[],
            more_tables: Vec::new,
            is_set_up: |_| true,
            sends_mail: |_| false,
            operations: &[],
            health: |_, _, _| Ok(()),
            health_in_depth: |_, _, _| Ok(()),
            health_of_store: |_, _| {},
            task: None,
            after_flush: |_, _| Ok(()),
            before_sending: |_| {},
            forget: |_, _| Ok(0),
            moving: Moving::NOTHING,
        }
    }
}

/// A feature's periodic task, which housekeeping runs when it is due.
#[derive(Clone, Copy)]
pub struct Task {
    /// Asked at the end of every request that has used Tally, so it should read a slot or two and no more.
    pub is_due: fn(&Site) -> bool,
    /// It starts nothing new once the deadline has passed.
    pub run: fn(&Site, WaitBudget, Deadline) -> Result<()>,
}

/// What `tally move` does for a feature, beyond flushing and exporting its deltas. Each part may be run twice.
pub struct Moving {
    /// Copies tables from the embedded SQLite database to the new one.
    pub copy_tables: fn(from: &mut Db, to: &mut Db) -> Result<()>,
    pub carry_records: Option<CarryRecords>,
    /// Runs last, on the site that has the new database.
    pub after: fn(&Site) -> Result<()>,
}

/// Copies the records that never reach a database from one store to another, and returns how many there were.
pub type CarryRecords = fn(from: &Site, to: &Site) -> Result<u64>;

impl Moving {
    pub const NOTHING: Self = Self {
        copy_tables: |_, _| Ok(()),
        carry_records: None,
        after: |_| Ok(()),
    };
}

/// What the `tally` command and the dashboard ask for by name, through `tally_admin()`. Made by
/// [`operation!`](crate::operation).
pub struct Operation {
    pub name: &'static str,
    pub is_for_pages: bool,
    pub run: fn(&mut Context, &mut Arguments) -> Result<Data>,
}

impl Operation {
    /// Allows it in a web request, and not only on the command line. Such an operation may read its own site, but not
    /// change or switch to another, nor reach files outside `open_basedir`.
    pub const fn for_pages(self) -> Self {
        Self {
            is_for_pages: true,
            ..self
        }
    }
}

/// For an operation that needs no store, or that needs to know of the other features.
pub struct Context<'a> {
    pub worker: &'a mut Worker,
    pub features: &'a Features,
}

/// Housekeeping keeps one bit for each task.
const MAX_TASKS: usize = u64::BITS as usize;

/// The list of all features, checked for clashes, with their kinds, deltas and housekeeping tasks gathered.
pub struct Features {
    list: Vec<&'static Feature>,
    kinds: &'static [KindInfo],
    deltas: Vec<&'static Deltas>,
    tasks: Vec<Task>,
}

impl Features {
    /// Fails if two features have taken the same number or name. The list is meant to last as long as the process.
    pub fn new(list: Vec<&'static Feature>) -> Result<Self> {
        require_no_clash(&list)?;
        let mut kinds = Vec::new();
        let mut deltas = Vec::new();
        let mut tasks = Vec::new();
        for feature in &list {
            kinds.extend_from_slice(feature.kinds);
            deltas.extend_from_slice(feature.deltas);
            tasks.extend(feature.task);
        }
        if tasks.len() > MAX_TASKS {
            return Err(Error::Internal(format!(
                "over {MAX_TASKS} features have housekeeping tasks"
            )));
        }
        kinds.sort_by_key(|info| info.kind);
        Ok(Self {
            list,
            kinds: kinds.leak(),
            deltas,
            tasks,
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
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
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
