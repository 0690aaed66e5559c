//! The columns of an existing table, which may be the application's and have more than Tally knows of.

use super::{Db, Dialect, Row, Value, cells, statement};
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
    /// `DATE` and `DATETIME`, which have no time zone.
    Dates,
    /// `TIMESTAMP`.
    Instants,
    /// An SQLite column with no type.
    Anything,
    Other,
}

impl Column {
    /// Whether this is its name, in any case.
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
            // These names contain `int`.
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

    /// From a row of `SHOW COLUMNS`.
    fn of_mysql(row: Row) -> Self {
        let [name, declared_type, takes_null, _key, default, extras] = cells(row);
        let declared_type = declared_type.text().to_lowercase();
        let extras = extras.text().to_lowercase();
        let is_generated = extras.contains("virtual")
            || extras.contains("stored")
            || extras.contains("persistent");
        // An ENUM that an insert leaves out gets its first value.
        let has_default = takes_null.text() == "YES"
            || default != Value::Null
            || extras.contains("auto_increment")
            || declared_type.starts_with("enum");
        Self {
            name: name.text(),
            declared_type,
            is_required: !has_default && !is_generated,
            updates_itself: extras.contains("on update"),
            is_generated,
        }
    }

    /// From a row of [`SQLITE_COLUMNS`].
    fn of_sqlite(row: Row) -> Self {
        let [name, declared_type, is_required, is_generated] = cells(row);
        Self {
            name: name.text(),
            declared_type: declared_type.text().to_lowercase(),
            is_required: is_required.int() != 0,
            updates_itself: false,
            is_generated: is_generated.int() != 0,
        }
    }

    fn is_among(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.is(name))
    }

    /// The SQL for what MySQL puts into it outside strict mode, when an insert leaves it out.
    pub(super) fn implicit_default(&self) -> &'static str {
        let base_type = self.base_type();
        let string_endings = ["char", "binary", "text", "blob"];
        let is_string = string_endings
            .iter()
            .any(|ending| base_type.ends_with(ending));
        if is_string || base_type == "set" {
            "''"
        } else {
            "0"
        }
    }

    /// In backticks. The name is the application's, and may hold one.
    pub fn quoted(&self) -> String {
        format!("`{}`", self.name.replace('`', "``"))
    }
}

/// Each column's name and type, whether an insert has to give it a value, and whether it is generated.
/// An INTEGER PRIMARY KEY numbers itself. `hidden` is 2 or 3 for a generated column.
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

/// 1 if a session that sets nothing, as the application's may, is outside strict mode.
const MYSQL_IS_LENIENT: &str = "SELECT @@global.sql_mode NOT LIKE '%STRICT\\_%'";

impl Db {
    /// Fails with `Failure::MissingTable` if there is no such table.
    pub fn columns(&mut self, table: &str) -> Result<Vec<Column>> {
        match self.dialect {
            Dialect::MySql => self.mysql_columns(table),
            Dialect::Sqlite => self.sqlite_columns(table),
        }
    }

    fn mysql_columns(&mut self, table: &str) -> Result<Vec<Column>> {
        if let Some(known) = self.known_columns.get(table) {
            return Ok(known.clone());
        }
        let rows = self.query(&format!("SHOW COLUMNS FROM `{table}`"), Vec::new())?;
        let columns: Vec<_> = rows.into_iter().map(Column::of_mysql).collect();
        self.known_columns.insert(table.into(), columns.clone());
        Ok(columns)
    }

    fn sqlite_columns(&mut self, table: &str) -> Result<Vec<Column>> {
        // For a table that is missing, the pragma would list no columns and report no error.
        self.command(&statement::read_of_no_rows(table))?;
        let rows = self.query(SQLITE_COLUMNS, values![table])?;
        Ok(rows.into_iter().map(Column::of_sqlite).collect())
    }

