//! Asks the database about the columns of an existing table.

use super::failure::no_value_for;
use super::{Column, Db, Dialect, statement};
use crate::error::Result;
use crate::values;

/// Each column's name and type, whether an insert has to give it a value, and whether it is generated.
/// An INTEGER PRIMARY KEY numbers itself. `hidden` is 2 or 3 for a generated column.
const SQLITE_COLUMNS: &str = "SELECT name, type, \
     `notnull` AND dflt_value IS NULL AND hidden = 0 AND NOT (pk AND lower(type) = 'integer'), hidden > 1 \
     FROM pragma_table_xinfo(?)";

/// The same. A domain has the type that it is made from.
const POSTGRES_COLUMNS: &str = "SELECT attname, \
     CASE typtype WHEN 'e' THEN 'enum' WHEN 'd' THEN format_type(typbasetype, typtypmod) \
      ELSE format_type(atttypid, atttypmod) END, \
     attnotnull AND NOT atthasdef AND attidentity = '', attgenerated <> '' OR attidentity = 'a' \
     FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid \
     WHERE attrelid = CAST(? AS regclass) AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

/// Counts the primary keys and the unique indexes that are of one column alone.
const SQLITE_UNIQUE: &str = "SELECT \
     (SELECT COUNT(*) = 1 AND MIN(name) = ?2 FROM pragma_table_info(?1) WHERE pk) + \
     (SELECT COUNT(*) FROM pragma_index_list(?1) AS list WHERE `unique` AND NOT partial \
      AND (SELECT group_concat(name) FROM pragma_index_info(list.name)) = ?2)";
const MYSQL_UNIQUE: &str = "SELECT COUNT(*) FROM information_schema.statistics \
     WHERE table_schema = DATABASE() AND table_name = ? AND non_unique = 0 \
     GROUP BY index_name HAVING COUNT(*) = 1 AND MIN(column_name) = ?";
const POSTGRES_UNIQUE: &str = "SELECT COUNT(*) FROM pg_index \
     JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0] \
     WHERE indrelid = CAST(? AS regclass) AND attname = ? \
     AND indisunique AND indnkeyatts = 1 AND indpred IS NULL";

/// 1 if a session that sets nothing, as the application's may, is outside strict mode.
const MYSQL_IS_LENIENT: &str = "SELECT @@global.sql_mode NOT LIKE '%STRICT\\_%'";

impl Db {
    /// Fails with `Failure::MissingTable` if there is no such table.
    pub fn columns(&mut self, table: &str) -> Result<Vec<Column>> {
        if let Some(known) = self.known_columns.get(table) {
            return Ok(known.clone());
        }
        let rows = match self.dialect {
            Dialect::Sqlite => return self.sqlite_columns(table),
            Dialect::MySql => self.query(&format!("SHOW COLUMNS FROM `{table}`"), Vec::new())?,
            Dialect::Postgres => {
                self.query(POSTGRES_COLUMNS, values![self.postgres_name(table)])?
            }
        };
        let describe = match self.dialect {
            Dialect::MySql => Column::of_mysql,
            _ => Column::of_a_catalog,
        };
        let columns: Vec<_> = rows.into_iter().map(describe).collect();
        self.known_columns.insert(table.into(), columns.clone());
        Ok(columns)
    }

    fn sqlite_columns(&mut self, table: &str) -> Result<Vec<Column>> {
        // For a table that is missing, the pragma would list no columns and report no error.
        self.command(&statement::read_of_no_rows(table))?;
        let rows = self.query(SQLITE_COLUMNS, values![table])?;
        Ok(rows.into_iter().map(Column::of_a_catalog).collect())
    }

    /// Whether a table was created with this comment in its definition. Only SQLite keeps those.
    pub fn has_comment(&mut self, table: &str, comment: &str) -> Result<bool> {
        if self.dialect != Dialect::Sqlite {
            return Ok(false);
        }
        let sql = "SELECT instr(sql, ?) FROM sqlite_master WHERE name = ?";
        Ok(self.number(sql, values![comment, table])? != 0)
    }

    /// The clause that reads a table in the order of its inserts. Only PostgreSQL needs one, since it reuses the room
    /// of deleted rows. `key` is the table's hidden key, which one of the application's may lack.
    pub fn in_order_of_inserts(&mut self, table: &str, key: &str) -> Result<String> {
        if self.dialect != Dialect::Postgres {
            return Ok(String::new());
        }
        let has_the_key = self.columns(table)?.iter().any(|column| column.name == key);
        Ok(format!(
            "ORDER BY `{}`",
            if has_the_key { key } else { "ctid" }
        ))
    }

    /// Whether an index keeps any two rows from having the same value there.
    pub fn is_unique(&mut self, table: &str, column: &Column) -> Result<bool> {
        let (sql, table) = match self.dialect {
            Dialect::MySql => (MYSQL_UNIQUE, table.into()),
            Dialect::Postgres => (POSTGRES_UNIQUE, self.postgres_name(table)),
            Dialect::Sqlite => (SQLITE_UNIQUE, table.into()),
        };
        Ok(self.number(sql, values![table, column.name.as_str()])? > 0)
    }

    /// SQL to append to an update's assignments, so that `ON UPDATE CURRENT_TIMESTAMP` changes no column. `written` are
    /// the columns that the update sets.
    pub fn holding_still(&mut self, table: &str, written: &[&str]) -> Result<String> {
        let mut assignments = String::new();
        if self.dialect != Dialect::MySql {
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
        Err(no_value_for(table, &first.name))
    }

    fn fills_in_for_the_application(&mut self) -> Result<bool> {
        match self.dialect {
            Dialect::MySql => Ok(self.number(MYSQL_IS_LENIENT, Vec::new())? == 1),
            Dialect::Postgres | Dialect::Sqlite => Ok(false),
        }
    }
}
