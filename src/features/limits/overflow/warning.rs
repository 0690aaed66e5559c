//! Reports a flood of keys, in the log and in health.

use super::group::Group;
use crate::declaration::{Findings, Topic};
use crate::features::limits::slot;
use crate::site::{Note, Site};
use crate::time::Seconds;

const FLOOD: Topic = Topic::new(75, "limits", "A flood of keys");
const LAST_FLOOD: Note = Note {
    name: b"\0last flood",
    lasts: Seconds::minutes(15),
};

/// Call it after a verdict that was degraded for lack of room, and outside any step.
#[inline(never)]
pub fn report(site: &Site, group: Group) {
    site.is_degraded.set(true);
    if !site
        .store
        .claim(slot::REPORT_FLOOD_AT, site.now(), Seconds::MINUTE)
    {
        return;
    }
    let message = format!(
        "there are more keys than room for {}, so further ones share counters and may be refused early; \
         key on tally_client(), or raise tally.max_size",
        group.description()
    );
    site.log(&message);
    // If the store is too full even for this note, health reports that by itself.
    let _ = LAST_FLOOD.write(site, &message);
}

pub fn check_health(site: &Site, findings: &mut Findings) {
    if let Some(message) = LAST_FLOOD.read::<String>(site) {
        findings.warn(FLOOD, message);
    }
}
