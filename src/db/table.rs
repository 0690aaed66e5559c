//! Describing tables, and creating those that are missing. An existing table is never altered.

use super::Db;
use crate::error::{Error, Failure, Result};

/// A table that Tally creates when it is missing.
#[derive(Clone)]
pub struct Table {
    pub name: String,
    pub mysql: String,
    pub sqlite: String,
    /// A column with an index of its own.
    pub index: Option<&'static str>,
}

impl Table {
    /// In `columns`, `{a|b}` stands for `a` on MySQL and `b` on SQLite.
    pub fn new(name: &str, columns: &str) -> Self {
        let dialect = |side: usize| {
            let pieces = columns.split(['{', '}']).enumerate();
            pieces
                .map(|(n, piece)| piece.split('|').nth(n % 2 * side).unwrap_or_default())
                .collect()
        };
        Self {
            name: name.into(),
            mysql: dialect(0),
            sqlite: dialect(1),
            index: None,
        }
    }

    pub fn indexed(self, column: &'static str) -> Self {
        Self {
            index: Some(column),
            ..self
        }
    }

    /// The columns that Tally reads or writes. SQLite's definition has those and no more.
    pub fn column_names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for name in self.sqlite.split('`').skip(1).step_by(2) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    pub fn statements(&self, is_mysql: bool) -> Vec<String> {
        let name = &self.name;
        if is_mysql {
            let key = self
                .index
                .map(|column| format!(", KEY (`{column}`)"))
                .unwrap_or_default();
            let options = "ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci";
            return vec![format!(
                "CREATE TABLE IF NOT EXISTS `{name}` ({}{key}) {options}",
                self.mysql
            )];
        }
        let index = |column| {
            format!("CREATE INDEX IF NOT EXISTS `{name}_{column}` ON `{name}` (`{column}`)")
        };
        [format!(
            "CREATE TABLE IF NOT EXISTS `{name}` ({})",
            self.sqlite
        )]
        .into_iter()
        .chain(self.index.map(index))
        .collect()
    }
}

impl Db {
    /// Runs `work`. If that misses a table, creates those of `tables` that are missing and runs it again.
    pub fn with_tables<T>(
        &mut self,
        tables: impl FnOnce() -> Vec<Table>,
        mut work: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        match work(self) {
            Err(error) if error.failure() == Some(Failure::MissingTable) => {
                tables().iter().try_for_each(|table| self.create(table))?;
                work(self)
            }
            outcome => outcome,
        }
    }

    pub fn has_table(&mut self, name: &str) -> Result<bool> {
        match self.query(&format!("SELECT 1 FROM `{name}` LIMIT 0"), Vec::new()) {
            Err(error) if error.failure() == Some(Failure::MissingTable) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// A table with no MySQL columns belongs to the application there, and is left to it.
    pub fn create(&mut self, table: &Table) -> Result<()> {
        if (self.is_mysql && table.mysql.is_empty()) || self.has_table(&table.name)? {
            return Ok(());
        }
        let created = table
            .statements(self.is_mysql)
            .iter()
            .try_for_each(|sql| self.execute(sql, Vec::new()).map(drop));
        created.map_err(|error| match error.failure() {
            Some(Failure::Schema) => Error::database(
                Failure::Schema,
                format!("{error}; `tally schema` prints the SQL to run"),
            ),
            _ => error,
        })
    }

    /// Tries it, with a definition that is refused for its privilege or else for its error.
    pub fn may_create(&mut self) -> Result<bool> {
        match self.execute(
            "CREATE TABLE `tally_probe` (`twice` INT, `twice` INT)",
            Vec::new(),
        ) {
            Err(error) if error.failure() == Some(Failure::Away) => Err(error),
            outcome => Ok(!outcome.is_err_and(|error| error.to_string().contains("(error 1142)"))),
        }
    }

    /// The engine of an existing table, if that engine has no transactions.
    pub fn weak_engine(&mut self, table: &str) -> Result<Option<String>> {
        if !self.is_mysql {
            return Ok(None);
        }
        let sql = "SELECT engine FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ? \
                   AND engine IN ('MyISAM', 'Aria', 'MEMORY', 'MRG_MyISAM', 'CSV', 'ARCHIVE')";
        Ok(self
            .query(sql, vec![table.into()])?
            .first()
            .map(|row| row[0].text()))
    }
}
