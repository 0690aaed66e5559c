//! What a site needs from the program that it runs in, which is PHP or a test.

use crate::store::KindInfo;
use crate::time::{Seconds, UnixTime};

/// None of its functions is called under a shard's lock.
#[derive(Clone, Copy)]
pub struct Runtime {
    /// Every kind of record that the program has a use for.
    pub kinds: &'static [KindInfo],
    pub log: fn(&str),
    /// False when what `log` is given may go nowhere, as after php-fpm has finished its response.
    pub is_log_heard: fn() -> bool,
    /// How far east of UTC the program's time zone is at a given time. `tally.timezone` wins over it.
    pub utc_offset: fn(UnixTime) -> Seconds,
    /// The shell command that takes a mail when there is no `tally.smtp`.
    pub sendmail: fn() -> String,
    /// Whether calls come from web requests, and not from a script.
    pub is_web: bool,
}
