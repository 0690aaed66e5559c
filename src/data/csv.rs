//! Cells of CSV that no spreadsheet runs as a formula, for `tally export` and the dashboard's downloads.

use std::borrow::Cow;

/// Some spreadsheets also take the full-width forms.
pub const STARTS_A_FORMULA: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Whether a spreadsheet may run a cell that starts with this text. Where lists are separated by semicolons, it starts
/// a new cell after each of them, even inside quotes.
pub fn is_formula(text: &str) -> bool {
    text.trim_start_matches([' ', '"'])
        .starts_with(STARTS_A_FORMULA)
}

/// Puts an apostrophe before each formula, so that it is shown as text. That cannot always be undone.
pub fn without_formulas(text: &str) -> String {
    let mut escaped = String::new();
    for part in text.split_inclusive(';') {
        if is_formula(part) {
            escaped.push('\'');
        }
        escaped += part;
    }
    escaped
}

/// Quotes a cell, which has no control characters, if it holds a quote or any common separator.
pub fn quoted_if_needed(cell: &str) -> Cow<'_, str> {
    if cell.contains([',', ';', '"', '|']) {
        format!("\"{}\"", cell.replace('"', "\"\"")).into()
    } else {
        cell.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_that_could_run_gets_an_apostrophe() {
        assert_eq!(without_formulas("a-b;c"), "a-b;c");
        assert_eq!(without_formulas(" @a;\"=b;;＝c"), "' @a;'\"=b;;'＝c");
    }
}
