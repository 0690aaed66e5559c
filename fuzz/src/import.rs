//! A file for `tally import`.

use tally::features::counters::{CountsFile, MAX_KEY_BYTES};
use tally::time::Day;

/// Every row fits the table, and the way in which a program saves the text changes nothing.
pub fn import(bytes: &[u8]) {
    let rows = rows_of(bytes);
    for (key, _, hits) in rows.iter().flatten() {
        assert!(key.len() <= MAX_KEY_BYTES && *hits >= 0);
    }

    let Ok(text) = str::from_utf8(bytes) else {
        return;
    };
    if !text.starts_with('\u{feff}') {
        let marked = format!("\u{feff}{text}");
        assert_eq!(rows_of(marked.as_bytes()), rows);
        let in_utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(rows_of(&in_utf16), rows);
    }
    // Between quotes, a line's end is part of the cell.
    if !text.contains(['"', '\r']) {
        assert_eq!(rows_of(text.replace('\n', "\r\n").as_bytes()), rows);
    }
}

/// Each row's key, day and hits, or the message for the first bad line.
fn rows_of(bytes: &[u8]) -> Result<Vec<(Vec<u8>, Day, i64)>, String> {
    let file = CountsFile::holding(bytes).expect("room for the text");
    let mut rows = Vec::new();
    let read = file.each_row(|row| {
        rows.push((row.key, row.day, row.hits));
        Ok(())
    });
    read.map(|()| rows).map_err(|error| error.to_string())
}
