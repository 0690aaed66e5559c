//! How an attempt is put to a key's log or time buckets.

use crate::features::limits::verdict::Verdict;
use crate::features::limits::window::Attempt;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// The caller reads only `allowed`, so a refusal's wait need not be worked out, and may be too short.
    Allow,
    /// The caller reads all of the verdict.
    Verdict,
    /// The record may not grow. A full log makes one item of its two oldest, which errs towards refusing.
    NoRoom,
    /// The cluster has allowed the attempt, so it is logged whatever the limit.
    Force,
}

impl Mode {
    /// Whether an attempt that got this verdict is added to what its key has used.
    pub fn counts(self, attempt: Attempt, verdict: Verdict) -> bool {
        !attempt.is_peek && (verdict.allowed || self == Self::Force)
    }
}
