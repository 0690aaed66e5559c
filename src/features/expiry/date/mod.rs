//! Expiry dates as people type them. Numbers alone are day first, and two-digit years run from 1970 to 2069.

#[cfg(test)]
mod tests;

use crate::time::{Day, WrittenDate};

const WORDS_FOR_NEVER: [&str; 6] = ["", "0", "-1", "never", "none", "no"];
const BYTE_ORDER_MARK: char = '\u{feff}';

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
    match WrittenDate::parse(&text).and_then(|date| date.day_first) {
        Some(day) => Expiry::On(day),
        None => Expiry::Unreadable,
    }
}

fn is_padding(c: char) -> bool {
    c.is_whitespace() || ['"', '\'', BYTE_ORDER_MARK].contains(&c)
}
