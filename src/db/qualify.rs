//! Names Tally's tables with their schema on PostgreSQL, since the search path may lead on to another site's.
//!
//! The path itself stays whole, for the members table and for the application's types, operators and triggers.

use super::{Db, postgres, statement};
use std::borrow::Cow;

impl Db {
    /// Names the one table that may be anywhere on the search path.
    pub fn with_members_table(mut self, table: &str) -> Self {
        self.members_table = table.into();
        self
    }

    /// The statement with the schema before each of Tally's tables.
    pub(super) fn qualified<'a>(&self, sql: &'a str) -> Cow<'a, str> {
        match &self.schema {
            Some(schema) => statement::qualified(sql, schema, &self.members_table).into(),
            None => sql.into(),
        }
    }

    /// A table's name in PostgreSQL's own quotes, with the schema if the table is Tally's.
    pub(super) fn postgres_name(&self, table: &str) -> String {
        let name = postgres::quoted(table);
        match &self.schema {
            Some(schema) if table != self.members_table => {
                format!("{}.{name}", postgres::quoted(schema))
            }
            _ => name,
        }
    }
}
