//! Makes text that can be stored and mailed out of whatever a visitor or a server has sent.

use super::charset;

/// Bytes that declare no charset, such as those of a query or a header, as text.
pub fn text(bytes: &[u8]) -> String {
    let (text, _encoding, _had_errors) = charset::guess(bytes, None).decode(bytes);
    text.into_owned()
}

/// On one line, and of at most `max_chars` characters.
pub fn tidy(text: &str, max_chars: usize) -> String {
    let words: Vec<_> = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    words.join(" ").chars().take(max_chars).collect()
}
