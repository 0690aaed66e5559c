//! Writes members' deltas, a hundred members to an `UPDATE`.

use super::table::{MembersTable, definition};
use super::{FIELD, Field, HITS, Id, SEEN};
use crate::db::{Db, Value, marks};
use crate::error::{Error, Failure, Result, quoted};
use crate::flush::{Feature, export_rows, prune_nothing};
use crate::site::Site;
use crate::store::{Entry, Kind};
use std::collections::{BTreeMap, BTreeSet};

const MEMBERS_A_STATEMENT: usize = 100;

pub static MEMBERS: Feature = Feature {
    name: "members",
    kind: Kind::Member,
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
            None => format!("{} hits of the member {member}", entry.get(HITS)),
        }
    },
    export,
    prune: prune_nothing,
};

#[derive(Default)]
pub(super) struct Change {
    pub hits: i64,
    pub seen: i64,
    pub fields: BTreeMap<String, Value>,
}

impl Change {
    pub fn add(&mut self, entry: &Entry) {
        match Field::of(entry) {
            Some(field) => _ = self.fields.insert(field.column, field.value),
            None => self.absorb(Self {
                hits: entry.get(HITS) as i64,
                seen: entry.get(SEEN) as i64,
                ..Self::default()
            }),
        }
    }

    fn absorb(&mut self, mut other: Self) {
        if other.seen < self.seen {
            std::mem::swap(self, &mut other);
        }
        (self.hits, self.seen) = (self.hits.saturating_add(other.hits), other.seen);
        self.fields.extend(other.fields);
    }
}

fn write(site: &Site, db: &mut Db, entries: &[Entry]) -> Result<u64> {
    let table = MembersTable::inspect(&site.settings, db)?;
    let (mut changes, mut impossible) = (BTreeMap::<Value, Change>::new(), BTreeSet::new());
    for entry in entries {
        match table.bind(&Id::of_entry(entry)) {
            Some(id) => changes.entry(id).or_default().add(entry),
            None => _ = impossible.insert(&entry.key),
        }
    }
    prepare_columns(
        db,
        &table,
        changes
            .values()
            .flat_map(|change| change.fields.keys())
            .collect(),
    )?;
    if table.is_own {
        let (names, ids) = (table.names, changes.keys().map(|id| [id.clone()]));
        db.insert(
            &names.table,
            &[&names.id_column],
            ids,
            &db.ignoring(&names.id_column),
        )?;
    } else if !table.has_numeric_ids() {
        respell(db, &table, &mut changes)?;
    }
    let changes: Vec<_> = changes.into_iter().collect();
    let mut dropped = impossible.len() as u64;
    for chunk in changes.chunks(MEMBERS_A_STATEMENT) {
        let found = match update(db, &table, chunk, true) {
            // A last-seen time that the column cannot hold must not cost the hits.
            Err(error) if entries.len() == 1 && error.failure() == Some(Failure::Content) => {
                update(db, &table, chunk, false)
            }
            outcome => outcome,
        }?;
        dropped += (chunk.len() as u64).saturating_sub(found);
    }
    Ok(dropped)
}

/// A field that cannot be set counts as rejected content, so that it is set aside and the hits land.
fn prepare_columns(db: &mut Db, table: &MembersTable, columns: BTreeSet<&String>) -> Result<()> {
    for column in columns {
        let why = match (table.names.fields.contains(column), table.has(column)) {
            (true, true) => continue,
            (true, false) if table.is_own => {
                db.execute(
                    &format!("ALTER TABLE `{}` ADD COLUMN `{column}`", table.names.table),
                    Vec::new(),
                )?;
                continue;
            }
            (true, false) => format!("the table {} has no column {column}", table.names.table),
            (false, _) => format!("the flusher's tally.members_fields does not list {column}"),
        };
        return Err(Error::database(Failure::Content, why));
    }
    Ok(())
}

