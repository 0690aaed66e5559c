//! The health check for pages that the last recheck could not fetch or read.

use super::list::IS_PROBLEM;
use super::tables::QUEUE;
use crate::db::{Db, cells};
use crate::declaration::{Findings, Topic};
use crate::error::{Result, quoted};
use crate::site::Site;

const PAGES: Topic = Topic::new(180, "expiry", "Pages not checked");

pub fn check(site: &Site, db: &mut Db, findings: &mut Findings) -> Result<()> {
    let table = db.name(QUEUE);
    if site.settings.expiry.hosts.is_empty() || !db.has_table(&table)? {
        return Ok(());
    }
    let sql = format!("SELECT `url`, `reason` FROM `{table}` WHERE {IS_PROBLEM} LIMIT 1");
    let Some(example) = db.query(&sql, Vec::new())?.pop() else {
        return Ok(());
    };
    let [url, reason] = cells(example);
    let sql = format!("SELECT COUNT(*) FROM `{table}` WHERE {IS_PROBLEM}");
    let count = db.number(&sql, Vec::new())?;
    let message = format!(
        "{count} pages could not be checked, such as {} ({}); see `tally expiry list`",
        quoted(&url.bytes()),
        reason.text()
    );
    findings.warn(PAGES, message);
    Ok(())
}
