//! Looking for tables, and creating those that are missing. An existing table is never altered.

use super::{Db, Table};
use crate::error::{Error, Failure, Result};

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

    /// Does nothing if the table is there, or is the application's.
    pub fn create(&mut self, table: &Table) -> Result<()> {
        if table.is_applications(self.dialect) || self.has_table(&table.name)? {
            return Ok(());
        }
        let created = table
            .create_statements(self.dialect)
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
        if !self.is_mysql() {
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
