//! The columns of a table as it stands, which may be the application's and have more than Tally knows of.

use super::{Db, Row};
use crate::error::{Error, Failure, Result};
use crate::values;

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    /// In lower case, as `varchar(20)`. Empty for an SQLite column with no type.
    pub declared_type: String,
    /// An insert has to give it a value.
    pub is_required: bool,
    /// It has `ON UPDATE CURRENT_TIMESTAMP`.
    pub updates_itself: bool,
    pub is_generated: bool,
}

/// What a column's type is made for. SQLite lets any column hold any value all the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Integers,
    /// `DECIMAL`, `FLOAT` and their kin.
    Fractions,
    Text,
    Bytes,
    /// Readings of a clock, in no zone.
    Dates,
    /// `TIMESTAMP`.
    Instants,
    /// An SQLite column with no type.
    Anything,
    Other,
}

impl Column {
    pub fn is(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.to_lowercase()
    }

    /// The type's first word, as `varchar`.
    pub fn base_type(&self) -> &str {
        self.declared_type
            .split(['(', ' '])
            .next()
            .unwrap_or_default()
    }

    pub fn holds(&self) -> Holds {
        // SQLite's names may have several words, as `unsigned big int` has.
        let name = self.declared_type.split('(').next().unwrap_or_default();
        let has_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        match self.base_type() {
            "" | "any" => Holds::Anything,
            "point" | "multipoint" => Holds::Other,
            "timestamp" => Holds::Instants,
            _ if has_any(&["int"]) => Holds::Integers,
            _ if has_any(&["dec", "numeric", "real", "float", "double"]) => Holds::Fractions,
            _ if has_any(&["char", "text", "clob"]) => Holds::Text,
            _ if has_any(&["binary", "blob"]) => Holds::Bytes,
            _ if has_any(&["date"]) => Holds::Dates,
            _ => Holds::Other,
        }
    }

    /// The 20 of `varchar(20)`.
    pub fn length(&self) -> Option<usize> {
        let (_, rest) = self.declared_type.split_once('(')?;
        rest.split(')').next()?.trim().parse().ok()
    }

    /// From `SHOW COLUMNS`: name, type, whether it takes NULL, key, default and extras.
    fn of_mysql(row: &Row) -> Self {
        let declared_type = row[1].text().to_lowercase();
        let extras = row[5].text().to_lowercase();
        let is_generated = extras.contains("virtual")
            || extras.contains("stored")
            || extras.contains("persistent");
        let has_default = row[2].text() == "YES"
            || row[4] != super::Value::Null
            || extras.contains("auto_increment")
            || declared_type.starts_with("enum");
        Self {
            name: row[0].text(),
            declared_type,
            is_required: !has_default && !is_generated,
            updates_itself: extras.contains("on update"),
            is_generated,
        }
    }

    fn of_sqlite(row: &Row) -> Self {
        Self {
            name: row[0].text(),
            declared_type: row[1].text().to_lowercase(),
            is_required: row[2].int() != 0,
            updates_itself: false,
            is_generated: row[3].int() != 0,
        }
    }

    /// The SQL for what MySQL puts into it outside strict mode, when an insert leaves it out.
    pub(super) fn implicit_default(&self) -> &'static str {
        match self.base_type() {
            kind if kind.ends_with("char") || kind.ends_with("binary") => "''",
            kind if kind.ends_with("text") || kind.ends_with("blob") || kind == "set" => "''",
            _ => "0",
        }
    }

    /// In backticks. The name is the application's, and may hold one.
    pub fn quoted(&self) -> String {
        format!("`{}`", self.name.replace('`', "``"))
    }
}

/// An INTEGER PRIMARY KEY numbers itself. A hidden value of 2 or 3 marks a generated column.
const SQLITE_COLUMNS: &str = "SELECT name, type, \
     `notnull` AND dflt_value IS NULL AND hidden = 0 AND NOT (pk AND lower(type) = 'integer'), hidden > 1 \
     FROM pragma_table_xinfo(?)";

/// Counts the primary keys and the unique indexes that are of one column alone.
const SQLITE_UNIQUE: &str = "SELECT \
     (SELECT COUNT(*) = 1 AND MIN(name) = ?2 FROM pragma_table_info(?1) WHERE pk) + \
     (SELECT COUNT(*) FROM pragma_index_list(?1) AS list WHERE `unique` AND NOT partial \
      AND (SELECT group_concat(name) FROM pragma_index_info(list.name)) = ?2)";
const MYSQL_UNIQUE: &str = "SELECT COUNT(*) FROM information_schema.statistics \
     WHERE table_schema = DATABASE() AND table_name = ? AND non_unique = 0 \
     GROUP BY index_name HAVING COUNT(*) = 1 AND MIN(column_name) = ?";

impl Db {
    /// Fails with `Failure::MissingTable` if there is no such table.
    pub fn columns(&mut self, table: &str) -> Result<Vec<Column>> {
        if !self.is_mysql() {
            self.query(&format!("SELECT 1 FROM `{table}` LIMIT 0"), Vec::new())?;
            return Ok(self
                .query(SQLITE_COLUMNS, values![table])?
                .iter()
                .map(Column::of_sqlite)
                .collect());
        }
        if let Some(known) = self.known_columns.get(table) {
            return Ok(known.clone());
        }
        let rows = self.query(&format!("SHOW COLUMNS FROM `{table}`"), Vec::new())?;
        let columns: Vec<_> = rows.iter().map(Column::of_mysql).collect();
        self.known_columns.insert(table.into(), columns.clone());
        Ok(columns)
    }

    /// Whether an index keeps any two rows from having the same value there.
    pub fn is_unique(&mut self, table: &str, column: &Column) -> Result<bool> {
        let sql = self.pick(MYSQL_UNIQUE, SQLITE_UNIQUE);
        Ok(self.number(sql, values![table, &*column.name])? > 0)
    }

    /// What to add to the assignments of an update, so that it moves no column by `ON UPDATE CURRENT_TIMESTAMP`.
    /// `written` are the columns that the update sets.
    pub fn holding_still(&mut self, table: &str, written: &[&str]) -> Result<String> {
        let mut assignments = String::new();
        if self.is_mysql() {
            for column in self.columns(table)? {
                if column.updates_itself && !written.iter().any(|name| column.is(name)) {
                    assignments += &format!(", {0} = `{table}`.{0}", column.quoted());
                }
            }
        }
        Ok(assignments)
    }

    /// The columns that an insert of `given` leaves without a value, and that the server would fill in for the
    /// application's own inserts. Fails, naming one, if it would not.
    pub fn columns_to_fill(&mut self, table: &str, given: &[&str]) -> Result<Vec<Column>> {
        let mut lacking = self.columns(table)?;
        lacking.retain(|column| column.is_required && !given.iter().any(|name| column.is(name)));
        let Some(first) = lacking.first() else {
            return Ok(lacking);
        };
        if self.is_mysql()
            && self.number(
                "SELECT @@global.sql_mode NOT LIKE '%STRICT\\_%'",
                Vec::new(),
            )? == 1
        {
            return Ok(lacking);
        }
        let message = format!(
            "the table {table} has a column {}, which Tally has no value for; give it a default, or let it be NULL",
            first.name
        );
        Err(Error::database(Failure::Schema, message))
    }
}
