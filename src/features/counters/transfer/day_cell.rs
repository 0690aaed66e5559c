//! A day, as people and spreadsheets write one. What could be two days is refused.

use crate::features::counters::days::FIRST_DATED;
use crate::time::{Day, WrittenDate};

/// Why a cell is refused, as the end of a sentence that names the cell.
type Refusal = &'static str;

const UNREADABLE: Refusal = "is no day; write it as 2003-06-15";
const AMBIGUOUS: Refusal = "could have its day or its month first; write it as 2003-06-15";
const SHORT_YEAR: Refusal = "has no year of four digits; write it as 2003-06-15";

pub fn read(cell: &str) -> Result<Day, Refusal> {
    let day = match Day::parse(cell.as_bytes()) {
        Some(day) => day,
        None => only_meaning(without_midnight(cell))?,
    };
    if (FIRST_DATED..=Day::LAST).contains(&day) {
        Ok(day)
    } else {
        Err(UNREADABLE)
    }
}

/// A spreadsheet may show a day as its midnight. Any other time stays and is refused: its zone could move the day.
fn without_midnight(cell: &str) -> &str {
    let Some((up_to_the_hour, rest)) = cell.split_once(':') else {
        return cell;
    };
    let date = up_to_the_hour.trim_end_matches(char::is_numeric);
    let hour = &up_to_the_hour[date.len()..];
    let rest = rest.trim_start_matches(['0', ':', '.']).trim();
    let is_midnight = match hour {
        "0" | "00" => rest.is_empty() || rest == "Z",
        "12" => rest.eq_ignore_ascii_case("am"),
        _ => false,
    };
    if is_midnight {
        date.trim_end_matches(['T', ' '])
    } else {
        cell
    }
}

fn only_meaning(text: &str) -> Result<Day, Refusal> {
    let has_a_time = text.contains(':');
    if has_a_time {
        return Err(UNREADABLE);
    }
    let date = WrittenDate::parse(text).ok_or(UNREADABLE)?;
    if !date.has_full_year {
        return Err(SHORT_YEAR);
    }
    match (date.day_first, date.month_first) {
        (Some(one), Some(other)) if one != other => Err(AMBIGUOUS),
        (one, other) => one.or(other).ok_or(UNREADABLE),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_that_can_be_only_one_is_read() {
        for cell in [
            "2003-06-15",
            "20030615",
            "2003/6/15",
            "15.06.2003",
            "6/15/2003",
            "15-Jun-2003",
            "June 15, 2003",
            "Sunday, 15th of June 2003",
            "2003-06-15 00:00:00",
            "2003-06-15T00:00:00.000Z",
            "6/15/2003 12:00:00 AM",
        ] {
            assert_eq!(read(cell).unwrap().to_string(), "2003-06-15", "{cell}");
        }
        assert_eq!(read("6/6/2003").unwrap().to_string(), "2003-06-06");
    }

    #[test]
    fn any_other_is_refused_with_its_cause() {
        for (cell, why) in [
            ("01/02/2003", AMBIGUOUS),
            ("1.2.2003", AMBIGUOUS),
            ("15/06/03", SHORT_YEAR),
            ("15-Jun-03", SHORT_YEAR),
            ("Monday, 15 June 2003", UNREADABLE),
            ("2003-15-06", UNREADABLE),
            ("2003-02-30", UNREADABLE),
            ("2003-06-15 23:30", UNREADABLE),
            ("37787", UNREADABLE),
            ("1000-01-01", UNREADABLE),
        ] {
            assert_eq!(read(cell), Err(why), "{cell}");
        }
    }
}
