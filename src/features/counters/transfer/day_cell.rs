//! A day, as people and spreadsheets write one. What could be two days is refused.

use crate::features::counters::days::FIRST_DATED;
use crate::time::Day;
use chrono::{Month, NaiveDate};

/// The end of a sentence that names the cell.
type Refusal = &'static str;

const UNREADABLE: Refusal = "is no day; write it as 2003-06-15";
const AMBIGUOUS: Refusal = "could have its day or its month first; write it as 2003-06-15";
const SHORT_YEAR: Refusal = "has no year of four digits; write it as 2003-06-15";

pub fn read(cell: &str) -> Result<Day, Refusal> {
    let day = match Day::parse(cell.as_bytes()) {
        Some(day) => day,
        None => date_of(without_midnight(cell))?.into(),
    };
    if (FIRST_DATED..=Day::LAST).contains(&day) {
        Ok(day)
    } else {
        Err(UNREADABLE)
    }
}

/// A spreadsheet may show a day as its midnight. Any other time is left on, since its zone could move the day.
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

fn date_of(text: &str) -> Result<NaiveDate, Refusal> {
    let mut parts: Vec<&str> = text.split(['-', '/', '.', ',', ' ']).collect();
    parts.retain(|part| !part.is_empty());
    let [first, second, third] = parts[..] else {
        return Err(UNREADABLE);
    };
    let date = if first.len() == 4 && named_month(first).is_none() {
        calendar_date(first, second, third)
    } else if third.len() != 4 {
        return Err(SHORT_YEAR);
    } else {
        match (
            calendar_date(third, second, first),
            calendar_date(third, first, second),
        ) {
            (Some(one), Some(other)) if one != other => return Err(AMBIGUOUS),
            (one, other) => one.or(other),
        }
    };
    date.ok_or(UNREADABLE)
}

fn calendar_date(year: &str, month: &str, day: &str) -> Option<NaiveDate> {
    let month = named_month(month).or_else(|| month.parse().ok())?;
    NaiveDate::from_ymd_opt(year.parse().ok()?, month, day.parse().ok()?)
}

fn named_month(word: &str) -> Option<u32> {
    // chrono knows only full names and their first three letters.
    let word = if word.eq_ignore_ascii_case("sept") {
        "sep"
    } else {
        word
    };
    Some(word.parse::<Month>().ok()?.number_from_month())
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
            ("2003-02-30", UNREADABLE),
            ("2003-06-15 23:30", UNREADABLE),
            ("37787", UNREADABLE),
            ("1000-01-01", UNREADABLE),
        ] {
            assert_eq!(read(cell), Err(why), "{cell}");
        }
    }
}
