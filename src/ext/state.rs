//! What the process keeps between calls: a worker for each set of settings, and which one the request uses.

use super::glue;
use crate::error::{Error, Result};
use crate::operate::web_settings;
use crate::settings::{Raw, Settings};
use crate::site::{Runtime, Site, Worker};
use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, PanicHookInfo, catch_unwind};

/// An Apache process can serve many virtual hosts, each with settings of its own.
const MOST_WORKERS: usize = 64;

fn runtime() -> Runtime {
    Runtime {
        kinds: crate::operate::FEATURES.kinds(),
        log: glue::log,
        is_log_heard: super::response::is_log_heard,
        utc_offset: |time| crate::time::Seconds(glue::tally_utc_offset(time.0).into()),
        sendmail: super::sendmail::command,
        has_visitors: !*super::request::IS_COMMAND_LINE,
    }
}

struct Known {
    raw: Raw,
    worker: Box<Worker>,
}

pub struct Process {
    /// Null until the request first calls Tally.
    current: Cell<*mut Worker>,
    /// The one used last comes last.
    known: RefCell<Vec<Known>>,
    /// The file that `tally --site` names.
    config: RefCell<Option<String>>,
    /// The worker has yet to leave its settings in the store.
    pub is_unpublished: Cell<bool>,
    panic: RefCell<String>,
}

// SAFETY: PHP without thread safety runs on one thread, and the thread of a name look-up never comes here.
unsafe impl Sync for Process {}

pub static PROCESS: Process = Process {
    current: Cell::new(std::ptr::null_mut()),
    known: RefCell::new(Vec::new()),
    config: RefCell::new(None),
    is_unpublished: Cell::new(false),
    panic: RefCell::new(String::new()),
};

pub fn raw_settings() -> Raw {
    let raw = Raw::read(|name| glue::setting(&format!("tally.{name}")));
    match &*PROCESS.config.borrow() {
        Some(path) => raw.with("config", path),
        None => raw,
    }
}

pub fn settings(raw: Raw) -> Settings {
    let mut settings = Settings::new(raw);
    settings
        .problems
        .extend(super::names::problem(&settings.raw));
    settings
}

#[cold]
fn choose_worker() -> *mut Worker {
    let mut known = PROCESS.known.borrow_mut();
    // SAFETY: only this thread touches it.
    if unsafe { (&raw mut glue::tally_settings_changed).replace(false) } || known.is_empty() {
        let raw = raw_settings();
        let chosen = known
            .iter()
            .position(|known| known.raw == raw)
            .map(|position| known.remove(position));
        if known.len() == MOST_WORKERS {
            known.remove(0);
        }
        PROCESS
            .is_unpublished
            .set(PROCESS.is_unpublished.get() || chosen.is_none());
        known.push(chosen.unwrap_or_else(|| Known {
            worker: Box::new(Worker::new(settings(raw.clone()), runtime())),
            raw,
        }));
    }
    PROCESS.current.set(
        known
            .last_mut()
            .map_or(std::ptr::null_mut(), |known| &raw mut *known.worker),
    );
    zone_changed();
    PROCESS.current.get()
}

/// PHP has set or restored its time zone, or a new request has begun.
pub extern "C" fn zone_changed() {
    if is_in_use() {
        with_worker(Worker::review_zone);
    }
}

/// `work` must not run the application's code, which could call Tally again.
#[inline(always)]
pub fn with_worker<T>(work: impl FnOnce(&mut Worker) -> T) -> T {
    let current = PROCESS.current.get();
    // SAFETY: the worker is boxed, is dropped only between calls, and `work` cannot come back here.
    work(unsafe {
        &mut *if current.is_null() {
            choose_worker()
        } else {
            current
        }
    })
}

/// Whether this request has called Tally.
#[inline(always)]
pub fn is_in_use() -> bool {
    !PROCESS.current.get().is_null()
}

#[inline(always)]
pub fn unless_it_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(after_panic()))
}

pub fn note_panic(panic: &PanicHookInfo) {
    if std::thread::current().name() == Some(crate::sys::thread::NAME) {
        return;
    }
    PROCESS.panic.replace(panic.to_string());
}

#[cold]
fn after_panic() -> Error {
    if is_in_use() {
        // A connection may be in the middle of a transaction.
        with_worker(|worker| worker.open_site().map(Site::disconnect));
    }
    Error::Internal(PROCESS.panic.take())
}

/// None if the site needs any looking after first. After a panic, the call's full path gets it as an error.
#[inline(always)]
pub fn with_ready_site<T>(work: impl FnOnce(&Site) -> Option<T>) -> Option<T> {
    // SAFETY: as in `with_worker`.
    let site = unsafe { PROCESS.current.get().as_ref() }?.ready_site()?;
    catch_unwind(AssertUnwindSafe(
        #[inline(always)]
        move || work(site),
    ))
    .unwrap_or_else(|_| fail_full_path())
}

#[cold]
fn fail_full_path<T>() -> Option<T> {
    let error = after_panic();
    with_worker(|worker| worker.fail_once(error));
    None
}

/// For a call that throws when it fails.
#[inline(always)]
pub fn with_site<T>(work: impl FnOnce(&Site) -> Result<T>) -> Result<T> {
    unless_it_panics(
        #[inline(always)]
        || {
            with_worker(
                #[inline(always)]
                |worker| work(worker.site()?),
            )
        },
    )
}

/// For a call that must not break the page: a fault is counted and logged, and `otherwise` answers.
/// Only the caller's own mistake is returned.
#[inline(always)]
pub fn quietly<T>(
    work: impl FnOnce(&Site) -> Result<T>,
    otherwise: impl FnOnce(&Error) -> T,
) -> Result<T> {
    match with_site(work) {
        Err(error) if !matches!(error, Error::Argument(_)) => {
            degrade(&error);
            Ok(otherwise(&error))
        }
        outcome => outcome,
    }
}

#[cold]
pub fn fault(error: &Error) {
    with_worker(|worker| worker.fault(error));
}

#[cold]
fn degrade(error: &Error) {
    with_worker(|worker| worker.degrade(error));
}

/// For the site that this process served last, if it has one open. It opens nothing.
pub fn log_unheard_lines() {
    let known = PROCESS.known.borrow();
    if let Some(site) = known.last().and_then(|known| known.worker.open_site()) {
        site.log_unheard_lines();
    }
}

pub fn publish_settings(site: &Site) {
    PROCESS.is_unpublished.set(false);
    let _ = web_settings::publish(site, &glue::setting("date.timezone")); // Only `tally check` would miss it.
}

/// Has the rest of this process use another `tally.config`.
pub fn use_config(path: Option<String>) {
    end_request();
    PROCESS.config.replace(path);
    // SAFETY: only this thread touches it.
    unsafe { glue::tally_settings_changed = true };
}

#[inline]
pub fn end_request() {
    if is_in_use() {
        with_worker(Worker::end_request);
        PROCESS.current.set(std::ptr::null_mut());
    }
}

pub fn close_all() {
    PROCESS.current.set(std::ptr::null_mut());
    PROCESS.known.take();
}
