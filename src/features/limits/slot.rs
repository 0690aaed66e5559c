//! The limits' words on the board.

use crate::time::UnixTime;

crate::slots! {
    /// After this time, nothing in any group's sketch counts.
    SKETCHES_UNTIL: UnixTime = 57;
    /// When a flood is next reported.
    REPORT_FLOOD_AT: UnixTime = 58;
    /// How many more of the sampled requests have hidden their clients than have shown them.
    HIDDEN_CLIENTS: i64 = 84;
    /// Eight bits each of two hashes: of the last sampled client, and of what else told its sender apart.
    LAST_SAMPLE: u64 = 85;
    /// When a hit on a fixed window was last left for Laravel to count.
    FIXED_FAILED_AT: Option<UnixTime> = 87;
}
