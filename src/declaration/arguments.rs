//! Converts the arguments of `tally_admin()` to the typed parameters of an operation.
//!
//! A missing argument often means "all of them", so one of the wrong type must never pass for missing.

use crate::error::{Error, Result, quoted};

/// A longer string is refused before it is copied. No key, path or address comes near it.
pub const MAX_ARGUMENT_BYTES: usize = 65_536;

/// An argument as PHP passed it.
#[derive(Clone, Copy)]
pub enum Given<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Bytes(&'a [u8]),
    /// An array, an object or a resource.
    Other,
}

/// A type that an operation can take. Any argument may be null or be left out, which gives the default.
pub trait Argument<'a>: Default {
    /// As in "must be a string".
    const PHP_TYPE: &'static str;

    /// The longest string that it takes.
    const MAX_BYTES: usize = MAX_ARGUMENT_BYTES;

    /// None for a value of another type.
    fn from_given(value: Given<'a>) -> Option<Self>;
}

/// For a string that may have any length. It is not copied.
impl<'a> Argument<'a> for &'a [u8] {
    const PHP_TYPE: &'static str = "a string";
    const MAX_BYTES: usize = usize::MAX;

    fn from_given(value: Given<'a>) -> Option<Self> {
        match value {
            Given::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }
}

impl Argument<'_> for Vec<u8> {
    const PHP_TYPE: &'static str = "a string";

    fn from_given(value: Given) -> Option<Self> {
        <&[u8]>::from_given(value).map(Vec::from)
    }
}

impl Argument<'_> for String {
    const PHP_TYPE: &'static str = "a string";

    fn from_given(value: Given) -> Option<Self> {
        let bytes = Vec::from_given(value)?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl Argument<'_> for i64 {
    const PHP_TYPE: &'static str = "an int";

    fn from_given(value: Given) -> Option<Self> {
        match value {
            Given::Int(number) => Some(number),
            _ => None,
        }
    }
}

impl Argument<'_> for bool {
    const PHP_TYPE: &'static str = "a bool";

    fn from_given(value: Given) -> Option<Self> {
        match value {
            Given::Bool(flag) => Some(flag),
            _ => None,
        }
    }
}

/// For an operation that tells a missing argument from an empty one.
impl<'a, T: Argument<'a>> Argument<'a> for Option<T> {
    const PHP_TYPE: &'static str = T::PHP_TYPE;
    const MAX_BYTES: usize = T::MAX_BYTES;

    fn from_given(value: Given<'a>) -> Option<Self> {
        T::from_given(value).map(Some)
    }
}

pub struct Arguments<'a> {
    operation: String,
    values: Vec<Given<'a>>,
    /// The index of the next argument to take.
    position: usize,
}

impl<'a> Arguments<'a> {
    pub fn new(operation: &str, values: Vec<Given<'a>>) -> Self {
        Self {
            operation: quoted(operation.as_bytes()),
            values,
            position: 0,
        }
    }

    pub fn require_at_most(&self, count: usize) -> Result<()> {
        if self.values.len() <= count {
            return Ok(());
        }
        Err(Error::Argument(format!(
            "$arguments has {} values, and {} takes {count}",
            self.values.len(),
            self.operation
        )))
    }

    /// The next argument. `name` is for the message, with underscores for its spaces.
    pub fn take<T: Argument<'a>>(&mut self, name: &str) -> Result<T> {
        let position = self.position;
        self.position += 1;
        let mistake = |right: String| {
            let name = name.replace('_', " ");
            let operation = &self.operation;
            Error::Argument(format!(
                "$arguments[{position}] of {operation} ({name}) must be {right}"
            ))
        };
        let value = self.values.get(position).copied().unwrap_or(Given::Null);
        match value {
            Given::Null => Ok(T::default()),
            Given::Bytes(bytes) if bytes.len() > T::MAX_BYTES => {
                Err(mistake(format!("at most {} bytes", T::MAX_BYTES)))
            }
            _ => T::from_given(value).ok_or_else(|| mistake(format!("{} or null", T::PHP_TYPE))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_and_nothing_give_the_default_and_a_wrong_type_never_does() {
        let values = vec![Given::Null, Given::Int(0), Given::Int(0), Given::Other];
        let mut given = Arguments::new("edit", values);
        assert_eq!(given.take::<Option<i64>>("limit"), Ok(None));
        assert_eq!(given.take::<Option<i64>>("period"), Ok(Some(0)));
        assert_eq!(
            given.take::<bool>("dry_run").unwrap_err().to_string(),
            "$arguments[2] of \"edit\" (dry run) must be a bool or null"
        );
        assert!(given.take::<Option<String>>("key").is_err());
        assert_eq!(given.take::<String>("left_out"), Ok(String::new()));
        assert!(given.require_at_most(3).is_err());
    }
}
