//! What a probe is told, and what it answers.

use super::settings::CommandLine;
use crate::declaration::{Findings, Topic};

/// Who is asking, which decides what is probed.
#[derive(Clone, Copy)]
pub enum Caller<'a> {
    Check(&'a CommandLine),
    /// `tally status` and `tally metrics`, which a monitor may run every few seconds.
    Monitor(&'a CommandLine),
    Dashboard,
    Housekeeping,
}

/// What came of a probe.
pub(super) enum Probed {
    Found(Findings),
    /// The caller's time ran out first, which says nothing about the server.
    Unfinished(Topic, &'static str),
}
