//! The arguments of an operation, on their way to its typed parameters.
//!
//! A missing argument often means "all of them", so one of the wrong type must never pass for missing.

use crate::data::Data;
use crate::error::{Error, Result, quoted};

/// A type that an operation can take. Any argument may be null or be left out, which gives the default.
pub trait Argument: Default {
    /// As in "must be a string".
    const PHP_TYPE: &str;

    /// None for a value of another type.
    fn from_data(value: Data) -> Option<Self>;
}

impl Argument for Vec<u8> {
    const PHP_TYPE: &str = "a string";

    fn from_data(value: Data) -> Option<Self> {
        match value {
            Data::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }
}

impl Argument for String {
    const PHP_TYPE: &str = "a string";

    fn from_data(value: Data) -> Option<Self> {
        let bytes = Vec::from_data(value)?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl Argument for i64 {
    const PHP_TYPE: &str = "an int";

    fn from_data(value: Data) -> Option<Self> {
        match value {
            Data::Int(number) => Some(number),
            _ => None,
        }
    }
}

impl Argument for bool {
    const PHP_TYPE: &str = "a bool";

    fn from_data(value: Data) -> Option<Self> {
        match value {
            Data::Bool(flag) => Some(flag),
            _ => None,
        }
    }
}

/// For an operation that tells a missing argument from an empty one.
impl<T: Argument> Argument for Option<T> {
    const PHP_TYPE: &str = T::PHP_TYPE;

    fn from_data(value: Data) -> Option<Self> {
        T::from_data(value).map(Some)
    }
}

pub struct Arguments {
    operation: String,
    /// None stands for a value that is no scalar.
    values: Vec<Option<Data>>,
    /// Of the next to be taken.
    position: usize,
}

impl Arguments {
    pub fn new(operation: &str, values: Vec<Option<Data>>) -> Self {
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
    pub fn take<T: Argument>(&mut self, name: &str) -> Result<T> {
        let position = self.position;
        self.position += 1;
        let converted = match self.values.get_mut(position).map(Option::take) {
            None | Some(Some(Data::Null)) => return Ok(T::default()),
            Some(scalar) => scalar.and_then(T::from_data),
        };
        converted.ok_or_else(|| {
            Error::Argument(format!(
                "$arguments[{position}] of {} ({}) must be {} or null",
                self.operation,
                name.replace('_', " "),
                T::PHP_TYPE
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_and_nothing_give_the_default_and_a_wrong_type_never_does() {
        let values = vec![
            Some(Data::Null),
            Some(Data::Int(0)),
            Some(Data::Int(0)),
            None,
        ];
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
