//! Expiry dates as people type them. Numbers alone are day first, and two-digit years run from 1970 to 2069.
//! A time of day and its zone are passed over: the day is taken as written.
//! A weekday must fit the date. If it does not, the writer meant another day, and nobody can tell which.

use crate::day::Day;
use chrono::{Datelike, Month, NaiveDate, Weekday};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expiry {
    Never,
    On(Day),
    Unreadable,
}

pub fn parse(text: &str) -> Expiry {
    let text = text
        .trim_matches(|c: char| c.is_whitespace() || "\"'\u{feff}".contains(c))
        .to_lowercase();
    match text.as_str() {
        "" | "0" | "-1" | "never" | "none" | "no" => Expiry::Never,
        _ if text.len() > 100 => Expiry::Unreadable,
        _ if has_date_after_time(&text) => Expiry::Unreadable,
        _ => date(&without_time(&text))
            .filter(|date| fits_weekdays(*date, &text))
            .map(Day::from)
            .filter(|day| (Day::FIRST..=Day::LAST).contains(day))
            .map_or(Expiry::Unreadable, Expiry::On),
    }
}

fn weekday(word: &str) -> Option<Weekday> {
    match word {
        "tues" => Some(Weekday::Tue),
        "weds" => Some(Weekday::Wed),
        "thur" | "thurs" => Some(Weekday::Thu),
        _ => word.parse().ok(),
    }
}

fn fits_weekdays(date: NaiveDate, text: &str) -> bool {
    text.split(|c: char| !c.is_alphabetic())
        .filter_map(weekday)
        .all(|named| named == date.weekday())
}

/// True for a range such as `1/6/03 9:00 to 1/6/04`, whose start must not pass for the expiry.
fn has_date_after_time(text: &str) -> bool {
    let Some((_, after)) = text.split_once(':') else {
        return false;
    };
    let names_month = after
        .split(|c: char| !c.is_alphabetic())
        .any(|word| word.parse::<Month>().is_ok());
    let joins_three_numbers = |word: &str| {
        ['/', '.', '-'].into_iter().any(|separator| {
            let parts = word.split(separator);
            parts.filter(|part| part.contains(char::is_numeric)).count() >= 3
        })
    };
    names_month || after.split_whitespace().any(joins_three_numbers)
}

/// Cuts out `hh:mm` and all after it, but for the year that C's `asctime` puts last.
fn without_time(text: &str) -> String {
    let Some((before, after)) = text.split_once(':') else {
        return text.into();
    };
    let date = before
        .trim_end_matches(|c: char| c.is_ascii_digit())
        .trim_end_matches(" at ");
    let date = date
        .strip_suffix('t')
        .filter(|date| date.ends_with(|c: char| c.is_ascii_digit()))
        .unwrap_or(date);
    let year = after
        .split_whitespace()
        .skip(1)
        .find(|word| word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_digit()));
    let has_year = date
        .split(|c: char| !c.is_ascii_digit())
        .filter(|number| !number.is_empty())
        .count()
        > 1;
    format!("{date} {}", year.filter(|_| !has_year).unwrap_or_default())
}

fn date(text: &str) -> Option<NaiveDate> {
    let words = text.split(|c: char| c.is_whitespace() || "/.-,\u{2013}".contains(c));
    let (mut month, mut numbers) = (None, Vec::new());
    for word in words.filter(|word| !["", "of"].contains(word) && weekday(word).is_none()) {
        if let Ok(name) = word
            .replace("sept", "sep")
            .parse::<Month>()
            .or_else(|_| word.parse())
        {
            month
                .replace(name.number_from_month())
                .is_none()
                .then_some(())?;
            continue;
        }
        let digits = ["st", "nd", "rd", "th"]
            .iter()
            .find_map(|ending| word.strip_suffix(ending))
            .unwrap_or(word);
        digits
            .bytes()
            .all(|byte| byte.is_ascii_digit())
            .then_some(())?;
        numbers.push(digits);
    }
    let (day, month, year) = match (month, &numbers[..]) {
        (None, [all]) if all.len() == 8 => (&all[6..], all[4..6].parse().ok()?, &all[..4]),
        (None, [year, month, day]) if year.len() == 4 => (*day, month.parse().ok()?, *year),
        (None, [day, month, year]) => (*day, month.parse().ok()?, *year),
        (Some(month), [year, day]) if year.len() == 4 => (*day, month, *year),
        (Some(month), [day, year]) => (*day, month, *year),
        _ => return None,
    };
    let year = match (year.len(), year.parse().ok()?) {
        (2, short @ 70..) => 1900 + short,
        (2, short) => 2000 + short,
        (4, year) => year,
        _ => return None,
    };
    NaiveDate::from_ymd_opt(year, month, day.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_read_as_people_mean_them() {
        let spellings = "15/6/03|15/06/2003| 15 / 6 / 03 |15.06.2003|15. 6. 2003|15-6-03|2003-06-15|2003/6/15|20030615|15 June 2003|\
            15\u{a0}JUNE  2003|15th of June, 2003|June 15, 2003|15-Jun-2003 23:59:59 EST|2003-06-15T23:30:00-05:00|\
            2003-06-15 08:00|2003-06-15T08:00:00 0100|Sun, 15 Jun 2003 08:00:00 +0100|Sunday, 15-Jun-03 08:00:00 GMT|Sun Jun 15 08:00:00 2003";
        for spelling in spellings.split('|') {
            assert_eq!(
                parse(spelling),
                Expiry::On(Day::parse(b"2003-06-15").unwrap()),
                "{spelling}"
            );
        }
        for (spelling, day) in [
            ("05/06/03", "2003-06-05"),
            ("1/1/70", "1970-01-01"),
            ("1/1/69", "2069-01-01"),
            ("11 June 2222", "2222-06-11"),
            ("1 Sept 2001", "2001-09-01"),
            ("1 September 2001", "2001-09-01"),
        ] {
            assert_eq!(
                parse(spelling),
                Expiry::On(Day::parse(day.as_bytes()).unwrap()),
                "{spelling}"
            );
        }
    }

    #[test]
    fn a_weekday_must_fit_the_date() {
        for text in [
            "Fri, 10/02/2026",
            "10/02/2026 09:00 (Friday)",
            "Monday, June 16, 2020",
        ] {
            assert_eq!(parse(text), Expiry::Unreadable, "{text}");
        }
        let day = Day::parse(b"2026-02-10").unwrap();
        for text in ["Tue, 10/02/2026", "Tues. 10 Feb 2026 5:00 p.m."] {
            assert_eq!(parse(text), Expiry::On(day), "{text}");
        }
    }

    #[test]
    fn the_start_of_a_range_is_no_expiry() {
        for text in [
            "2003-06-15T10:00/2033-06-15T10:00",
            "15/6/03 9:00 to 15/6/33",
            "15 June 2003 9:00 - 15 June 2033",
        ] {
            assert_eq!(parse(text), Expiry::Unreadable, "{text}");
        }
    }

    #[test]
    fn what_is_no_date_is_never_taken_for_one() {
        for text in ["never", " Never ", "0", ""] {
            assert_eq!(parse(text), Expiry::Never, "{text}");
        }
        for text in [
            "soon",
            "6/15/03",
            "31/2/03",
            "June 2003",
            "2003",
            "15/6",
            "15/6/3",
            "1/2/3/4",
            "May June 1 2003",
            "é/é/éé",
            "0000-00-00",
        ] {
            assert_eq!(parse(text), Expiry::Unreadable, "{text}");
        }
    }
}