    /// Whether an index keeps any two rows from having the same value there.
    pub fn is_unique(&mut self, table: &str, column: &Column) -> Result<bool> {
        let sql = match self.dialect {
            Dialect::MySql => MYSQL_UNIQUE,
            Dialect::Sqlite => SQLITE_UNIQUE,
        };
        Ok(self.number(sql, values![table, column.name.as_str()])? > 0)
    }

    /// SQL to append to an update's assignments, so that `ON UPDATE CURRENT_TIMESTAMP` changes no column. `written` are
    /// the columns that the update sets.
    pub fn holding_still(&mut self, table: &str, written: &[&str]) -> Result<String> {
        let mut assignments = String::new();
        if self.dialect == Dialect::Sqlite {
            return Ok(assignments);
        }
        for column in self.columns(table)? {
            if column.updates_itself && !column.is_among(written) {
                let name = column.quoted();
                assignments += &format!(", {name} = `{table}`.{name}");
            }
        }
        Ok(assignments)
    }

    /// The required columns that an insert of `given` leaves out. Fails, naming one, unless the server's default mode
    /// would fill them in for the application's own inserts.
    pub fn columns_to_fill(&mut self, table: &str, given: &[&str]) -> Result<Vec<Column>> {
        let mut lacking = self.columns(table)?;
        lacking.retain(|column| column.is_required && !column.is_among(given));
        let Some(first) = lacking.first() else {
            return Ok(lacking);
        };
        if self.fills_in_for_the_application()? {
            return Ok(lacking);
        }
        let message = format!(
            "the table {table} has a column {}, which Tally has no value for; give it a default, or let it be NULL",
            first.name
        );
        Err(Error::database(Failure::Schema, message))
    }

    fn fills_in_for_the_application(&mut self) -> Result<bool> {
        match self.dialect {
            Dialect::MySql => Ok(self.number(MYSQL_IS_LENIENT, Vec::new())? == 1),
            Dialect::Sqlite => Ok(false),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As `SHOW COLUMNS` describes it.
    fn shown(declared_type: &str, takes_null: &str, default: Value, extras: &str) -> Column {
        Column::of_mysql(values![
            "name",
            declared_type,
            takes_null,
            "",
            default,
            extras
        ])
    }

    fn of_type(declared_type: &str) -> Column {
        shown(declared_type, "NO", Value::Null, "")
    }

    #[test]
    fn a_type_is_known_by_its_name() {
        for (declared_type, holds) in [
            ("INT(10) UNSIGNED", Holds::Integers),
            ("unsigned big int", Holds::Integers),
            ("decimal(20,0)", Holds::Fractions),
            ("double precision", Holds::Fractions),
            ("varchar(20)", Holds::Text),
            ("varbinary(20)", Holds::Bytes),
            ("datetime(6)", Holds::Dates),
            ("timestamp", Holds::Instants),
            ("", Holds::Anything),
            ("point", Holds::Other),
            ("enum('int','text')", Holds::Other),
        ] {
            assert_eq!(of_type(declared_type).holds(), holds, "{declared_type}");
        }
        assert_eq!(of_type("varchar( 20 )").length(), Some(20));
        assert_eq!(of_type("text").length(), None);
    }

    #[test]
    fn a_mysql_column_is_required_only_if_nothing_would_fill_it() {
        assert!(of_type("int").is_required);
        assert!(!of_type("enum('a')").is_required);
        assert!(!shown("int", "YES", Value::Null, "").is_required);
        assert!(!shown("char(1)", "NO", "".into(), "").is_required);
        assert!(!shown("int", "NO", Value::Null, "auto_increment").is_required);
        assert!(!shown("int", "NO", Value::Null, "STORED GENERATED").is_required);
    }

    #[test]
    fn a_default_that_is_an_expression_does_not_make_a_column_generated() {
        let extras = "DEFAULT_GENERATED on update CURRENT_TIMESTAMP";
        let column = shown("timestamp", "NO", "CURRENT_TIMESTAMP".into(), extras);
        assert!(column.updates_itself);
        assert!(!column.is_generated);
    }
}
