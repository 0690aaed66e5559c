//! Values on their way to and from SQL.

pub type Row = Vec<Value>;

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
    pub fn int(&self) -> i64 {
        match self {
            Self::Int(value) => *value,
            _ => self
                .text()
                .parse()
                .unwrap_or_else(|_| self.text().parse::<f64>().unwrap_or(0.0) as i64),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Null => Vec::new(),
            Self::Int(value) => value.to_string().into(),
            Self::Text(bytes) | Self::Blob(bytes) => bytes.clone(),
        }
    }

    /// At most how many bytes it takes as a parameter, with its type and length.
    pub fn wire_bytes(&self) -> usize {
        match self {
            Self::Text(bytes) | Self::Blob(bytes) => bytes.len() + 12,
            _ => 12,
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
