//! A member's id. `23` and `"23"` are one member, as they are one array key in PHP.

use crate::data::Data;
use crate::db::Value;
use crate::error::{Result, require};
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

    /// Text is a number only if that number is spelled so, which leaves `023` and `+23` names.
    #[inline]
    pub(super) fn of(text: Cow<'a, [u8]>) -> Self {
        let begins_as_a_number =
            matches!(*text, [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] | [b'0']);
        if begins_as_a_number
            && let Ok(digits) = str::from_utf8(&text)
            && let Ok(number) = digits.parse()
        {
            return Self::number(number);
        }
        Self::Name(text)
    }

    #[inline(always)]
    pub(super) fn key(&self) -> &[u8] {
        match self {
            Self::Number(bytes) => bytes,
            Self::Name(name) => name,
        }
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
