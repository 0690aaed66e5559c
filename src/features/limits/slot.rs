//! The limits' words on the board.

use crate::time::UnixTime;

crate::slots! {
    /// Until then, some flood's sketch may have something in it.
    SKETCHES_UNTIL: UnixTime = 57;
    /// When a flood is next reported.
    REPORT_FLOOD_AT: UnixTime = 58;
}
