//! Whether a flush would work on the tables as they stand. Each write is tried on no rows.

use super::{Findings, Trouble};
use crate::cluster;
use crate::db::{Column, Db, Table};
use crate::error::{Error, Failure, Result};
use crate::flush::weakness;
use crate::members::MembersTable;
use crate::operate::admin;
use crate::site::Site;
use crate::store::Kind;

pub fn look(site: &Site, db: &mut Db, findings: &mut Findings) -> Result<()> {
    let mut missing = Vec::new();
    for table in admin::tables(&site.settings, cluster::is_in_use(site)) {
        if table.mysql.is_empty() {
            continue; // The members table, which is the application's.
        }
        match one_table(site, db, &table, findings) {
            Err(error) if error.failure() == Some(Failure::MissingTable) => {
                missing.push(table.name)
            }
            Err(error) if needs_mending(&error) => findings.critical(Trouble::Tables, error),
            outcome => outcome?,
        }
    }
    let names = missing.join(", ");
    if missing.is_empty() {
        findings.ok(Trouble::Tables, "all are there");
    } else if db.may_create()? {
        findings.ok(
            Trouble::Tables,
            format!("{names} will be created when first needed"),
        );
    } else {
        findings.warn(
            Trouble::Tables,
            format!("this account may not create {names}; run the SQL that `tally schema` prints"),
        );
    }
    members(site, db, findings)
}

fn needs_mending(error: &Error) -> bool {
    matches!(error.failure(), Some(Failure::Schema | Failure::Content))
}

fn one_table(site: &Site, db: &mut Db, table: &Table, findings: &mut Findings) -> Result<()> {
    let name = &table.name;
    let needed = table.column_names();
    let columns = db.columns(name)?;
    let mut lacking = needed.clone();
    lacking.retain(|needed| !columns.iter().any(|column| column.is(needed)));
    if !lacking.is_empty() {
        let lacking = lacking.join(", ");
        let message =
            format!("the table {name} has no column {lacking}; add it as `tally schema` shows");
        return Err(Error::database(Failure::Schema, message));
    }
    let to_fill = db.columns_to_fill(name, &needed)?;
    if let Some(engine) = db.weak_engine(name)? {
        findings.warn(Trouble::Tables, weakness(name, &engine));
    }

    let mut written: Vec<_> = needed.iter().map(|column| format!("`{column}`")).collect();
    let last = written.last().cloned().unwrap_or_default();
    written.extend(to_fill.iter().map(Column::quoted));
    let written = written.join(", ");
    let mut writes = vec![
        format!("INSERT INTO `{name}` ({written}) SELECT {written} FROM `{name}` WHERE 0"),
        format!("UPDATE `{name}` SET {last} = {last} WHERE 0"),
    ];
    if site.settings.keep_days > 0 || !KEPT_UNLESS_ASKED.contains(&name.as_str()) {
        writes.push(format!("DELETE FROM `{name}` WHERE 0"));
    }
    writes.iter().try_for_each(|sql| try_write(db, sql))
}

/// Tables that Tally deletes from only for `tally.keep_days`, if at all.
const KEPT_UNLESS_ASKED: [&str; 3] = ["site_hits", "tally_hits", "ceventlog"];

fn try_write(db: &mut Db, sql: &str) -> Result<()> {
    match db.execute(sql, Vec::new()) {
        Err(error) if needs_mending(&error) => Err(Error::database(
            Failure::Schema,
            format!(
                "{error}; this account must be able to read, insert, update and delete its rows"
            ),
        )),
        outcome => outcome.map(drop),
    }
}

fn members(site: &Site, db: &mut Db, findings: &mut Findings) -> Result<()> {
    let names = &site.settings.members;
    let is_used = site.store.holds(Kind::Member) || !names.fields.is_empty();
    if !(db.has_table(&names.table)? || (is_used && db.is_mysql())) {
        return Ok(());
    }
    let table = match MembersTable::inspect(&site.settings, db) {
        Ok(table) => table,
        Err(error) if error.failure().is_some_and(Failure::passes) => return Err(error),
        Err(error @ Error::Database { .. }) if is_used => {
            findings.critical(Trouble::Members, error);
            return Ok(());
        }
        Err(_) => return Ok(()), // The application has a table of that name, and does not use it with Tally.
    };
    for warning in table.warnings(db)? {
        findings.warn(Trouble::Members, warning);
    }
    if let Some(engine) = db.weak_engine(&names.table)? {
        findings.warn(Trouble::Members, weakness(&names.table, &engine));
    }
    Ok(())
}
