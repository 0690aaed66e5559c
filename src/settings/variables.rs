//! `${NAME}` and `${NAME:-default}` in the file that `tally.config` names.
//!
//! As in php.ini, a variable's value is taken as it is, and `${` is plain text after a backslash or in single quotes.
//! Unlike there, a variable that is not set is an error: an empty password or host is never what was meant. And PHP 8.2
//! knows no defaults. So PHP's parser is given a placeholder for each reference, and what it makes of that shows
//! whether the reference was plain text.

use super::values::Parsed;
use std::env::VarError;

/// Starts each placeholder. PHP expands it to nothing, unless it is plain text there.
const PROBE: &str = "${TALLY_HAS_NO_SUCH_VARIABLE}";
/// Follows the probe in each placeholder, before and after the number of its reference. It is a noncharacter.
const MARK: char = '\u{fdd0}';

/// The references in one file, each as the text between its braces.
pub struct References(Vec<String>);

impl References {
    /// Finds the references, and returns them and the text with placeholders for them.
    pub fn hide(text: &str) -> (Self, String) {
        let mut references = Vec::new();
        let mut hidden = String::new();
        for line in text.split_inclusive(['\n', '\r']) {
            let mut rest = line;
            while let Some((before, reference, after)) = first_reference(rest) {
                hidden += &format!("{before}{PROBE}{MARK}{}{MARK}", references.len());
                references.push(reference.into());
                rest = after;
            }
            hidden += rest;
        }
        (Self(references), hidden)
    }

    /// Replaces the placeholders in a value that PHP has parsed. A reference that cannot be expanded is left as it was
    /// written, and the first such is explained.
    pub fn expand(&self, value: &str) -> (String, Option<String>) {
        let mut expanded = String::new();
        let mut problem = None;
        let mut parts = value.split(MARK);
        while let Some(text) = parts.next() {
            let Some(reference) = parts.next().and_then(|number| self.numbered(number)) else {
                expanded += text;
                continue;
            };
            let as_written = format!("${{{reference}}}");
            if text.ends_with(PROBE) {
                expanded += &text.replace(PROBE, &as_written);
                continue;
            }
            expanded += text;
            expanded += &value_of(reference).unwrap_or_else(|why| {
                problem.get_or_insert(why);
                as_written
            });
        }
        (expanded, problem)
    }

    fn numbered(&self, number: &str) -> Option<&str> {
        let number: usize = number.parse().ok()?;
        self.0.get(number).map(String::as_str)
    }
}

/// Splits at the first reference: the text before it, between its braces, and after it.
fn first_reference(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once("${")?;
    let end = closing_brace(rest)?;
    Some((before, &rest[..end], &rest[end + 1..]))
}

fn expand_default(text: &str) -> Parsed<String> {
    match first_reference(text) {
        Some((before, reference, after)) => {
            Ok([before, &value_of(reference)?, &expand_default(after)?].concat())
        }
        None => Ok(text.into()),
    }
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

/// `reference` is the text between the braces. An error never repeats it, since it may hold a password.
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
        (Err(VarError::NotPresent), Some(default)) => expand_default(default),
        (Err(VarError::NotPresent), None) => Err(format!(
            "needs the environment variable {name}, which is not set here; set it for the web server and for the \
             tally command alike (php-fpm clears the environment, so add env[{name}] to the pool)"
        )),
        (Err(VarError::NotUnicode(_)), _) => Err(format!(
            "needs the environment variable {name}, which is not UTF-8; percent-encode it"
        )),
    }
}
