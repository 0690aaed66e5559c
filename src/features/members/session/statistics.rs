//! The member's statistics in a session: id, last-seen time, hits and fields.

use super::path::{Entries, Node, SessionResult, Shape, find, get};
use super::serialized::Scalar;
use crate::error::quoted;
use crate::features::members::Id;
use crate::settings::{Members, SessionKeys};
use crate::time::UnixTime;

/// The session key that holds the receipt of the last move.
pub const RECEIPT_KEY: &str = "tally_move";

#[derive(Debug)]
pub struct Statistics<'a> {
    pub member: Id<'a>,
    pub seen: Option<UnixTime>,
    pub hits: u64,
    pub receipt: Option<i64>,
    /// Those of `tally.members_fields` that the session has.
    pub fields: Vec<(String, Scalar<'a>)>,
}

impl<'a> Statistics<'a> {
    /// None for a visitor who is no member.
    pub fn read<N: Node<'a>>(
        session: &Entries<'a, N>,
        names: &Members,
    ) -> SessionResult<Option<Self>> {
        let keys = &names.session_keys;
        let Some(found) = find(session, &keys.member)? else {
            require_none_elsewhere(session, keys)?;
            return Ok(None);
        };
        let member = match scalar(found.node)? {
            Scalar::Nothing | Scalar::Bool(false) | Scalar::Text(b"") => return Ok(None),
            Scalar::Text(name) => Id::parse(name).ok(),
            number => number.whole().map(Id::number),
        };
        let hits = match value(session, &keys.hits)? {
            Scalar::Nothing | Scalar::Bool(false) => Some(0),
            hits => hits.whole().and_then(|hits| hits.try_into().ok()),
        };
        let seen = value(session, &keys.seen)?.whole().map(UnixTime);
        Ok(Some(Self {
            member: member.ok_or("its member is neither a number nor a name")?,
            seen: seen.filter(|&seen| seen > UnixTime::EPOCH),
            hits: hits.ok_or("its hits are not a whole number")?,
            receipt: value(session, RECEIPT_KEY)?.whole(),
            fields: fields(session, &found.keys, names)?,
        }))
    }
}

/// A field is a top-level key of the session, or else in the same array as the member's key.
fn fields<'a, N: Node<'a>>(
    session: &Entries<'a, N>,
    member_keys: &[&str],
    names: &Members,
) -> SessionResult<Vec<(String, Scalar<'a>)>> {
    let parents = &member_keys[..member_keys.len() - 1];
    let mut fields = Vec::new();
    for name in &names.fields {
        let value = match value(session, name)? {
            Scalar::Nothing => {
                let beside_the_member = [parents, &[name]].concat().join("/");
                value(session, &beside_the_member)?
            }
            value => value,
        };
        if value != Scalar::Nothing {
            fields.push((name.clone(), value));
        }
    }
    Ok(fields)
}

fn value<'a, N: Node<'a>>(session: &Entries<'a, N>, path: &str) -> SessionResult<Scalar<'a>> {
    find(session, path)?.map_or(Ok(Scalar::Nothing), |found| scalar(found.node))
}

fn scalar<'a>(node: impl Node<'a>) -> SessionResult<Scalar<'a>> {
    Ok(match node.shape()? {
        Shape::Scalar(scalar) => scalar,
        Shape::Array(_) | Shape::Object => Scalar::Other,
    })
}

/// A framework keeps an application's keys in an array of its own. Such a session must not be taken for a guest's.
fn require_none_elsewhere<'a, N: Node<'a>>(
    session: &Entries<'a, N>,
    keys: &SessionKeys,
) -> SessionResult<()> {
    for (key, node) in session {
        if let Ok(Shape::Array(inner)) = node.shape()
            && get(&inner, &keys.member).is_some()
            && get(&inner, &keys.hits).is_some()
        {
            let array = String::from_utf8_lossy(key);
            let paths = [&keys.member, &keys.seen, &keys.hits].map(|key| format!("{array}/{key}"));
            return Err(format!(
                "its member and hits are inside an array; set tally.session_keys to {}",
                quoted(paths.join(",").as_bytes())
            ));
        }
    }
    Ok(())
}
