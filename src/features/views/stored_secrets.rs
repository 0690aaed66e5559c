//! Paths with a secret in them that are in the database: from an earlier release, an import, or a key of the site's own.

use super::page::has_a_secret;
use crate::data::Data;
use crate::db::{Db, WaitBudget};
use crate::declaration::{Context, Findings, Keys, Topic};
use crate::error::Result;
use crate::features::counters::{HIT_DELTAS, HITS_TABLE, KeyRange};
use crate::flush::Flusher;
use crate::site::Site;
use crate::sys::clock::Deadline;
use std::time::Duration;

const SECRETS: Topic = Topic::new(106, "views", "Secrets are stored");
const KEYS_A_QUERY: usize = 5000;
/// A check has other things to try. It says so if it has not read every key.
const MAX_CHECK_TIME: Duration = Duration::from_secs(3);

struct Found {
    keys: Vec<Vec<u8>>,
    is_whole: bool,
}

fn find(db: &mut Db, deadline: Option<Deadline>) -> Result<Found> {
    let mut found = Found {
        keys: Vec::new(),
        is_whole: !db.has_table(&db.name(HITS_TABLE))?,
    };
    let mut rest = KeyRange::beginning_with(b"/");
    while !found.is_whole && !deadline.is_some_and(Deadline::passed) {
        let keys = rest.first_keys(db, HITS_TABLE, KEYS_A_QUERY)?;
        found.is_whole = keys.len() < KEYS_A_QUERY;
        for key in keys {
            rest = rest.after(&key);
            if has_a_secret(&key) {
                found.keys.push(key);
            }
        }
    }
    Ok(found)
}

pub fn look(site: &Site, db: &mut Db, findings: &mut Findings) -> Result<()> {
    let deadline = site.deadline_after(MAX_CHECK_TIME);
    let Found { keys, is_whole } = find(db, Some(deadline))?;
    let erase = "`tally forget --secrets` erases";
    let what = "a path with a token, a session id or an e-mail address in it";
    match (keys.len(), is_whole) {
        (0, true) => {}
        (0, false) => findings.ok(
            SECRETS,
            format!("there was no time to read every key; {erase} any that is {what}"),
        ),
        (1, true) => findings.warn(
            SECRETS,
            format!("1 key is {what}; {erase} it with its counts, and with --dry-run shows it"),
        ),
        (count, _) => {
            let or_more = if is_whole { "" } else { " or more" };
            findings.warn(
                SECRETS,
                format!("{count} keys{or_more} are each {what}; {erase} them with their counts, and with --dry-run lists them"),
            );
        }
    }
    Ok(())
}

fn find_all(site: &Site) -> Result<Vec<Vec<u8>>> {
    // Some may not have been flushed yet.
    Flusher::new(site, WaitBudget::Full)?.flush_only(&HIT_DELTAS)?;
    Ok(site.database(WaitBudget::Full, |db| find(db, None))?.keys)
}

pub fn list_secrets(site: &Site) -> Result<Data> {
    Ok(Data::list(find_all(site)?.iter().map(Vec::as_slice)))
}

/// Returns how many rows it has erased.
pub fn forget_secrets(context: &mut Context) -> Result<u64> {
    let site = context.worker.site()?;
    context.features.forget(site, Keys::Each(&find_all(site)?))
}
