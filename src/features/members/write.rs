//! Writes members' deltas. It reads their rows first, so that it writes only the cells that change.

use super::change::Change;
use super::kind;
use super::rows::{self, Found};
use super::seen::{self, Cell};
use super::table::{MembersTable, definition};
use super::update::{self, Update};
use super::{FIELD, Field, HITS, Id, SEEN};
use crate::db::{Db, Value};
use crate::error::{Error, Failure, Result, quoted};
use crate::flush::{Deltas, export_rows, prune_nothing};
use crate::site::Site;
use crate::store::Entry;
use crate::store::HasFields;
use crate::trusted_time;
use std::collections::{BTreeMap, BTreeSet};

pub static DELTAS: Deltas = Deltas {
    name: "members",
    kind: kind::MEMBER,
    hits: None,
    tables: |settings| vec![definition(settings)],
    write,
    describe: |entry| {
        let member = quoted(&Id::of_entry(entry).value().bytes());
        match Field::of(entry) {
            Some(field) => format!(
                "{} = {} for the member {member}",
                field.column,
                quoted(&field.value.bytes())
            ),
            None => format!("{} hits of the member {member}", entry.word(HITS)),
        }
    },
    export,
    prune: prune_nothing,
};

fn write(site: &Site, db: &mut Db, entries: &[Entry]) -> Result<u64> {
    let table = MembersTable::inspect(&site.settings, db)?;
    // The later clock, so that a host that is behind takes no right time for a wrong one.
    let now = trusted_time::of_database(site, db)?.0.max(site.now().0);
    let mut changes = BTreeMap::<Value, Change>::new();
    let mut impossible = BTreeSet::new();
    for entry in entries {
        match table.id.bind(&Id::of_entry(entry)) {
            Some(id) => changes.entry(id).or_default().add(entry, now),
            None => _ = impossible.insert(&entry.key),
        }
    }
    let fields = changes.values().flat_map(|change| change.fields.keys());
    prepare_columns(db, &table, fields.collect())?;
    if table.is_own {
        let names = table.names;
        let ids = changes.keys().map(|id| [id.clone()]);
        let ignoring = db.ignoring(&names.id_column);
        db.insert(&names.table, &[&names.id_column], ids, &ignoring)?;
    }
    let found = rows::find(db, &table, changes, now)?;
    let cells = table.seen.cells(db, &fresh_times(&found, now))?;
    match update_rows(site, db, &table, &found, &cells, now) {
        // A last-seen time that the column cannot hold must not cost the hits.
        Err(error)
            if error.failure() == Some(Failure::Content) && is_hits_alone(&table, entries) =>
        {
            update_rows(site, db, &table, &found, &BTreeMap::new(), now)
        }
        outcome => outcome,
    }?;
    Ok(impossible.len() as u64 + found.missing)
}

fn is_hits_alone(table: &MembersTable, entries: &[Entry]) -> bool {
    table.names.hits_column.is_some()
        && matches!(entries, [entry] if entry.tag & FIELD == 0 && entry.word(HITS) > 0)
}

/// The last-seen times that are to be written.
fn fresh_times(found: &Found, now: i64) -> BTreeSet<i64> {
    let rows = found.rows.values();
    rows.filter(|row| seen::replaces(row.change.seen, row.seen, now))
        .map(|row| row.change.seen)
        .collect()
}

/// `cells` has a value for each time that the last-seen column can hold.
fn update_rows(
    site: &Site,
    db: &mut Db,
    table: &MembersTable,
    found: &Found,
    cells: &BTreeMap<i64, Cell>,
    now: i64,
) -> Result<()> {
    let mut updates = Vec::new();
    let mut updates_in_utc = Vec::new();
    let mut unheld_time = None;
    for (id, row) in &found.rows {
        let mut update = Update::of(id);
        if let Some(hits) = &table.names.hits_column
            && row.change.hits != 0
        {
            update.add(hits, row.change.hits);
        }
        if seen::replaces(row.change.seen, row.seen, now) {
            match cells.get(&row.change.seen) {
                Some(Cell::Plain(value)) => update.set(&table.names.seen_column, value.clone()),
                Some(Cell::InUtc(value)) => {
                    let mut alone = Update::of(id);
                    alone.set(&table.names.seen_column, value.clone());
                    updates_in_utc.push(alone);
                }
                None => unheld_time = Some(row.change.seen),
            }
        }
        for field in row.change.fields.values() {
            if !field.is_outdated(row.seen, now) {
                update.set(&field.column, table.bind_field(field));
            }
        }
        updates.push(update);
    }
    // These go first, so that no hit has landed if one of them is refused.
    if !updates_in_utc.is_empty() {
        db.in_utc(|db| update::run(db, table, &updates_in_utc))?;
    }
    update::run(db, table, &updates)?;
    if let Some(time) = unheld_time {
        site.fault(&Error::Loss(format!(
            "the column {} of the table {} did not take the time {time}, so last-seen stands still; check the \
             clock, or widen the column",
            table.names.seen_column, table.names.table
        )));
    }
    Ok(())
}

/// A field that cannot be set counts as rejected content, so that it is set aside and the hits land.
fn prepare_columns(db: &mut Db, table: &MembersTable, fields: BTreeSet<&String>) -> Result<()> {
    let refusal = |why| Err(Error::database(Failure::Content, why));
    for field in fields {
        if !table.names.fields.contains(field) {
            return refusal(format!(
                "the flusher's tally.members_fields does not list {field}"
            ));
        }
        if let Some(why) = table.field_problem(field) {
            return refusal(why);
        }
        if !table.has(field) {
            let sql = format!("ALTER TABLE `{}` ADD COLUMN `{field}`", table.names.table);
            db.execute(&sql, Vec::new())?;
        }
    }
    Ok(())
}

fn export(site: &Site, db: &mut Db, offset: usize) -> Result<Vec<Entry>> {
    let names = &site.settings.members;
    if !db.has_table(&names.table)? {
        return Ok(Vec::new());
    }
    let table = MembersTable::inspect(&site.settings, db)?;
    let mut entries = Vec::new();
    for row in export_rows(
        db,
        &names.table,
        &format!("`{}`, {}", names.id_column, table.figures()),
        offset,
    )? {
        let id = Id::of(row[0].bytes().into());
        let hits = row[1 + HITS].int();
        let seen = table.seen.time_of(&row[1 + SEEN]);
        entries.push(Entry::new(
            id.key().into(),
            id.tag(),
            vec![hits as u64, seen as u64],
        ));
        for (column, value) in names
            .fields
            .iter()
            .zip(&row[3..])
            .filter(|field| *field.1 != Value::Null)
        {
            let field = Field::of_column(column, value.clone());
            entries.push(Entry::new(id.key().into(), FIELD | id.tag(), field.words()));
        }
    }
    Ok(entries)
}
