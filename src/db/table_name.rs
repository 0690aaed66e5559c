//! The names of Tally's tables, which SQL has only with `tally.table_prefix` before them.

/// It cannot be formatted, so that no statement forgets the prefix. [`Db::name`](super::Db::name) gives the whole name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TableName(pub &'static str);
