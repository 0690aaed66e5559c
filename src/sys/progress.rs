//! One line on a terminal that says how far a long job has come. Anywhere else, nothing is written.

use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

const WIPE_LINE: &str = "\r\x1b[K";
const REDRAW_EVERY: Duration = Duration::from_millis(100);

/// The line is wiped when this is dropped.
pub struct Progress {
    /// What is counted, as in `rows checked`.
    what: &'static str,
    total: Option<u64>,
    is_on_a_terminal: bool,
    drawn_at: Option<Instant>,
}

impl Progress {
    pub fn of(what: &'static str) -> Self {
        Self {
            what,
            total: None,
            is_on_a_terminal: stderr().is_terminal(),
            drawn_at: None,
        }
    }

    pub fn up_to(mut self, total: u64) -> Self {
        self.total = Some(total);
        self
    }

    pub fn show(&mut self, done: u64) {
        let is_too_soon = self
            .drawn_at
            .is_some_and(|time| time.elapsed() < REDRAW_EVERY);
        if !self.is_on_a_terminal || is_too_soon {
            return;
        }
        self.drawn_at = Some(Instant::now());
        let of_total = self
            .total
            .map_or(String::new(), |total| format!(" of {total}"));
        // A terminal that has gone is no reason to stop the job.
        let _ = write!(stderr(), "{WIPE_LINE}{done}{of_total} {}", self.what);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.drawn_at.is_some() {
            let _ = write!(stderr(), "{WIPE_LINE}");
        }
    }
}
