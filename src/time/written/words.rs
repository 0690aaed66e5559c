//! The words that a written date is made of. All texts are in lower case.

use chrono::{Month, Weekday};

const EN_DASH: char = '\u{2013}';
const ORDINAL_ENDINGS: [&str; 4] = ["st", "nd", "rd", "th"];

pub fn is_separator(c: char) -> bool {
    c.is_whitespace() || ['/', '.', '-', ',', EN_DASH].contains(&c)
}

pub fn runs_of_letters(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic())
}

pub fn weekday(word: &str) -> Option<Weekday> {
    match word {
        "tues" => Some(Weekday::Tue),
        "weds" => Some(Weekday::Wed),
        "thur" | "thurs" => Some(Weekday::Thu),
        _ => word.parse().ok(),
    }
}

pub fn month(word: &str) -> Option<Month> {
    if let Ok(month) = word.parse() {
        return Some(month);
    }
    // chrono knows only full names and their first three letters.
    word.replace("sept", "sep").parse().ok()
}

/// The digits of a word such as `15` or `15th`.
pub fn digits(word: &str) -> Option<&str> {
    let digits = ORDINAL_ENDINGS
        .iter()
        .find_map(|ending| word.strip_suffix(ending))
        .unwrap_or(word);
    is_all_digits(digits).then_some(digits)
}

pub fn is_full_year(word: &str) -> bool {
    word.len() == 4 && is_all_digits(word)
}

fn is_all_digits(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}
