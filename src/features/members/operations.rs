//! What the `tally` command and the dashboard ask of member statistics.

use super::session::{Harvest, SessionFiles};
use crate::data::Data;
use crate::declaration::Operation;
use crate::error::Result;
use crate::site::{LAST_LOSS, Site};
use crate::time::Seconds;
use crate::{data, operation};

pub const ALL: &[Operation] = &[
    operation!("members_online", online(seconds)).for_pages(),
    operation!(
        "sessions_gc",
        collect_sessions(save_path, serializer, idle_seconds)
    ),
];

fn online(site: &Site, seconds: Option<i64>) -> Result<Data> {
    let online = super::online(site, Seconds(seconds.unwrap_or(300)))?;
    let describe = |(id, seen)| data! { "member" => id, "seen" => seen };
    Ok(Data::list(online.into_iter().map(describe)))
}

/// The serializer is not needed, since each file shows its own.
fn collect_sessions(
    site: &Site,
    save_path: String,
    _serializer: String,
    idle_seconds: Option<i64>,
) -> Result<Data> {
    const REFUSED: i64 = -1;
    let max_idle = Seconds(idle_seconds.unwrap_or(REFUSED));
    let harvest = Harvest::collect(site, &SessionFiles::new(&save_path)?, max_idle)?;
    if let Some(first) = harvest.messages.first() {
        let _ = LAST_LOSS.write(site, first); // The command prints it, but perhaps only to cron.
    }
    let messages = harvest
        .messages
        .iter()
        .cloned()
        .chain(harvest.about_other_files());
    Ok(data! {
        "removed" => harvest.removed,
        "hits" => harvest.hits,
        "in_use" => harvest.in_use,
        "faults" => harvest.faults,
        "messages" => Data::list(messages),
        "passed_over" => harvest.passed_over,
    })
}
