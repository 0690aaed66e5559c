//! One member, as the database and the store together know them.

use super::change::Change;
use super::id::Id;
use super::table::{self, MembersTable};
use super::{kind, record, seen};
use crate::cache::refresh::Writers;
use crate::cache::{KeyQuery, per_key};
use crate::db::{Db, Table, Value, WaitBudget};
use crate::error::Result;
use crate::settings::Settings;
use crate::site::Site;
use crate::store::{Kind, RecordCopy};
use crate::time::UnixTime;
use serde::{Deserialize, Serialize};

pub struct Member {
    pub hits: i64,
    pub seen: Option<UnixTime>,
    /// Each of `tally.members_fields`.
    pub fields: Vec<(String, Value)>,
}

/// None if there is no row and nothing unflushed.
pub fn member(site: &Site, id: &Id) -> Result<Option<Member>> {
    let names = &site.settings.members;
    let query = OneMember {
        visits_tag: record::visits_tag(id),
        fields: names.fields.clone(),
    };
    let Some(row) = per_key::get(site, WaitBudget::Page, &query, id.key())? else {
        return Ok(None);
    };
    Ok(Some(Member {
        hits: names.hits_column.as_ref().map_or(0, |_| row.hits),
        seen: row.seen.if_set(),
        fields: query.fields.into_iter().zip(row.fields).collect(),
    }))
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct OneMember {
    /// It tells a name from the number that has the same key.
    visits_tag: u32,
    /// Two pools on one store may list different ones.
    fields: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct MemberRow {
    hits: i64,
    seen: UnixTime,
    /// One for each of the query's fields.
    fields: Vec<Value>,
}

impl KeyQuery for OneMember {
    /// None if the member has no row.
    type Answer = Option<MemberRow>;

    const DELTAS: Kind = kind::MEMBER;
    const TOPIC: u8 = b'm';
    const WRITERS: Writers = Writers::TheApplicationToo;

    fn tables(settings: &Settings) -> Vec<Table> {
        vec![table::definition(settings)]
    }

    fn load(
        &self,
        site: &Site,
        db: &mut Db,
        keys: &[&[u8]],
        _: &[RecordCopy],
    ) -> Result<Vec<Self::Answer>> {
        let table = MembersTable::inspect(&site.settings, db)?;
        let ids = keys
            .iter()
            .map(|key| record::member_with(key, self.visits_tag));
        ids.map(|id| stored_row(db, &table, &id)).collect()
    }

    fn apply(&self, site: &Site, row: &mut Self::Answer, deltas: &[RecordCopy]) {
        let is_of_the_member =
            |delta: &&RecordCopy| record::visits_tag(&record::member_of(delta)) == self.visits_tag;
        let mut deltas = deltas.iter().filter(is_of_the_member).peekable();
        if deltas.peek().is_none() {
            return;
        }
        let mut change = Change::default();
        deltas.for_each(|delta| change.add(delta, site.now()));

        let row = row.get_or_insert_default();
        row.fields.resize(self.fields.len(), Value::Null);
        for (name, value) in self.fields.iter().zip(&mut row.fields) {
            if let Some(field) = change.fields.remove(name)
                && !field.is_outdated(row.seen, site.now())
            {
                *value = field.value;
            }
        }
        row.hits = row.hits.saturating_add(change.hits);
        row.seen = seen::latest(row.seen, change.seen, site.now());
    }
}

fn stored_row(db: &mut Db, table: &MembersTable, id: &Id) -> Result<Option<MemberRow>> {
    let Some(id) = table.id.bind(id).filter(|id| table.id.can_hold(id)) else {
        return Ok(None);
    };
    let mut parameters = Vec::new();
    let sql = format!(
        "SELECT {} FROM `{}` WHERE {} LIMIT 1",
        table.statistics(),
        table.names.table,
        table.id.is_any_of([&id], &mut parameters)
    );
    let row = db.query(&sql, parameters)?.pop();
    let Some([hits, seen, fields @ ..]) = row.as_deref() else {
        return Ok(None);
    };
    Ok(Some(MemberRow {
        hits: hits.int(),
        seen: table.seen.time_of(seen),
        fields: fields.to_vec(),
    }))
}
