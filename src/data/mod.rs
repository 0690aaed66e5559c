//! The values that reports are made of. Each maps to one of PHP's types.

pub mod csv;

use crate::time::{Seconds, UnixTime};

#[derive(Debug, Clone, PartialEq, Default)]
pub enum Data {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Bytes(Vec<u8>),
    List(Vec<Data>),
    Map(Vec<(String, Data)>),
}

/// `data! { "name" => value, … }` makes a `Data::Map`.
#[macro_export]
macro_rules! data {
    ($($name:expr => $value:expr),* $(,)?) => {
        $crate::data::Data::Map(vec![$(($name.to_string(), $crate::data::Data::from($value))),*])
    };
}

/// Implements `From` for each line: a type, a name for its value, and the data that it becomes.
macro_rules! convert {
    ($($type:ty: $value:ident => $data:expr;)*) => {$(
        impl From<$type> for Data {
            fn from($value: $type) -> Self {
                $data
            }
        }
    )*};
}

convert! {
    (): _unit => Self::Null;
    bool: value => Self::Bool(value);
    i64: value => Self::Int(value);
    u32: value => Self::Int(value.into());
    u64: value => Self::Int(value.min(i64::MAX as u64) as i64);
    usize: value => Self::from(value as u64);
    Seconds: period => Self::Int(period.0);
    UnixTime: time => Self::Int(time.0);
    f64: value => Self::Float(value);
    &[u8]: value => Self::Bytes(value.into());
    &str: value => Self::Bytes(value.into());
    String: value => Self::Bytes(value.into());
}

impl<T: Into<Data>> From<Option<T>> for Data {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl Data {
    pub fn list<T: Into<Data>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    pub fn map<T: Into<Data>>(items: impl IntoIterator<Item = (impl ToString, T)>) -> Self {
        Self::Map(
            items
                .into_iter()
                .map(|(name, value)| (name.to_string(), value.into()))
                .collect(),
        )
    }

    /// Joins two maps. If either is not a map, the result is `self`.
    pub fn and(self, more: Self) -> Self {
        match (self, more) {
            (Self::Map(entries), Self::Map(more)) => Self::Map([entries, more].concat()),
            (first, _) => first,
        }
    }

    /// Null for an empty text.
    pub fn unless_empty(text: String) -> Self {
        if text.is_empty() {
            Self::Null
        } else {
            text.into()
        }
    }
}
