//! What a feature declares about itself. `operate` works from these declarations, and names a feature only in its
//! list of them, and where it sends Tally's own alerts as notifications. CONTRIBUTING.md walks through one.

mod arguments;
mod features;
mod finding;
mod forgetting;
mod keys;
mod operation;
mod rights;
mod topic;

pub use arguments::{Argument, Arguments, Given, MAX_ARGUMENT_BYTES};
pub use features::Features;
pub use finding::{Finding, Findings, Level};
pub use keys::Keys;
pub use operation::{Context, Operation};
pub use rights::require_right;
pub use topic::Topic;

use crate::db::{Db, Table, WaitBudget};
use crate::error::Result;
use crate::flush::Deltas;
use crate::site::Site;
use crate::store::{JobLock, KindInfo};
use crate::sys::clock::Deadline;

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
    pub chore: Option<Chore>,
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
            chore: None,
            after_flush: |_, _| Ok(()),
            before_sending: |_| {},
            forget: |_, _| Ok(0),
            moving: Moving::NOTHING,
        }
    }
}

/// A feature's periodic task, which housekeeping runs when it is due.
#[derive(Clone, Copy)]
pub struct Chore {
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
