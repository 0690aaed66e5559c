//! A site as one process sees it: its settings, its open store and, for a while, a database connection.

mod back_off;
mod connection;
mod faults;
mod forget;
mod notes;
mod waiting;
mod worker;

pub use faults::{LAST_LOSS, LAST_SLOW_READ};
pub use notes::Note;
pub use worker::Worker;

use crate::day::Day;
use crate::error::{Error, Result};
use crate::settings::Settings;
use crate::store::{Bookmark, FILE_NAME, Opening, Store, Text};
use crate::sys::clock::Clock;
use crate::sys::folder::Folder;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// What Tally needs from the program that it runs in. None of it is called under a shard's lock.
#[derive(Clone, Copy)]
pub struct Runtime {
    pub log: fn(&str),
    /// False when what `log` is given may go nowhere, as after php-fpm has finished its response.
    pub is_log_heard: fn() -> bool,
    /// Seconds east of UTC, in the current time zone, at a Unix time.
    pub utc_offset: fn(i64) -> i32,
    /// The shell command that takes a mail when there is no `tally.smtp`.
    pub sendmail: fn() -> String,
    /// Whether calls come from web requests, and not from a script.
    pub has_visitors: bool,
}

/// Worked out once a second, and when the time zone changes.
#[derive(Clone, Copy)]
struct Moment {
    seconds: i64,
    minute: i64,
    local_seconds: i64,
    day: Day,
}

impl Moment {
    fn new(seconds: i64, runtime: Runtime) -> Self {
        let local_seconds = seconds + i64::from((runtime.utc_offset)(seconds));
        Self {
            seconds,
            minute: seconds / 60,
            local_seconds,
            day: Day::of(local_seconds),
        }
    }
}

pub struct Site {
    pub settings: Rc<Settings>,
    pub store: Store,
    pub folder: Folder,
    pub runtime: Runtime,
    /// The time of the current call.
    now: Cell<Moment>,
    /// Where the site total was last found.
    pub total: Cell<Bookmark>,
    /// This process has queued mail since it last delivered.
    pub has_queued_mail: Cell<bool>,
    /// Since the request began, a call has failed to record, or has answered without the database.
    pub is_degraded: Cell<bool>,
    /// Lets `tally move` flush the store to a database that it does not belong to.
    pub is_moving: bool,
    connection: RefCell<Option<connection::Connection>>,
    waiting: waiting::Waiting,
}

impl Site {
    /// With `create` false, a missing store is an error.
    pub fn open(settings: Rc<Settings>, runtime: Runtime, create: bool) -> Result<Self> {
        let missing = || {
            Error::NoStore(
                settings
                    .dir
                    .join(&settings.site)
                    .join(FILE_NAME)
                    .display()
                    .to_string(),
            )
        };
        let dir = match Folder::open(&settings.dir)? {
            Some(dir) => dir,
            None if !create => return Err(missing()),
            None if settings.dir_is_private => Folder::create_private(&settings.dir)?,
            None => Folder::create(&settings.dir)?,
        };
        let dir = if settings.dir_is_private {
            dir.require_private()?
        } else {
            dir
        };
        let folder = if create {
            dir.create_child(&settings.site)?
        } else {
            dir.child(&settings.site)?.ok_or_else(missing)?
        };
        let identity = settings
            .database
            .as_ref()
            .map(|database| database.identity())
            .unwrap_or_default();
        let store = Store::open(
            &folder,
            Opening {
                max_bytes: settings.max_size,
                create_for: create.then_some(&identity),
            },
        )?;
        if store.text(Text::Database).is_empty() {
            store.set_text(Text::Database, &identity); // It was created while `tally.database` was unreadable.
        }
        let now = Cell::new(Moment::new(Clock::REAL.seconds(), runtime));
        Ok(Self {
            settings,
            store,
            folder,
            runtime,
            now,
            total: Cell::default(),
            has_queued_mail: Cell::new(false),
            is_degraded: Cell::new(false),
            is_moving: false,
            connection: RefCell::default(),
            waiting: waiting::Waiting::default(),
        })
    }

    pub fn set_clock(&self, clock: Clock) {
        self.store.clock.set(clock);
        self.now.set(Moment::new(clock.seconds(), self.runtime));
    }

    #[inline(always)]
    pub fn clock(&self) -> Clock {
        self.store.clock.get()
    }

    /// When the current call began.
    #[inline(always)]
    pub fn now(&self) -> i64 {
        self.now.get().seconds
    }

    #[inline(always)]
    pub fn minute(&self) -> i64 {
        self.now.get().minute
    }

    /// The current time on the site's wall clock, as seconds since 1970.
    #[inline(always)]
    pub fn local_now(&self) -> i64 {
        self.now.get().local_seconds
    }

    #[inline(always)]
    pub fn today(&self) -> Day {
        self.now.get().day
    }

    /// Names this host's rows in the database. It differs between hosts that were cloned from one image.
    pub fn host_id(&self) -> i64 {
        (self
            .store
            .fingerprint(&[crate::sys::boot_id(), crate::sys::host_name().into()].concat())
            >> 1) as i64
    }
}
