//! The words of page views on the board.

use crate::time::UnixTime;

crate::slots! {
    /// This store has counted a view, and so has a use for their tables.
    USES_VIEWS: bool = 60;
    /// How many times the roster has left out a page or a referrer.
    LEFT_OUT: u64 = 61;
    /// When it last did.
    LEFT_OUT_AT: UnixTime = 62;
}
