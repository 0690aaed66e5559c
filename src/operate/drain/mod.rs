//! Saves what stores hold, as the program that has filled them ends.
//!
//! Each store is drained on a thread of its own, so that a stalled database holds up no other site, and so that the
//! deadline holds whatever a thread is stuck in. None of it calls PHP. To be cut off is a kill like any other.

mod ending;
mod job;
mod left_messages;
mod messages;
mod store;

pub use ending::Ending;
pub use job::{Job, Surroundings};
pub use left_messages::take_over as take_over_messages;

use super::FEATURES;
use crate::outbox;
use crate::sys::clock::Deadline;
use crate::sys::{thread, written};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// How long a drain takes at most. Docker kills after ten seconds, and php-fpm may have spent two on its workers.
pub const MAX_DURATION: Duration = Duration::from_millis(7500);
/// The part of that in which a thread that has run out of time says so.
const TIME_TO_REPORT: Duration = Duration::from_millis(500);

/// Whether this process has put counts or messages into a store.
pub fn has_recorded() -> bool {
    let deltas = FEATURES.deltas().iter().map(|deltas| deltas.kind);
    let mut kinds = deltas.chain(outbox::kind::KEPT);
    kinds.any(|kind| written::has(kind.number()))
}

/// A container ends with its first process, which may be a shell or an init that runs only this one.
pub fn may_be_the_container() -> bool {
    std::process::id() == 1 || std::os::unix::process::parent_id() == 1
}

pub fn run(jobs: Vec<Job>, ending: Ending) {
    let end = Deadline::after(MAX_DURATION);
    let end_of_work = Deadline::after(MAX_DURATION - TIME_TO_REPORT);
    let mut under_way = Vec::new();
    for job in jobs {
        let (sender, done) = mpsc::channel::<()>();
        let own_job = job.clone();
        let started = thread::start(move || {
            own_job.run(ending, end_of_work);
            drop(sender);
        });
        match started {
            Ok(()) => under_way.push((job, done)),
            Err(cause) => job.report_unsaved(&format!("cannot start a thread: {cause}")),
        }
    }
    for (job, done) in under_way {
        if done.recv_timeout(end.left()) == Err(RecvTimeoutError::Timeout) {
            job.report_unsaved("time ran out");
        }
    }
}
