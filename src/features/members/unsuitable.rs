//! The error for a column of the members table that cannot do its job.

use crate::db::Column;
use crate::error::{Error, Failure};
use crate::settings::Members;

pub fn unsuitable(names: &Members, column: &Column, why: &str, remedy: &str) -> Error {
    let mut name = column.name.clone();
    if !column.declared_type.is_empty() {
        name += &format!(" ({})", column.declared_type);
    }
    let message = format!(
        "the column {name} of the table {} {why}; {remedy}",
        names.table
    );
    Error::database(Failure::Schema, message)
}
