//! Parses a number of hits, as people and spreadsheets write one. It is whole, which decides what most separators mean.

/// Why a cell is refused, as the end of a sentence that names the cell.
type Refusal = &'static str;

const NO_COUNT: Refusal = "is no whole number from 0 to 2^63 - 1";
const AMBIGUOUS: Refusal =
    "could be thousands or a number with three decimals; write its digits alone";

/// Separators that only ever group thousands.
const ONLY_GROUP: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];
const GROUP_OR_DECIMALS: [char; 2] = [',', '.'];

pub fn read(cell: &str) -> Result<i64, Refusal> {
    if let Ok(hits @ 0..) = cell.parse() {
        return Ok(hits);
    }
    if let Some((mantissa, exponent)) = cell.split_once(['E', 'e']) {
        return with_exponent(mantissa, exponent).ok_or(NO_COUNT);
    }
    let whole = match cell.rsplit_once(GROUP_OR_DECIMALS) {
        Some((digits, "000")) if is_group(digits, 1) => return Err(AMBIGUOUS),
        Some((whole, zeroes))
            if zeroes.bytes().all(|byte| byte == b'0') && !is_last_group(cell) =>
        {
            whole
        }
        _ => cell,
    };
    let Some(separator) = first_separator(whole) else {
        return whole.parse().map_err(|_| NO_COUNT);
    };
    let groups: Vec<&str> = whole.split(separator).collect();
    let is_separator = ONLY_GROUP.contains(&separator) || GROUP_OR_DECIMALS.contains(&separator);
    let is_grouped = is_group(groups[0], 1)
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| is_group(group, 3));
    if !is_separator || !is_grouped {
        return Err(NO_COUNT);
    }
    groups.concat().parse().map_err(|_| NO_COUNT)
}

/// None unless every digit is there. A spreadsheet writes 12345678901 as `1.23E+10`.
fn with_exponent(mantissa: &str, exponent: &str) -> Option<i64> {
    let (units, decimals) = mantissa
        .split_once(GROUP_OR_DECIMALS)
        .unwrap_or((mantissa, ""));
    let (digits, rest) = decimals.split_at_checked(exponent.parse().ok()?)?;
    if rest.bytes().any(|digit| digit != b'0') {
        return None;
    }
    [units, digits]
        .concat()
        .parse()
        .ok()
        .filter(|&hits| hits >= 0)
}

fn first_separator(text: &str) -> Option<char> {
    text.chars().find(|c| !c.is_ascii_digit())
}

/// Whether the text ends with three digits behind a separator that it has used before, as in `1,000,000`.
fn is_last_group(text: &str) -> bool {
    let groups: Vec<&str> =
        first_separator(text).map_or(Vec::new(), |separator| text.split(separator).collect());
    groups.len() > 2 && groups.last().is_some_and(|last| is_group(last, 3))
}

fn is_group(text: &str, least_digits: usize) -> bool {
    (least_digits..=3).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separators_and_decimal_zeroes_are_read_for_what_they_can_only_be() {
        for (cell, hits) in [
            ("1234", 1234),
            ("1,234", 1234),
            ("1.234", 1234),
            ("1\u{202f}234", 1234),
            ("1'000", 1000),
            ("1,000,000", 1_000_000),
            ("1234.0", 1234),
            ("1.2340E+03", 1234),
            ("5E+00", 5),
            ("1234.000", 1234),
            ("1.234,00", 1234),
            ("1,000.000", 1000),
        ] {
            assert_eq!(read(cell), Ok(hits), "{cell}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        assert_eq!(read("1,000"), Err(AMBIGUOUS));
        for cell in [
            "",
            "-1",
            "1.5",
            "0.123",
            "12,34",
            "1.2E+10",
            "1e100",
            "many",
            "9223372036854775808",
            "1,234.567",
        ] {
            assert_eq!(read(cell), Err(NO_COUNT), "{cell}");
        }
    }
}
