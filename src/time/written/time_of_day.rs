//! The time of day that may follow a date. It is known by its first colon. All texts are in lower case.

use super::words::{is_full_year, month, runs_of_letters};

/// True for a range such as `1/6/03 9:00 to 1/6/04`, whose start must not pass for the expiry.
pub fn is_followed_by_date(text: &str) -> bool {
    let Some((_, after_hour)) = text.split_once(':') else {
        return false;
    };
    let names_month = runs_of_letters(after_hour).any(|word| month(word).is_some());
    names_month || after_hour.split_whitespace().any(joins_three_numbers)
}

fn joins_three_numbers(word: &str) -> bool {
    ['/', '.', '-'].into_iter().any(|separator| {
        let parts = word.split(separator);
        parts.filter(|part| part.contains(char::is_numeric)).count() >= 3
    })
}

/// The text without `hh:mm` and all after it, but for the year that C's `asctime` puts last.
pub fn cut_from(text: &str) -> String {
    let Some((up_to_hour, after_hour)) = text.split_once(':') else {
        return text.into();
    };
    let date = without_hour(up_to_hour);
    let has_year = count_numbers(date) > 1;
    // The first word is the rest of the time.
    let mut later_words = after_hour.split_whitespace().skip(1);
    match later_words.find(|word| is_full_year(word)) {
        Some(year) if !has_year => format!("{date} {year}"),
        _ => date.into(),
    }
}

/// Drops the hour from the end, with the `at` or the `T` of ISO 8601 that leads to it.
fn without_hour(text: &str) -> &str {
    let date = text
        .trim_end_matches(|c: char| c.is_ascii_digit())
        .trim_end_matches(" at ");
    match date.strip_suffix('t') {
        Some(iso_date) if iso_date.ends_with(|c: char| c.is_ascii_digit()) => iso_date,
        _ => date,
    }
}

fn count_numbers(text: &str) -> usize {
    text.split(|c: char| !c.is_ascii_digit())
        .filter(|number| !number.is_empty())
        .count()
}
