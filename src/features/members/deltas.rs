//! What the flush is told about members' deltas.

use super::export::export;
use super::field::MemberField;
use super::online::SeenWithin;
use super::read::OneMember;
use super::record::{self, HITS};
use super::write::write;
use super::{kind, table};
use crate::cache::{list, per_key};
use crate::error::quoted;
use crate::flush::{Deltas, prune_nothing};
use crate::store::{HasFields, RecordCopy};

pub static DELTAS: Deltas = Deltas {
    name: "members",
    kind: kind::MEMBER,
    hits: None,
    tables: |settings| vec![table::definition(settings)],
    write,
    describe,
    export,
    prune: prune_nothing,
    write_through: &[
        per_key::write_through::<OneMember>,
        list::write_through::<SeenWithin>,
    ],
};

fn describe(delta: &RecordCopy) -> String {
    let member = quoted(&record::member_of(delta).value().bytes());
    match MemberField::of(delta) {
        Some(field) => {
            let value = quoted(&field.value.bytes());
            format!("{} = {value} for the member {member}", field.column)
        }
        None if record::is_field(delta) => format!("a field of the member {member}"),
        None => format!("{} hits of the member {member}", delta.get(HITS)),
    }
}
