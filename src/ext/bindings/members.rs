//! Member statistics, and their move out of sessions.

mod session;
mod session_array;

use super::Bindings;
use crate::data;
use crate::data::Data;
use crate::db::Value;
use crate::declaration::Given;
use crate::error::{Error, Result, quoted};
use crate::ext::function::answer::AsArray;
use crate::ext::function::parameter::{Array, IntOrString};
use crate::ext::function::php_functions;
use crate::ext::php::value::{given, keys_and_values};
use crate::ext::state::{quietly, with_worker};
use crate::features::members::{self, Id, Member, MemberField};
use crate::site::Site;
use crate::time::Seconds;
use ext_php_rs::types::{ZendHashTable, Zval};

pub const BINDINGS: Bindings = Bindings {
    functions: FUNCTIONS,
    after_request: Some(session::finish_moves),
    on_tick: Some(session::finish_moves_if_closed),
    ..Bindings::NONE
};

php_functions! {
    const FUNCTIONS: Typed;

    #[fast_path(hit_fast)]
    fn tally_member_hit(member: IntOrString, fields: Array = Array::Empty) -> Result<bool> {
        let id = member_id(member)?;
        let fields = match fields {
            Array::Empty => Vec::new(),
            Array::Given(array) => checked_fields(array)?,
        };
        quietly(|site| members::hit(site, &id, &fields).map(|()| true), |_| false)
    }

    fn tally_member(member: IntOrString) -> Result<Option<AsArray>> {
        let id = member_id(member)?;
        let found = quietly(|site| members::member(site, &id), |_| None)?;
        Ok(found.map(describe))
    }

    fn tally_members_online(seconds: i64 = 300) -> Result<AsArray> {
        let online = quietly(|site| members::online(site, Seconds(seconds)), |_| Vec::new())?;
        let ids = online.into_iter().map(|(id, _seen)| id);
        Ok(AsArray(Data::list(ids)))
    }

    fn tally_session_flush(session_id: Option<&[u8]> = None) -> Result<i64> {
        let hits = session::flush(session_id)?;
        Ok(hits as i64)
    }

    fn tally_session_gc(max_idle: Option<i64> = None) -> Result<i64> {
        let removed = session::collect(max_idle)?;
        Ok(removed as i64)
    }
}

#[inline(always)]
fn hit_fast(site: &Site, member: IntOrString, fields: Array) -> Option<bool> {
    let Array::Empty = fields else {
        return None;
    };
    match member {
        // A number's key has a known length, so this arm compiles to much less.
        IntOrString::Int(number) => members::hit_fast(site, &Id::number(number))?,
        IntOrString::String(text) => members::hit_fast(site, &Id::parse(text).ok()?)?,
    }
    Some(true)
}

#[inline(always)]
fn member_id(given: IntOrString) -> Result<Id> {
    match given {
        IntOrString::Int(number) => Ok(Id::number(number)),
        IntOrString::String(text) => Id::parse(text),
    }
}

fn checked_fields(array: &ZendHashTable) -> Result<Vec<MemberField>> {
    let mut fields = Vec::new();
    for (name, value) in keys_and_values(array) {
        let name = name.bytes();
        let value = field_value(&name, value)?;
        let field = with_worker(|worker| MemberField::new(&worker.settings, &name, value))?;
        fields.push(field);
    }
    Ok(fields)
}

fn field_value(name: &[u8], value: &Zval) -> Result<Value> {
    match given(value) {
        Given::Null => Ok(Value::Null),
        Given::Bool(flag) => Ok(Value::Int(flag.into())),
        Given::Int(number) => Ok(Value::Int(number)),
        Given::Float(number) => Ok(number.to_string().into()),
        Given::Bytes(text) => Ok(MemberField::text(text)),
        Given::Other => Err(Error::Argument(format!(
            "$fields[{}] must be a scalar or null; use json_encode()",
            quoted(name)
        ))),
    }
}

fn describe(member: Member) -> AsArray {
    let statistics = data! { "hits" => member.hits, "seen" => member.seen };
    AsArray(statistics.and(Data::map(member.fields)))
}
