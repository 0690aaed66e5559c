//! The members table, whose names and column types are the application's.

use super::Id;
use crate::db::{Db, Table, Value};
use crate::error::{Error, Failure, Result};
use crate::settings::{Members, Settings};
use crate::values;

/// Stands in the definition of a table that Tally made, and so may add rows and columns to.
const OWN: &str = "/* made by Tally */";

/// For SQLite only. The id has no type, so that it holds numbers and names as they are.
pub fn definition(settings: &Settings) -> Table {
    let Members {
        table,
        id_column,
        seen_column,
        hits_column,
        ..
    } = &settings.members;
    let columns = format!(
        "`{id_column}` NOT NULL PRIMARY KEY {OWN}, `{seen_column}` INTEGER, `{hits_column}` INTEGER NOT NULL DEFAULT 0"
    );
    Table::new(table, &format!("{{|{columns}}}"))
}

pub struct MembersTable<'a> {
    pub names: &'a Members,
    pub is_own: bool,
    columns: Vec<(String, String)>,
    is_mysql: bool,
}

impl<'a> MembersTable<'a> {
    /// Fails, naming it, if a column for id, last-seen or hits is missing.
    pub fn inspect(settings: &'a Settings, db: &mut Db) -> Result<Self> {
        let names = &settings.members;
        names.problem.clone().map_or(Ok(()), |problem| {
            Err(Error::database(Failure::Schema, problem))
        })?;
        let missing = |error: Error| match error.failure() {
            Some(Failure::MissingTable) => Error::database(
                Failure::MissingTable,
                format!("{error}; set tally.members_table"),
            ),
            _ => error,
        };
        let (rows, is_own) = if db.is_mysql() {
            (
                db.query(&format!("SHOW COLUMNS FROM `{}`", names.table), Vec::new())
                    .map_err(missing)?,
                false,
            )
        } else {
            db.query(
                &format!("SELECT 1 FROM `{}` LIMIT 0", names.table),
                Vec::new(),
            )?;
            let is_own = db.number(
                "SELECT instr(sql, ?) FROM sqlite_master WHERE name = ?",
                values![OWN, &*names.table],
            )? != 0;
            (
                db.query(
                    "SELECT name, type FROM pragma_table_info(?)",
                    values![&*names.table],
                )?,
                is_own,
            )
        };
        let columns = rows
            .iter()
            .map(|row| (row[0].text(), row[1].text().to_lowercase()))
            .collect();
        let table = Self {
            names,
            is_own,
            columns,
            is_mysql: db.is_mysql(),
        };
        for (column, setting) in [
            (&names.id_column, "id"),
            (&names.seen_column, "seen"),
            (&names.hits_column, "hits"),
        ] {
            if !table.has(column) {
                let message = format!(
                    "the table {} has no column {column}; set tally.members_{setting}_column",
                    names.table
                );
                return Err(Error::database(Failure::Schema, message));
            }
        }
        Ok(table)
    }

    fn column_type(&self, name: &str) -> Option<&str> {
        self.columns
            .iter()
            .find(|column| column.0.eq_ignore_ascii_case(name))
            .map(|column| column.1.as_str())
    }

    pub fn has(&self, column: &str) -> bool {
        self.column_type(column).is_some()
    }

    fn is_any(&self, column: &str, words: &[&str]) -> bool {
        self.column_type(column)
            .is_some_and(|kind| words.iter().any(|word| kind.contains(word)))
    }

    pub(super) fn has_numeric_ids(&self) -> bool {
        self.is_any(&self.names.id_column, &["int", "decimal", "numeric"])
    }

    /// The id in the column's own type: compared as numbers, 0 would match every user name.
    /// None if the column cannot hold it.
    pub(super) fn bind(&self, id: &Id) -> Option<Value> {
        match id.value() {
            value if self.is_own => Some(value),
            Value::Text(name) if self.has_numeric_ids() => str::from_utf8(&name)
                .ok()?
                .trim()
                .parse()
                .ok()
                .map(Value::Int),
            number if self.has_numeric_ids() => Some(number),
            value => Some(Value::Text(value.bytes())),
        }
    }

    fn has_dates(&self) -> bool {
        self.is_any(&self.names.seen_column, &["date", "time"])
    }

    /// SQL for a Unix time in the last-seen column's type. A DATETIME is in the server's zone, as `NOW()` is.
    pub(super) fn as_seen(&self, time: &str) -> String {
        match (self.has_dates(), self.is_mysql) {
            (false, _) => time.into(),
            (true, true) => format!("FROM_UNIXTIME({time})"),
            (true, false) => format!("datetime({time}, 'unixepoch')"),
        }
    }

    /// SQL for hits, last-seen and each allowed field.
    pub(super) fn figures(&self) -> String {
        let field = |name: &String| {
            if self.has(name) {
                format!(", `{name}`")
            } else {
                ", NULL".into()
            }
        };
        format!(
            "`{}`, {}{}",
            self.names.hits_column,
            self.seen(),
            self.names.fields.iter().map(field).collect::<String>()
        )
    }

    /// SQL for the last-seen column as a Unix time.
    pub(super) fn seen(&self) -> String {
        let column = &self.names.seen_column;
        match (self.has_dates(), self.is_mysql) {
            (false, _) => format!("`{column}`"),
            (true, true) => format!("UNIX_TIMESTAMP(`{column}`)"),
            (true, false) => format!("strftime('%s', `{column}`)"),
        }
    }
}
