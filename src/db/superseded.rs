//! The names that [`Dialect`], [`Exclusion`] and the builder of [`Table`] replace. Nothing new should use them.

use super::{Db, Dialect, Exclusion, Table, placeholders, sqlite};
use crate::error::Result;

pub fn marks(count: usize) -> String {
    placeholders(count)
}

impl Db {
    pub fn is_mysql(&self) -> bool {
        self.dialect == Dialect::MySql
    }

    pub fn pick<'a>(&self, mysql: &'a str, sqlite: &'a str) -> &'a str {
        if self.is_mysql() { mysql } else { sqlite }
    }

    pub fn sum(&self) -> &'static str {
        self.pick("SUM", sqlite::SUM)
    }

    pub fn exclusively<T>(
        &mut self,
        is_weak: bool,
        work: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if is_weak {
            self.with_exclusion(Exclusion::NamedLock, work)
        } else {
            self.with_exclusion(Exclusion::Transaction, work)
        }
    }

    pub fn ignoring(&self, column: &str) -> String {
        self.dialect.keeping_existing_row(column)
    }
}

impl Table {
    /// In `columns`, `{a|b}` stands for `a` on MySQL and `b` on SQLite.
    pub fn new(name: &str, columns: &str) -> Self {
        let dialect = |side: usize| -> String {
            let pieces = columns.split(['{', '}']).enumerate();
            pieces
                .map(|(n, piece)| piece.split('|').nth(n % 2 * side).unwrap_or_default())
                .collect()
        };
        let mut table = Self::named(name);
        if dialect(0).is_empty() {
            table = table.applications_on_mysql();
        }
        table.mysql = dialect(0);
        table.superseded_sqlite = Some(dialect(1));
        table
    }

    pub fn statements(&self, is_mysql: bool) -> Vec<String> {
        if is_mysql {
            self.create_statements(Dialect::MySql)
        } else {
            self.create_statements(Dialect::Sqlite)
        }
    }
}

pub fn names_in(definition: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for name in definition.split('`').skip(1).step_by(2) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}
