//! What a flush did.

use super::write::Landing;

#[derive(Debug, Default)]
pub struct Report {
    /// The name of each kind of delta that had its turn, and how many deltas of it were written.
    pub written: Vec<(&'static str, u64)>,
    pub batches: u64,
    /// Deltas that the database would not take, and that are set aside.
    pub rejected: u64,
    /// Deltas that had no row to go to.
    pub dropped: u64,
    pub warnings: Vec<String>,
    /// Time ran out before everything was written.
    pub is_partial: bool,
}

impl Report {
    pub(super) fn begin_turn(&mut self, name: &'static str) {
        self.written.push((name, 0));
    }

    /// Counts a batch of the kind whose turn it is.
    pub(super) fn add(&mut self, landing: Landing) {
        self.batches += 1;
        if let Some((_, written)) = self.written.last_mut() {
            *written += landing.written;
        }
        self.rejected += landing.rejections.len() as u64;
        self.dropped += landing.dropped;
        self.warnings.extend(landing.warnings);
    }
}
