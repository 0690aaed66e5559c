//! Which column of a file is which, and what a row under them means.

use super::{day_cell, hits_cell, key_cell};
use crate::error::quoted;
use crate::features::counters::days::UNDATED;
use crate::features::counters::record::MAX_KEY_BYTES;
use crate::time::Day;
use csv::ByteRecord;

// What each column may be called. A later name counts only where no column has an earlier one.
const KEY_NAMES: [&str; 2] = ["key", "name"];
const DAY_NAMES: [&str; 2] = ["day", "date"];
const HITS_NAMES: [&str; 2] = ["hits", "count"];

/// The error says what is wrong with a line.
type Checked<T> = Result<T, String>;

pub struct Row {
    /// Empty for the site total.
    pub key: Vec<u8>,
    pub day: Day,
    pub hits: i64,
}

pub struct Header {
    pub delimiter: u8,
    pub line: u64,
    // The positions of the columns.
    key: usize,
    day: Option<usize>,
    hits: usize,
    width: usize,
}

impl Header {
    /// None for a line that is no header.
    pub fn of(record: &ByteRecord, delimiter: u8, line: u64) -> Checked<Option<Self>> {
        let name = |cell| String::from_utf8_lossy(cell).trim().to_lowercase();
        let names: Vec<String> = record.iter().map(name).collect();
        let (Some(key), Some(hits)) = (column(&names, KEY_NAMES)?, column(&names, HITS_NAMES)?)
        else {
            return Ok(None);
        };
        let day = column(&names, DAY_NAMES)?;
        let named_columns = names.iter().filter(|name| !name.is_empty()).count();
        // A further column may hold the days under an unknown name, and its rows must not be imported as undated.
        if day.is_none() && named_columns > 2 {
            return Err(
                "the header has no column day; name it so, or leave only key and hits".into(),
            );
        }
        Ok(Some(Self {
            delimiter,
            line,
            key,
            day,
            hits,
            width: names.len(),
        }))
    }

    /// None for a blank line, and for the header again, as where files were joined.
    pub fn row(&self, record: &ByteRecord) -> Checked<Option<Row>> {
        let is_blank = |cell: &[u8]| cell.trim_ascii().is_empty();
        if record.iter().all(is_blank) {
            return Ok(None);
        }
        if !record.iter().skip(self.width).all(is_blank) {
            return Err(
                "it has more cells than the header; put a cell that holds a separator in quotes"
                    .into(),
            );
        }
        let key = text_of(record, self.key)?;
        let hits = text_of(record, self.hits)?;
        let day = match self.day {
            Some(position) => text_of(record, position)?,
            None => "",
        };
        let is_one_of =
            |cell: &str, names: [&str; 2]| names.iter().any(|name| cell.eq_ignore_ascii_case(name));
        if is_one_of(hits, HITS_NAMES) && is_one_of(key.trim_start_matches('\u{feff}'), KEY_NAMES) {
            return Ok(None);
        }

        let hits = hits_cell::read(hits)
            .map_err(|why| format!("the hits {} {why}", quoted(hits.as_bytes())))?;
        let day = match day {
            "" if key.is_empty() => {
                return Err("it has neither key nor day; if it is a sum, remove it".into());
            }
            "" if key_cell::names_a_sum(key) => {
                return Err(format!(
                    "it looks like a sum; remove it or, if it is a key, write '%{key}"
                ));
            }
            "" => UNDATED,
            day => day_cell::read(day)
                .map_err(|why| format!("the day {} {why}", quoted(day.as_bytes())))?,
        };
        let key = key_cell::read(key).into_owned();
        if key.len() > MAX_KEY_BYTES {
            return Err(format!(
                "the key {} is over {MAX_KEY_BYTES} bytes",
                quoted(&key)
            ));
        }
        Ok(Some(Row { key, day, hits }))
    }
}

fn column(names: &[String], wanted: [&str; 2]) -> Checked<Option<usize>> {
    for wanted in wanted {
        let mut positions = (0..names.len()).filter(|&position| names[position] == wanted);
        match (positions.next(), positions.next()) {
            (None, _) => {}
            (Some(position), None) => return Ok(Some(position)),
            (Some(_), Some(_)) => return Err(format!("the header has two columns {wanted}")),
        }
    }
    Ok(None)
}

/// A cell that the line lacks is empty.
fn text_of(record: &ByteRecord, position: usize) -> Checked<&str> {
    let cell = record.get(position).unwrap_or_default();
    match str::from_utf8(cell) {
        Ok(text) => Ok(text.trim()),
        Err(_) => Err(format!(
            "{} is not UTF-8; save the file as CSV UTF-8",
            quoted(cell)
        )),
    }
}
