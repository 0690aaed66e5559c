//! The file that `tally.config` names. It is read as PHP would read an ini file, wherever the parser would differ.

use super::raw::{Raw, first_word, position, unknown};
use super::values::Parsed;
use super::variables;
use crate::error::{Error, Result, quoted};
use ini::Ini;

/// Puts the file's values into `raw`. They win over php.ini, so that a pool and its cron agree whatever their own ini
/// files say. A file that cannot be read is both an error and one of the `problems`.
pub fn apply(raw: &mut Raw, problems: &mut Vec<String>) -> Result<()> {
    let path = raw.get("config").to_owned();
    if path.is_empty() {
        return Ok(());
    }
    let file = match read(&path) {
        Ok(file) => file,
        Err(cause) => {
            let problem = format!("tally.config: cannot read {path}: {cause}");
            problems.push(problem.clone());
            return Err(Error::Setting(problem));
        }
    };
    for (name, value) in assignments(&file) {
        let name = name.trim().to_ascii_lowercase();
        let name = name.strip_prefix("tally.").unwrap_or(&name);
        match position(name) {
            Some(position) => raw.set_expanded(position, without_comment(value)),
            None => problems.push(format!("tally.config: {path} has {}", unknown(name))),
        }
    }
    Ok(())
}

fn read(path: &str) -> Parsed<Ini> {
    let bytes = std::fs::read(path).map_err(|cause| cause.to_string())?;
    let file = Ini::load_from_str_noescape(&prepared(&bytes))
        .map_err(|cause| format!("{} at line {}", cause.msg, cause.line))?;
    require_whole_lines(&file)?;
    Ok(file)
}

/// The file's text, changed so that the parser finds in it what PHP would.
fn prepared(bytes: &[u8]) -> String {
    // This heeds a byte-order mark, and puts the replacement character for bytes that are no text.
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // To PHP, a backslash does not continue a line.
    let text = text.replace("\\\n", "\\ \n");
    text.split_inclusive('\n')
        .map(variables::escape_in_single_quotes)
        .collect()
}

/// The parser lets a heading, a name or a value run on into the next lines, whose settings would then be missing.
fn require_whole_lines(file: &Ini) -> Parsed<()> {
    for heading in file.sections().flatten() {
        if heading.contains('\n') {
            return Err("a heading lacks its ]".into());
        }
    }
    for (name, value) in assignments(file) {
        if let Some(flaw) = flaw_of(name, value) {
            let name = quoted(first_word(name).as_bytes());
            return Err(format!("the line for {name} {flaw}"));
        }
    }
    Ok(())
}

fn flaw_of(name: &str, value: &str) -> Option<&'static str> {
    if name.contains('\n') {
        Some("lacks its =")
    } else if value.contains('\n') {
        Some("lacks a closing quote")
    } else if value.contains(char::REPLACEMENT_CHARACTER) {
        Some("is not UTF-8; save the file in that encoding")
    } else {
        None
    }
}

/// Each name with its value, under whatever heading.
fn assignments(file: &Ini) -> impl Iterator<Item = (&str, &str)> {
    file.iter().flat_map(|(_heading, section)| section.iter())
}

/// The parser takes a semicolon for a comment only after a space. PHP does so after a word or a variable too.
fn without_comment(value: &str) -> &str {
    let Some((start, _)) = value.split_once(';') else {
        return value;
    };
    let is_word = start.chars().all(|c| c.is_ascii_alphanumeric());
    let is_variable = start.starts_with("${") && start.ends_with('}');
    if is_word || is_variable { start } else { value }
}
