//! Values on their way to and from SQL.

/// At most what MySQL's protocol spends on a parameter's type and length, or on a whole number with its type.
const WIRE_OVERHEAD: usize = 12;

/// The cells of one row, in the order in which the `SELECT` names them.
pub type Row = Vec<Value>;

/// What a statement gave back.
pub struct Answer {
    pub rows: Vec<Row>,
    /// The rows that a change matched, whether or not they were different afterwards.
    pub found: u64,
}

/// The first cells of a row, so that each can be given a name: `let [name, count] = cells(row);`.
/// Any that the row lacks are `Null`.
pub fn cells<const N: usize>(row: Row) -> [Value; N] {
    let mut cells = row.into_iter();
    std::array::from_fn(|_| cells.next().unwrap_or(Value::Null))
}

#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub enum Value {
    Null,
    Int(i64),
    /// For a text column. The database rejects bytes that are not text there.
    Text(Vec<u8>),
    Blob(Vec<u8>),
}

impl Value {
    /// 0 for anything that is no number. Sums arrive as decimal text.
    /// A fraction is cut off, and a number that is out of range becomes the nearest that is not.
    pub fn int(&self) -> i64 {
        if let Self::Int(value) = self {
            return *value;
        }
        let text = str::from_utf8(self.as_bytes()).unwrap_or_default();
        if let Ok(whole) = text.parse() {
            return whole;
        }
        text.parse::<f64>().unwrap_or(0.0) as i64
    }

    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Null => Vec::new(),
            Self::Int(value) => value.to_string().into(),
            Self::Text(bytes) | Self::Blob(bytes) => bytes.clone(),
        }
    }

    /// With no copy. A number has none.
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Null | Self::Int(_) => &[],
            Self::Text(bytes) | Self::Blob(bytes) => bytes,
        }
    }

    /// At most how many bytes it takes as a parameter, with its type and length.
    pub fn wire_bytes(&self) -> usize {
        match self {
            Self::Text(bytes) | Self::Blob(bytes) => bytes.len() + WIRE_OVERHEAD,
            Self::Null | Self::Int(_) => WIRE_OVERHEAD,
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<&[u8]> for Value {
    fn from(bytes: &[u8]) -> Self {
        Self::Blob(bytes.into())
    }
}

impl From<Value> for crate::data::Data {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Int(value) => Self::Int(value),
            Value::Text(bytes) | Value::Blob(bytes) => Self::Bytes(bytes),
        }
    }
}

/// `values![a, b]` makes the parameters of a statement.
#[macro_export]
macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::db::Value::from($value)),*] };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_seeds;

    #[test]
    fn a_number_that_arrives_as_text_keeps_every_digit() {
        for_seeds(200, |rng| {
            let number = rng.i64(..);
            assert_eq!(Value::from(number.to_string()).int(), number);
            assert_eq!(Value::Int(number).text(), number.to_string());
        });
    }

    #[test]
    fn other_text_becomes_the_nearest_number_or_zero() {
        assert_eq!(Value::from("12.900").int(), 12);
        assert_eq!(Value::from("18446744073709551615").int(), i64::MAX);
        assert_eq!(Value::from("-1e30").int(), i64::MIN);
        assert_eq!(Value::from("many").int(), 0);
        assert_eq!(Value::Null.int(), 0);
    }

    #[test]
    fn cells_that_a_row_lacks_are_null() {
        assert_eq!(cells(values![1, 2]), [Value::Int(1)]);
        assert_eq!(cells(values![1]), [Value::Int(1), Value::Null]);
    }
}
