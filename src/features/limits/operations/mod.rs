//! What the `tally` command and the dashboard ask of limits.

pub mod carry;
mod erase;
pub mod inspect;
mod list;
mod reach;
mod refused;
pub mod selection;
mod stats;

use crate::cluster;
use crate::declaration::Operation;
use crate::features::limits::fixed::clear_application;
use crate::operation;
use crate::site::Site;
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
    operation!("limits_clear_application", clear_application(application)).for_pages(),
    operation!("limits_reset", erase(key, name)),
    operation!("limits_reset_prefix", erase_prefix(prefix, name)),
];

fn database_may_hold_limits(site: &Site) -> bool {
    cluster::is_in_use(site) && cluster::is_possible(site)
}

/// Keeps the `most` items that sort first, in no more than twice their room.
struct Foremost<T> {
    items: Vec<T>,
    most: usize,
}

impl<T: Ord> Foremost<T> {
    fn new(most: usize) -> Self {
        Self {
            items: Vec::new(),
            most,
        }
    }

    fn push(&mut self, item: T) {
        self.items.push(item);
        if self.items.len() > self.most.saturating_mul(2) {
            self.items.select_nth_unstable(self.most);
            self.items.truncate(self.most);
        }
    }

    fn sorted(mut self) -> Vec<T> {
        self.items.sort_unstable();
        self.items.truncate(self.most);
        self.items
    }
}
