//! `${NAME}` and `${NAME:-default}` in the file that `tally.config` names.
//!
//! As in php.ini, a variable's value is taken as it is, and `${` is plain text after a backslash or in single quotes.
//! Unlike there, a variable that is not set is an error: an empty password or host is never what was meant.

use super::values::Parsed;
use std::env::VarError;

/// Puts a backslash before each `${` in single quotes, since the ini parser does not say which quotes a value had.
pub fn escape_in_single_quotes(line: &str) -> String {
    let Some((name, value)) = line.split_once('=') else {
        return line.into();
    };
    let mut escaped = format!("{name}=");
    let mut rest = value.trim_start_matches([' ', '\t']);
    // To the parser, a quote opens only at the start of a value, or straight after another quoted part.
    while let Some(part) = quoted_start(rest) {
        if part.starts_with('\'') {
            escaped += &part.replace("${", "\\${");
        } else {
            escaped += part;
        }
        rest = &rest[part.len()..];
    }
    escaped + rest
}

/// The part in quotes that `text` starts with, quotes included.
fn quoted_start(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|c| ['"', '\''].contains(c))?;
    let inner_length = text[1..].find(quote)?;
    Some(&text[..inner_length + 2])
}

/// An error never repeats the text, which may hold a password.
pub fn expand(text: &str) -> Parsed<String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        rest = after;
        if let Some(before) = before.strip_suffix('\\') {
            expanded += before;
            expanded += "${";
            continue;
        }
        expanded += before;
        match closing_brace(after) {
            Some(end) => {
                expanded += &value_of(&after[..end])?;
                rest = &after[end + 1..];
            }
            None => expanded += "${",
        }
    }
    Ok(expanded + rest)
}

/// Where the reference that began just before `text` ends. Its default may hold further references.
fn closing_brace(text: &str) -> Option<usize> {
    for (closed, (end, _)) in text.match_indices('}').enumerate() {
        let opened = text[..end].matches("${").count();
        if opened == closed {
            return Some(end);
        }
    }
    None
}

/// `reference` is what stands between the braces.
fn value_of(reference: &str) -> Parsed<String> {
    let (name, default) = match reference.split_once(":-") {
        Some((name, default)) => (name.trim(), Some(default)),
        None => (reference.trim(), None),
    };
    let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    if name.is_empty() || !name.chars().all(is_in_a_name) {
        return Err(
            "has a ${…} that is neither ${NAME} nor ${NAME:-default}; for plain text, use single quotes".into(),
        );
    }
    match (std::env::var(name), default) {
        (Ok(value), _) => Ok(value),
        (Err(VarError::NotPresent), Some(default)) => expand(default),
        (Err(VarError::NotPresent), None) => Err(format!(
            "needs the environment variable {name}, which is not set here; set it for the web server and for the \
             tally command alike (php-fpm clears the environment, so add env[{name}] to the pool)"
        )),
        (Err(VarError::NotUnicode(_)), _) => Err(format!(
            "needs the environment variable {name}, which is not UTF-8; percent-encode it"
        )),
    }
}
