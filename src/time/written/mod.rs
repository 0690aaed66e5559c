//! Parses a date as people write it: `15/6/03`, `June 15th, 2003`, `Sun, 15 Jun 2003 08:00:00 GMT`.
//!
//! A time of day and its zone are ignored, so the day is taken as written. A weekday must fit the date. If it does not,
//! the writer meant another day, and nobody can tell which.

mod time_of_day;
mod words;

use super::Day;
use chrono::{Datelike, NaiveDate};
use words::{digits, is_full_year, is_separator, month, runs_of_letters, weekday};

const MAX_BYTES: usize = 100;
/// Two-digit years from this one on are of the 1900s, and the others of the 2000s.
const FIRST_SHORT_YEAR: i32 = 70;

/// The days that a text may mean. The caller decides what to do if there are two, or if the year is short.
pub struct WrittenDate {
    /// `1/6/2003` as 1 June. None if there is no such day.
    pub day_first: Option<Day>,
    /// `1/6/2003` as 6 January. It is the same as `day_first` if the month is named or the year comes first.
    pub month_first: Option<Day>,
    pub has_full_year: bool,
}

impl WrittenDate {
    /// None unless the text has one day, one month and one year, and no word that belongs in no date.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        if text.len() > MAX_BYTES || time_of_day::is_followed_by_date(&text) {
            return None;
        }
        let date = time_of_day::cut_from(&text);
        let parts = Parts::of(&date)?;
        let day_of = |month, day| {
            let date = NaiveDate::from_ymd_opt(full_year(parts.year)?, month, day)?;
            let day = Day::from(date);
            let is_in_range = (Day::FIRST..=Day::LAST).contains(&day);
            (is_in_range && fits_weekdays(date, &text)).then_some(day)
        };
        let day_first = day_of(parts.month, parts.day);
        let month_first = if parts.may_be_swapped {
            day_of(parts.day, parts.month)
        } else {
            day_first
        };
        Some(Self {
            day_first,
            month_first,
            has_full_year: is_full_year(parts.year),
        })
    }
}

struct Parts<'a> {
    /// As digits, since their number matters.
    year: &'a str,
    month: u32,
    day: u32,
    /// The text does not show which of `month` and `day` is which.
    may_be_swapped: bool,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let mut named_month = None;
        let mut numbers = Vec::new();
        for word in text.split(is_separator) {
            if word.is_empty() || word == "of" || weekday(word).is_some() {
                continue;
            }
            match month(word) {
                Some(_) if named_month.is_some() => return None,
                Some(month) => named_month = Some(month.number_from_month()),
                None => numbers.push(digits(word)?),
            }
        }
        let (year, month, day) = match (named_month, &numbers[..]) {
            (Some(month), &[year, day]) if is_full_year(year) => (year, month, day),
            (Some(month), &[day, year]) => (year, month, day),
            (None, &[joined]) if joined.len() == "yyyymmdd".len() => {
                let (year, rest) = joined.split_at("yyyy".len());
                let (month, day) = rest.split_at("mm".len());
                (year, month.parse().ok()?, day)
            }
            (None, &[year, month, day]) if is_full_year(year) => (year, month.parse().ok()?, day),
            (None, &[day, month, year]) => (year, month.parse().ok()?, day),
            _ => return None,
        };
        Some(Self {
            year,
            month,
            day: day.parse().ok()?,
            may_be_swapped: numbers.len() == 3 && !is_full_year(numbers[0]),
        })
    }
}

fn full_year(digits: &str) -> Option<i32> {
    let written: i32 = digits.parse().ok()?;
    match digits.len() {
        2 if written >= FIRST_SHORT_YEAR => Some(1900 + written),
        2 => Some(2000 + written),
        4 => Some(written),
        _ => None,
    }
}

fn fits_weekdays(date: NaiveDate, text: &str) -> bool {
    runs_of_letters(text)
        .filter_map(weekday)
        .all(|named| named == date.weekday())
}
