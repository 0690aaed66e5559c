//! A member's id. `23` and `"23"` are one member, as they are one array key in PHP.

use crate::data::Data;
use crate::db::Value;
use crate::error::{Result, require};
use crate::store::Entry;
use std::borrow::Cow;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Id<'a> {
    /// Big-endian, so that key order is the order of the table.
    Number([u8; 8]),
    Name(Cow<'a, [u8]>),
}

impl<'a> Id<'a> {
    #[inline(always)]
    pub fn number(number: i64) -> Self {
        Self::Number(number.to_be_bytes())
    }

    #[inline]
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        require(
            (1..=255).contains(&text.len()),
            "$member must be from 1 to 255 bytes",
        )?;
        Ok(Self::of(text.into()))
    }

    #[inline]
    pub(super) fn of(text: Cow<'a, [u8]>) -> Self {
        let is_canonical = matches!(*text, [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] | [b'0']);
        let number = is_canonical
            .then(|| str::from_utf8(&text).ok()?.parse().ok())
            .flatten();
        number.map_or(Self::Name(text), Self::number)
    }

    pub(super) fn of_entry(entry: &'a Entry) -> Self {
        match entry.key[..].try_into() {
            Ok(number) if entry.tag & 1 == 0 => Self::Number(number),
            _ => Self::Name(entry.key[..].into()),
        }
    }

    #[inline(always)]
    pub(super) fn key(&self) -> &[u8] {
        match self {
            Self::Number(bytes) => bytes,
            Self::Name(name) => name,
        }
    }

    #[inline(always)]
    pub(super) fn tag(&self) -> u32 {
        matches!(self, Self::Name(_)).into()
    }

    pub(super) fn value(&self) -> Value {
        match self {
            Self::Number(bytes) => Value::Int(i64::from_be_bytes(*bytes)),
            Self::Name(name) => Value::Text(name.to_vec()),
        }
    }
}

impl From<Id<'_>> for Data {
    fn from(id: Id) -> Self {
        id.value().into()
    }
}
