//! Expiry dates as people type them. Numbers alone are day first, and two-digit years run from 1970 to 2069.
//! A time of day and its zone are passed over: the day is taken as written.
//! A weekday must fit the date. If it does not, the writer meant another day, and nobody can tell which.

#[cfg(test)]
mod tests;
mod time_of_day;

use crate::time::Day;
use chrono::{Datelike, Month, NaiveDate, Weekday};

const WORDS_FOR_NEVER: [&str; 6] = ["", "0", "-1", "never", "none", "no"];
const MAX_BYTES: usize = 100;
const BYTE_ORDER_MARK: char = '\u{feff}';
const EN_DASH: char = '\u{2013}';
const ORDINAL_ENDINGS: [&str; 4] = ["st", "nd", "rd", "th"];
/// Two-digit years from this one on are of the 1900s.
const FIRST_SHORT_YEAR: i32 = 70;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expiry {
    Never,
    On(Day),
    Unreadable,
}

pub fn parse(text: &str) -> Expiry {
    let text = text.trim_matches(is_padding).to_lowercase();
    if WORDS_FOR_NEVER.contains(&text.as_str()) {
        return Expiry::Never;
    }
    match day(&text) {
        Some(day) => Expiry::On(day),
        None => Expiry::Unreadable,
    }
}

fn is_padding(c: char) -> bool {
    c.is_whitespace() || ['"', '\'', BYTE_ORDER_MARK].contains(&c)
}

/// The one day that a text in lower case names.
fn day(text: &str) -> Option<Day> {
    if text.len() > MAX_BYTES || time_of_day::is_followed_by_date(text) {
        return None;
    }
    let date = Parts::of(&time_of_day::cut_from(text))?.date()?;
    if !fits_weekdays(date, text) {
        return None;
    }
    let day = Day::from(date);
    (Day::FIRST..=Day::LAST).contains(&day).then_some(day)
}

fn fits_weekdays(date: NaiveDate, text: &str) -> bool {
    runs_of_letters(text)
        .filter_map(weekday)
        .all(|named| named == date.weekday())
}

/// What a date is made of, before it is known which number is which.
struct Parts<'a> {
    named_month: Option<Month>,
    /// As digits, since a year is known by its length.
    numbers: Vec<&'a str>,
}

impl<'a> Parts<'a> {
    /// None if the text has a word that belongs in no date, or names two months.
    fn of(text: &'a str) -> Option<Self> {
        let mut named_month = None;
        let mut numbers = Vec::new();
        for word in text.split(is_separator) {
            if word.is_empty() || word == "of" || weekday(word).is_some() {
                continue;
            }
            match month(word) {
                Some(_) if named_month.is_some() => return None,
                Some(month) => named_month = Some(month),
                None => numbers.push(digits(word)?),
            }
        }
        Some(Self {
            named_month,
            numbers,
        })
    }

    fn date(&self) -> Option<NaiveDate> {
        if let Some(month) = self.named_month {
            let month = month.number_from_month();
            return match self.numbers[..] {
                [year, day] if is_full_year(year) => calendar_date(year, month, day),
                [day, year] => calendar_date(year, month, day),
                _ => None,
            };
        }
        match self.numbers[..] {
            [joined] if joined.len() == "yyyymmdd".len() => {
                let (year, rest) = joined.split_at("yyyy".len());
                let (month, day) = rest.split_at("mm".len());
                calendar_date(year, month.parse().ok()?, day)
            }
            [year, month, day] if is_full_year(year) => {
                calendar_date(year, month.parse().ok()?, day)
            }
            [day, month, year] => calendar_date(year, month.parse().ok()?, day),
            _ => None,
        }
    }
}

fn calendar_date(year: &str, month: u32, day: &str) -> Option<NaiveDate> {
    let written: i32 = year.parse().ok()?;
    let year = match year.len() {
        2 if written >= FIRST_SHORT_YEAR => 1900 + written,
        2 => 2000 + written,
        4 => written,
        _ => return None,
    };
    NaiveDate::from_ymd_opt(year, month, day.parse().ok()?)
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || ['/', '.', '-', ',', EN_DASH].contains(&c)
}

fn runs_of_letters(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic())
}

fn weekday(word: &str) -> Option<Weekday> {
    match word {
        "tues" => Some(Weekday::Tue),
        "weds" => Some(Weekday::Wed),
        "thur" | "thurs" => Some(Weekday::Thu),
        _ => word.parse().ok(),
    }
}

fn month(word: &str) -> Option<Month> {
    if let Ok(month) = word.parse() {
        return Some(month);
    }
    // chrono knows only full names and their first three letters.
    word.replace("sept", "sep").parse().ok()
}

/// The digits of a word such as `15` or `15th`.
fn digits(word: &str) -> Option<&str> {
    let digits = ORDINAL_ENDINGS
        .iter()
        .find_map(|ending| word.strip_suffix(ending))
        .unwrap_or(word);
    is_all_digits(digits).then_some(digits)
}

fn is_full_year(word: &str) -> bool {
    word.len() == 4 && is_all_digits(word)
}

fn is_all_digits(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}
