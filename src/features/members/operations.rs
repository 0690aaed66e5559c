//! What the `tally` command and the dashboard ask of member statistics.

use super::health;
use super::session::{Collection, SessionFiles};
use super::table::MembersTable;
use crate::data::Data;
use crate::db::{Db, WaitBudget};
use crate::declaration::Operation;
use crate::error::{Failure, Result};
use crate::site::{LAST_LOSS, Site};
use crate::time::Seconds;
use crate::{data, operation};

pub const ALL: &[Operation] = &[
    operation!("members_online", online(seconds)).for_pages(),
    operation!("sessions_gc", collect_sessions(save_path, idle_seconds)),
];

fn online(site: &Site, seconds: Option<i64>) -> Result<Data> {
    if has_no_members(site) {
        return Ok(Data::List(Vec::new()));
    }
    let online = super::online(site, Seconds(seconds.unwrap_or(300)))?;
    let describe = |(id, seen)| data! { "member" => id, "seen" => seen };
    Ok(Data::list(online.into_iter().map(describe)))
}

/// Most sites have no members table, or one that is not for Tally. For the dashboard, that is no fault.
fn has_no_members(site: &Site) -> bool {
    let lacks_a_table = |db: &mut Db| match MembersTable::inspect(&site.settings, db) {
        Err(error) if error.failure().is_some_and(Failure::passes) => Err(error),
        table => Ok(table.is_err()),
    };
    !health::is_used(site)
        && site
            .database(WaitBudget::Page, lacks_a_table)
            .unwrap_or(false)
}

fn collect_sessions(site: &Site, save_path: String, idle_seconds: Option<i64>) -> Result<Data> {
    const REFUSED: i64 = -1;
    let max_idle = Seconds(idle_seconds.unwrap_or(REFUSED));
    let collection = Collection::run(site, &SessionFiles::new(&save_path)?, max_idle)?;
    if let Some(first) = collection.messages.first() {
        let _ = LAST_LOSS.write(site, first); // The command prints it, but perhaps only to cron.
    }
    let messages = collection
        .messages
        .iter()
        .cloned()
        .chain(collection.about_other_files());
    Ok(data! {
        "removed" => collection.removed,
        "hits" => collection.hits,
        "in_use" => collection.in_use,
        "faults" => collection.faults,
        "messages" => Data::list(messages),
        "passed_over" => collection.passed_over,
    })
}
