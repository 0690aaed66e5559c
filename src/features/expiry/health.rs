//! Whether the last recheck could judge every page.

use super::report::unchecked_pages;
use crate::db::Db;
use crate::declaration::{Findings, Topic};
use crate::error::Result;
use crate::site::Site;

const PAGES: Topic = Topic::new(180, "expiry", "Pages not checked");

pub fn look(site: &Site, db: &mut Db, findings: &mut Findings) -> Result<()> {
    if let Some((count, example)) = unchecked_pages(site, db)? {
        let message = format!(
            "{count} pages could not be checked, such as {example}; see `tally expiry list`"
        );
        findings.warn(PAGES, message);
    }
    Ok(())
}
