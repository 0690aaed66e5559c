//! Flushes for a script that has recorded something, as it exits or is killed by a signal that it does not handle.

use super::draining::{before_a_signal_kills, job, lock};
use super::php::hooks;
use crate::operate::drain::{self, Ending, Job};
use crate::settings::Settings;
use crate::sys::clock::Clock;
use crate::sys::termination;
use crate::time::UnixTime;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The process that PHP started in. A forked child leaves the flush to it.
static PROCESS: AtomicU32 = AtomicU32::new(0);
static STARTED_AT: Mutex<UnixTime> = Mutex::new(UnixTime(0));
static JOBS: Mutex<Vec<Job>> = Mutex::new(Vec::new());

pub fn start() {
    PROCESS.store(std::process::id(), Relaxed);
    *lock(&STARTED_AT) = Clock::REAL.now();
    hooks::watch_interrupts(termination::halt_if_dying);
}

/// Registers the site of these settings to be drained as the script ends.
pub fn register_for_drain(settings: &Settings) {
    if settings.auto_flush == 0 || is_forked() {
        return;
    }
    let job = job(settings);
    let mut jobs = lock(&JOBS);
    jobs.retain(|other| other.folder != job.folder);
    jobs.push(job);
    drop(jobs);
    before_a_signal_kills(|| drain(Ending::Signal), || drain(Ending::Exit));
}

/// What a test records in its sandbox is no reason to flush the real site.
pub fn enter_sandbox() {
    if !is_forked() && !drain::has_recorded() {
        lock(&JOBS).clear();
    }
}

/// Runs `send_messages` after the counts are safe, since it may take longer than a container is given to stop.
pub fn finish(send_messages: impl FnOnce()) {
    drain(Ending::Exit);
    send_messages();
    if drain::may_be_the_container() {
        drain(Ending::LastExit(*lock(&STARTED_AT)));
    }
}

fn drain(ending: Ending) {
    if !is_forked() && drain::has_recorded() {
        let jobs = lock(&JOBS).clone();
        drain::run(jobs, ending);
    }
}

fn is_forked() -> bool {
    PROCESS.load(Relaxed) != std::process::id()
}
