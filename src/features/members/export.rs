//! Reads an SQLite members table as the deltas that would make it, for `tally move`.

use super::field::MemberField;
use super::id::Id;
use super::record::{field_tag, visits_tag, visits_value};
use super::table::MembersTable;
use crate::db::{Db, Value};
use crate::error::Result;
use crate::flush::export_rows;
use crate::site::Site;
use crate::store::RecordCopy;

/// A field's tag has a hash of its column only to tell it from others in a store, and these deltas never enter one.
const ANY_COLUMN_HASH: u64 = 0;

pub fn export(site: &Site, db: &mut Db, offset: usize) -> Result<Vec<RecordCopy>> {
    let names = &site.settings.members;
    if !db.has_table(&names.table)? {
        return Ok(Vec::new());
    }
    let table = MembersTable::inspect(&site.settings, db)?;
    let columns = format!("`{}`, {}", names.id_column, table.statistics());
    let mut deltas = Vec::new();
    for row in export_rows(db, &names.table, &columns, offset)? {
        let [id, hits, seen, fields @ ..] = &row[..] else {
            continue;
        };
        let id = Id::of(id.bytes().into());
        let visits = visits_value(hits.int(), table.seen.time_of(seen));
        deltas.push(RecordCopy::new(
            id.key().into(),
            visits_tag(&id),
            visits.to_vec(),
        ));

        for (column, value) in names.fields.iter().zip(fields) {
            if *value != Value::Null {
                let field = MemberField::of_column(column, value.clone());
                let tag = field_tag(&id, ANY_COLUMN_HASH);
                deltas.push(RecordCopy::new(id.key().into(), tag, field.encode()));
            }
        }
    }
    Ok(deltas)
}
