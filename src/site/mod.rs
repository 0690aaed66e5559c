//! A site as one process sees it: its settings, its open store and, for a while, a database connection.

mod back_off;
mod calendar;
mod connection;
mod faults;
mod forget;
pub mod kind;
mod moment;
mod notes;
mod open;
mod request;
mod runtime;
pub mod slot;
mod stand_in;
mod timer;
mod waiting;
mod worker;

pub use connection::BACK_OFF;
pub use faults::{LAST_LOSS, LAST_SLOW_READ};
pub use moment::FiledDay;
pub use notes::Note;
pub use open::{IfMissing, has_store, is_barred, usable_dir};
pub use request::Refresh;
pub use runtime::Runtime;
pub use stand_in::StandIn;
pub use timer::Timer;
pub use waiting::last_start;
pub use worker::Worker;

use crate::db::EMBEDDED_FILE;
use crate::settings::{Database, Settings};
use crate::store::{JobLock, Store};
use crate::sys::{self, folder::Folder};
use moment::Moment;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

pub struct Site {
    pub settings: Arc<Settings>,
    pub store: Store,
    pub folder: Folder,
    /// What holds `folder`, if that is not `tally.dir`.
    pub stand_in: Option<StandIn>,
    pub runtime: Runtime,
    /// Since the request began, a call has failed to record, or has answered without the database.
    pub is_degraded: Cell<bool>,
    /// Lets `tally move` flush the store to a database that it does not belong to.
    pub is_moving: bool,
    /// The process serves one request or job after another: it is a web worker, or has called `tally_tick()`.
    pub is_long_lived: Cell<bool>,
    /// The time of the current call.
    now: Cell<Moment>,
    /// One bit for each job lock that this process has made work for.
    owed_jobs: Cell<u64>,
    connection: RefCell<Option<connection::Connection>>,
    waiting: waiting::Waiting,
    request: request::Memory,
}

impl Site {
    /// Notes that this process has made work for a job lock, and should see to it before it ends.
    pub fn owe(&self, job_lock: JobLock) {
        self.owed_jobs.set(self.owed_jobs.get() | bit_of(job_lock));
    }

    #[inline]
    pub fn owes(&self, job_lock: JobLock) -> bool {
        self.owed_jobs.get() & bit_of(job_lock) != 0
    }

    pub fn discharge(&self, job_lock: JobLock) {
        self.owed_jobs.set(self.owed_jobs.get() & !bit_of(job_lock));
    }

    /// Whether reads miss hits that lie out of this process's sight.
    fn sees_only_part(&self) -> bool {
        self.store.is_split(&self.folder)
            || self.store.get(slot::IS_MOVING_IN)
            || self.lacks_embedded_database()
    }

    /// Whether reads miss rows, since the embedded database was left behind in the site's own folder.
    fn lacks_embedded_database(&self) -> bool {
        if self.stand_in.is_none() || !matches!(self.settings.database, Ok(Database::Embedded)) {
            return false;
        }
        let left_behind = self.settings.site_folder().join(EMBEDDED_FILE);
        !matches!(left_behind.try_exists(), Ok(false))
    }

    /// Names this host's rows in the database. It differs between hosts that were cloned from one image.
    pub fn host_id(&self) -> i64 {
        let host = [sys::boot_id(), sys::host_name().into()].concat();
        (self.store.fingerprint(&host) >> 1) as i64
    }
}

#[inline]
fn bit_of(job_lock: JobLock) -> u64 {
    1 << job_lock.number()
}
