//! How long one housekeeping run may take.

use super::slot;
use crate::db::WaitBudget;
use crate::site::Site;
use crate::time::Seconds;
use std::time::Duration;

/// How many times longer the time budget is after it was too short, and for how long.
const STRETCH: u32 = 4;
const STRETCH_FOR: Seconds = Seconds::HOUR;

/// Every look-up, connect, lock and answer of the run ends within it.
pub fn length(site: &Site, budget: WaitBudget) -> Duration {
    let usual = Duration::from_secs(if budget == WaitBudget::Page { 3 } else { 15 });
    let is_usual = site
        .store
        .is_due(slot::TIME_BUDGET_STRETCHED_UNTIL, site.now(), STRETCH_FOR);
    if is_usual { usual } else { usual * STRETCH }
}

/// A server that answers, but needs longer than the time budget, would otherwise be cut off at the same place for ever.
pub fn stretch(site: &Site) {
    site.store
        .set(slot::TIME_BUDGET_STRETCHED_UNTIL, site.now() + STRETCH_FOR);
}
