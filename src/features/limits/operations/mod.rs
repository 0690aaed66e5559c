//! What the `tally` command and the dashboard ask of limits.

pub mod carry;
mod erase;
mod foremost;
pub mod inspect;
mod list;
mod reach;
mod refused;
pub mod selection;
mod stats;

use crate::declaration::Operation;
use crate::features::limits::fixed::clear_application;
use crate::operation;
use erase::{erase, erase_prefix};
use list::list;
use reach::{is_local, reach};
use refused::refused;
use stats::stats;

pub const ALL: &[Operation] = &[
    operation!("limits", list(key, only_reached, most, name, prefix)).for_pages(),
    operation!("limits_refused", refused(search, skip, count)).for_pages(),
    operation!("limits_stats", stats(max_keys)).for_pages(),
    operation!("limits_reach", reach()).for_pages(),
    operation!("limits_is_local", is_local(path)).for_pages(),
    operation!(
        "limits_clear_application",
        clear_application(application, cluster)
    )
    .for_pages(),
    operation!("limits_reset", erase(key, name)),
    operation!("limits_reset_prefix", erase_prefix(prefix, name)),
];
