//! Whether a flush would work on the tables as they stand. Each write is rehearsed.

use super::{Findings, Trouble};
use crate::cluster;
use crate::db::{Column, Db, Table};
use crate::error::{Error, Failure, Result};
use crate::features::members;
use crate::features::members::MembersTable;
use crate::flush::weakness;
use crate::operate::admin;
use crate::site::Site;

pub fn look(site: &Site, db: &mut Db, findings: &mut Findings) -> Result<()> {
    let mut missing = Vec::new();
    for table in admin::tables(&site.settings, cluster::is_in_use(site)) {
        if table.mysql.is_empty() {
            continue; // The members table, which is the application's.
        }
        let outcome = if db.has_table(&table.name)? {
            one_table(site, db, &table, findings)
        } else {
            missing.push(table.name.clone());
            rehearse_writes(site, db, &table, &[])
        };
        report(outcome, Trouble::Tables, findings)?;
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

/// Passes on only an error that is no fault of the table.
fn report(outcome: Result<()>, trouble: Trouble, findings: &mut Findings) -> Result<()> {
    match outcome {
        Err(error) if needs_mending(&error) => {
            findings.critical(trouble, error);
            Ok(())
        }
        outcome => outcome,
    }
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

    rehearse_writes(site, db, table, &to_fill)
}

/// A server names a missing right before a missing table, so this also tries a table that is yet to be created.
fn rehearse_writes(site: &Site, db: &mut Db, table: &Table, to_fill: &[Column]) -> Result<()> {
    let name = &table.name;
    let needed = table.column_names();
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
    let rights = "read, insert, update and delete";
    writes.iter().try_for_each(|sql| rehearse(db, sql, rights))
}

/// Tables that Tally deletes from only for `tally.keep_days`, if at all.
const KEPT_UNLESS_ASKED: [&str; 3] = ["site_hits", "tally_hits", "ceventlog"];

fn rehearse(db: &mut Db, sql: &str, rights: &str) -> Result<()> {
    match db.rehearse(sql) {
        Err(error) if error.failure() == Some(Failure::MissingTable) => Ok(()),
        Err(error) if needs_mending(&error) => Err(Error::database(
            Failure::Schema,
            format!("{error}; this account must be able to {rights} its rows"),
        )),
        outcome => outcome,
    }
}

fn members(site: &Site, db: &mut Db, findings: &mut Findings) -> Result<()> {
    let names = &site.settings.members;
    let is_used = site.store.holds(members::kind::MEMBER) || !names.fields.is_empty();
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
    if is_used {
        let written = [Some(&names.seen_column), names.hits_column.as_ref()];
        for column in written.into_iter().flatten() {
            let sql = format!(
                "UPDATE `{}` SET `{column}` = `{column}` WHERE 0",
                names.table
            );
            report(rehearse(db, &sql, "update"), Trouble::Members, findings)?;
        }
    }
    for warning in table.warnings(db)? {
        findings.warn(Trouble::Members, warning);
    }
    if let Some(engine) = db.weak_engine(&names.table)? {
        findings.warn(Trouble::Members, weakness(&names.table, &engine));
    }
    Ok(())
}
