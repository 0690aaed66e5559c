//! Telling the owner of a flood.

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

/// For a verdict that had to do without room. It must be called outside any step.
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
    // A store that cannot take it has worse to report.
    let _ = LAST_FLOOD.write(site, &message);
}

pub fn check_health(site: &Site, findings: &mut Findings) {
    if let Some(message) = LAST_FLOOD.read::<String>(site) {
        findings.warn(FLOOD, message);
    }
}