/// Moves changes to the spelling that their row has. `CASE` would apply only one of `Bob` and `bob`.
fn respell(db: &mut Db, table: &MembersTable, changes: &mut BTreeMap<Value, Change>) -> Result<()> {
    let (name, id) = (&table.names.table, &table.names.id_column);
    let ids: Vec<_> = changes.keys().cloned().collect();
    for ids in ids.chunks(MEMBERS_A_STATEMENT) {
        let exact = db.query(
            &format!(
                "SELECT `{id}` FROM `{name}` WHERE `{id}` IN ({})",
                marks(ids.len())
            ),
            ids.to_vec(),
        )?;
        let others: Vec<_> = ids
            .iter()
            .filter(|id| !exact.iter().any(|row| row[0] == **id))
            .cloned()
            .collect();
        if exact.is_empty() || others.is_empty() {
            continue;
        }
        let selects: Vec<_> = (0..others.len())
            .map(|n| format!("SELECT {n}, `{id}` FROM `{name}` WHERE `{id}` = ?"))
            .collect();
        for row in db.query(&selects.join(" UNION ALL "), others.clone())? {
            if let Some(change) = others
                .get(row[0].int() as usize)
                .and_then(|other| changes.remove(other))
            {
                changes.entry(row[1].clone()).or_default().absorb(change);
            }
        }
    }
    Ok(())
}

/// Returns how many rows were found.
fn update(
    db: &mut Db,
    table: &MembersTable,
    changes: &[(Value, Change)],
    with_seen: bool,
) -> Result<u64> {
    let (id, hits, seen) = (
        &table.names.id_column,
        &table.names.hits_column,
        &table.names.seen_column,
    );
    let mut parameters = Vec::new();
    let mut case = |value: &dyn Fn(&Change) -> Option<Value>, otherwise: &str| {
        let before = parameters.len();
        parameters.extend(
            changes
                .iter()
                .filter_map(|(id, change)| Some([id.clone(), value(change)?]))
                .flatten(),
        );
        format!(
            "CASE `{id}`{} ELSE {otherwise} END",
            " WHEN ? THEN ?".repeat((parameters.len() - before) / 2)
        )
    };
    let mut sets = vec![format!(
        "`{hits}` = COALESCE(`{hits}`, 0) + {}",
        case(&|change| Some(change.hits.into()), "0")
    )];
    if with_seen && changes.iter().any(|(_, change)| change.seen != 0) {
        let time = table.as_seen(&case(&|change| Some(change.seen.into()), "0"));
        let (greatest, never) = (db.pick("GREATEST", "MAX"), table.as_seen("1"));
        sets.push(format!(
            "`{seen}` = {greatest}(COALESCE(`{seen}`, {never}), {time})"
        ));
    } else {
        sets.push(format!("`{seen}` = `{seen}`")); // Keeps ON UPDATE CURRENT_TIMESTAMP from moving it.
    }
    for column in changes
        .iter()
        .flat_map(|(_, change)| change.fields.keys())
        .collect::<BTreeSet<_>>()
    {
        sets.push(format!(
            "`{column}` = {}",
            case(
                &|change| change.fields.get(column).cloned(),
                &format!("`{column}`")
            )
        ));
    }
    parameters.extend(changes.iter().map(|(id, _)| id.clone()));
    db.execute(
        &format!(
            "UPDATE `{}` SET {} WHERE `{id}` IN ({})",
            table.names.table,
            sets.join(", "),
            marks(changes.len())
        ),
        parameters,
    )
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
        entries.push(Entry::new(
            id.key().into(),
            id.tag(),
            vec![row[1].int() as u64, row[2].int() as u64],
        ));
        for (column, value) in names
            .fields
            .iter()
            .zip(&row[3..])
            .filter(|field| *field.1 != Value::Null)
        {
            let field = Field {
                column: column.clone(),
                value: value.clone(),
            };
            entries.push(Entry::new(id.key().into(), FIELD | id.tag(), field.words()));
        }
    }
    Ok(entries)
}
