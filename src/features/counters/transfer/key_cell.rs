//! A key as a cell: no spreadsheet runs it as a formula, and it reads back byte for byte.
//!
//! | Key | Cell |
//! | --- | --- |
//! | Plain text | As it is |
//! | Text that starts with `=`, `+`, `-` or `@`, after any apostrophes | An apostrophe, and then the key |
//! | Bytes that are no text, control characters, spaces at an end, a formula after a `;`, or a word such as `Total` | `'%`, and then the key percent-encoded |

use crate::data::csv::{STARTS_A_FORMULA, is_formula};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use std::borrow::Cow;

const ENCODED: &str = "'%";
const ESCAPED_BYTES: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b':')
    .remove(b'.')
    .remove(b'_');

pub fn write(key: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(key) {
        Ok(text) if is_plain(text) && needs_an_apostrophe(text) => format!("'{text}").into(),
        Ok(text) if is_plain(text) => text.into(),
        _ => format!("{ENCODED}{}", percent_encode(key, ESCAPED_BYTES)).into(),
    }
}

pub fn read(cell: &str) -> Cow<'_, [u8]> {
    if let Some(encoded) = cell.strip_prefix(ENCODED) {
        return percent_decode_str(encoded).into();
    }
    match cell.strip_prefix('\'') {
        Some(rest) if needs_an_apostrophe(rest) => rest.as_bytes().into(),
        _ => cell.as_bytes().into(),
    }
}

/// Whether the cell is a label such as `Total`, which people write beside the sum at the foot of a column.
pub fn names_a_sum(cell: &str) -> bool {
    let word = cell.trim_end_matches(':');
    let sums = ["total", "totals", "subtotal", "grand total", "sum"];
    sums.iter().any(|sum| word.eq_ignore_ascii_case(sum))
}

fn is_plain(text: &str) -> bool {
    !text.contains(char::is_control)
        && text.trim() == text
        && !text.starts_with(ENCODED)
        && !names_a_sum(text)
        && !text.split(';').skip(1).any(is_formula)
}

fn needs_an_apostrophe(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(STARTS_A_FORMULA)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_seeds;

    #[test]
    fn any_key_reads_back_from_a_cell_that_is_no_formula() {
        let pieces: [&[u8]; 14] = [
            b"'",
            b"%",
            b"=",
            b"-",
            b"@",
            b" ",
            b"\t",
            b"\n",
            b";",
            b"\"",
            b"41",
            b"\xff",
            "é".as_bytes(),
            "＝".as_bytes(),
        ];
        for_seeds(3000, |rng| {
            let key: Vec<u8> = (0..rng.usize(..6))
                .flat_map(|_| pieces[rng.usize(..14)])
                .copied()
                .collect();
            let cell = write(&key);
            assert_eq!(read(cell.trim()), key, "{cell}");
            for part in cell.split([';', '\t', '\n']) {
                assert!(!part.trim_start().starts_with(STARTS_A_FORMULA), "{cell}");
            }
        });
    }

    #[test]
    fn ordinary_keys_stand_as_they_are() {
        for key in ["/café?a=1", "'tis", "50%25", "a-b; c"] {
            assert_eq!(write(key.as_bytes()), key);
            assert_eq!(read(key), key.as_bytes());
        }
        assert_eq!(write(b"=1+1"), "'=1+1");
    }
}
