//! The types that a parameter can have.
//!
//! An argument of the right type is read in place. Any other goes to PHP's own conversion, which gives the
//! coercions, `strict_types` and messages that PHP's functions have.

use crate::ext::php::value::{Types, bytes_of, int_of};
use ext_php_rs::types::{ZendHashTable, Zval};

unsafe extern "C" {
    fn tally_coerce(argument: &mut Zval, number: u32, types: Types) -> bool;
    safe fn tally_stringify(argument: &mut Zval) -> bool;
}

pub struct Argument<'a> {
    pub value: &'a mut Zval,
    /// From 1, as in PHP's messages.
    pub number: u32,
}

impl<'a> Argument<'a> {
    /// For an untyped parameter: the value as it is if it is a string or one of `kept`, and otherwise as the string
    /// that it would make in a query. None for what has no text, such as an array.
    #[inline(always)]
    pub fn into_text_unless(self, kept: Types) -> Option<&'a Zval> {
        if kept.or(Types::STRING).admit(self.value) || tally_stringify(self.value) {
            Some(self.value)
        } else {
            None
        }
    }
}

pub trait Parameter<'a>: Sized {
    /// What PHP shows as its type, and converts an argument to. `c/arguments.c` has a case for each that is in use.
    const TYPES: Types;

    /// The value of a required argument that was left out, which only an untyped function allows.
    const LEFT_OUT: Option<Self> = None;

    /// None if the value would need converting.
    fn read(value: &'a Zval) -> Option<Self>;

    /// None if that has thrown. It may run the application's code: a `__toString`, or an error handler.
    #[inline(always)]
    fn convert(argument: Argument<'a>) -> Option<Self> {
        let Argument { value, number } = argument;
        // SAFETY: the value is that argument of the function that PHP is calling.
        if Self::TYPES.admit(value) || unsafe { tally_coerce(value, number, Self::TYPES) } {
            Self::read(value)
        } else {
            None
        }
    }

    /// This value as PHP code, for a type that can have a default. PHP evaluates it when a named argument skips it.
    fn as_default(&self) -> Option<String> {
        None
    }
}

impl Parameter<'_> for i64 {
    const TYPES: Types = Types::INT;

    #[inline(always)]
    fn read(value: &Zval) -> Option<Self> {
        int_of(value)
    }

    fn as_default(&self) -> Option<String> {
        Some(self.to_string())
    }
}

impl Parameter<'_> for f64 {
    const TYPES: Types = Types::FLOAT;

    #[inline(always)]
    fn read(value: &Zval) -> Option<Self> {
        value.double()
    }

    fn as_default(&self) -> Option<String> {
        Some(format!("{self:?}"))
    }
}

impl Parameter<'_> for bool {
    const TYPES: Types = Types::BOOL;

    #[inline(always)]
    fn read(value: &Zval) -> Option<Self> {
        Types::BOOL.admit(value).then_some(value.is_true())
    }

    fn as_default(&self) -> Option<String> {
        Some(self.to_string())
    }
}

/// A string, which need not be UTF-8.
impl<'a> Parameter<'a> for &'a [u8] {
    const TYPES: Types = Types::STRING;

    #[inline(always)]
    fn read(value: &'a Zval) -> Option<Self> {
        bytes_of(value)
    }

    fn as_default(&self) -> Option<String> {
        let text = str::from_utf8(self).ok()?;
        let escaped = text.replace('\\', "\\\\").replace('\'', "\\'");
        Some(format!("'{escaped}'"))
    }
}

impl<'a, T: Parameter<'a>> Parameter<'a> for Option<T> {
    const TYPES: Types = T::TYPES.or(Types::NULL);

    #[inline(always)]
    fn read(value: &'a Zval) -> Option<Self> {
        if value.is_null() {
            Some(None)
        } else {
            T::read(value).map(Some)
        }
    }

    fn as_default(&self) -> Option<String> {
        match self {
            Some(value) => value.as_default(),
            None => Some("null".into()),
        }
    }
}

pub enum IntOrString<'a> {
    Int(i64),
    String(&'a [u8]),
}

impl<'a> Parameter<'a> for IntOrString<'a> {
    const TYPES: Types = Types::INT.or(Types::STRING);

    #[inline(always)]
    fn read(value: &'a Zval) -> Option<Self> {
        match int_of(value) {
            Some(number) => Some(Self::Int(number)),
            None => bytes_of(value).map(Self::String),
        }
    }
}

pub enum Array<'a> {
    /// The default, `[]`.
    Empty,
    Given(&'a ZendHashTable),
}

impl<'a> Parameter<'a> for Array<'a> {
    const TYPES: Types = Types::ARRAY;

    #[inline(always)]
    fn read(value: &'a Zval) -> Option<Self> {
        value.array().map(Self::Given)
    }

    fn as_default(&self) -> Option<String> {
        matches!(self, Self::Empty).then(|| "[]".into())
    }
}

impl<'a> Parameter<'a> for &'a ZendHashTable {
    const TYPES: Types = Types::ARRAY;

    #[inline(always)]
    fn read(value: &'a Zval) -> Option<Self> {
        value.array()
    }
}
