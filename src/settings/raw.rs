//! The settings as text: from php.ini, then from the file that `tally.config` names.

use super::variables;
use crate::error::{Error, Result, quoted};

/// Each name without its `tally.`, and its default.
pub const DEFAULTS: [(&str, &str); 31] = [
    ("database", ""),
    ("database_password_file", ""),
    ("dir", ""),
    ("site", ""),
    ("config", ""),
    ("max_size", "256M"),
    ("auto_flush", "60"),
    ("busy_load", "1.0"),
    ("keep_days", "0"),
    ("fail_open", "1"),
    ("cluster", "0"),
    ("legacy_names", "1"),
    ("testing", "0"),
    ("smtp", ""),
    ("smtp_password_file", ""),
    ("mail_from", ""),
    ("admin_email", ""),
    ("alert_email", ""),
    ("members_table", "members"),
    ("members_id_column", "member_id"),
    ("members_seen_column", "timestamp"),
    ("members_seen_format", ""),
    ("members_hits_column", "hits"),
    ("members_fields", ""),
    ("session_keys", "memberid,timestamp,hits"),
    ("expiry_hosts", ""),
    ("expiry_owner_domains", ""),
    ("expiry_exclude", ""),
    ("expiry_webmaster", ""),
    ("expiry_clear", "page"),
    ("expiry_template", ""),
];

fn position(name: &str) -> Option<usize> {
    DEFAULTS.iter().position(|default| default.0 == name)
}

pub(super) fn default_of(name: &str) -> &'static str {
    position(name).map_or("", |index| DEFAULTS[index].1)
}

#[derive(Clone, PartialEq, Eq)]
pub struct Raw {
    values: [String; DEFAULTS.len()],
    /// Why a value still has a `${NAME}` in it, for each that does.
    unexpanded: [Option<String>; DEFAULTS.len()],
}

impl Default for Raw {
    fn default() -> Self {
        Self::read(|name| default_of(name).into())
    }
}

impl Raw {
    pub fn read(value_of: impl Fn(&str) -> String) -> Self {
        Self {
            values: DEFAULTS.map(|(name, _)| value_of(name)),
            unexpanded: DEFAULTS.map(|_| None),
        }
    }

    /// Without the spaces and quotes that some ways of setting a value leave on it.
    pub fn get(&self, name: &str) -> &str {
        let value = position(name).map_or("", |index| self.values[index].trim());
        let unquoted = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
        unquoted('"')
            .or_else(|| unquoted('\''))
            .map_or(value, str::trim)
    }

    /// What is wrong with a `${NAME}` in this setting, if anything is.
    pub(super) fn variable_problem(&self, name: &str) -> Option<String> {
        let why = self.unexpanded[position(name)?].as_ref()?;
        Some(format!("tally.{name} {why}"))
    }

    /// Panics on a name that is no setting.
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.values[position(name).expect("a setting's name")] = value.to_string();
        self
    }

    /// The file wins over php.ini, so that a pool and its cron agree whatever their own ini files say.
    pub(super) fn apply_config(&mut self, problems: &mut Vec<String>) -> Result<()> {
        let path = self.get("config").to_owned();
        if path.is_empty() {
            return Ok(());
        }
        let file = read_ini(&path).map_err(|cause| {
            let problem = format!("tally.config: cannot read {path}: {cause}");
            problems.push(problem.clone());
            Error::Setting(problem)
        })?;
        for (name, value) in file.iter().flat_map(|(_, section)| section.iter()) {
            let name = name.trim().to_ascii_lowercase();
            let short = name.strip_prefix("tally.").unwrap_or(&name);
            match position(short) {
                Some(index) => self.set_expanded(index, without_comment(value)),
                None => problems.push(format!("tally.config: {path} has {}", unknown(short))),
            }
        }
        Ok(())
    }

    fn set_expanded(&mut self, index: usize, text: &str) {
        let expanded = variables::expand(text);
        self.unexpanded[index] = expanded.clone().err();
        self.values[index] = expanded.unwrap_or_else(|_| text.into());
    }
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

fn read_ini(path: &str) -> std::result::Result<ini::Ini, String> {
    let bytes = std::fs::read(path).map_err(|cause| cause.to_string())?;
    let text = encoding_rs::UTF_8
        .decode(&bytes)
        .0
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let text = text.replace("\\\n", "\\ \n"); // To PHP, a backslash does not continue a line.
    let text: String = text
        .split_inclusive('\n')
        .map(variables::escape_in_single_quotes)
        .collect();
    let file = ini::Ini::load_from_str_noescape(&text)
        .map_err(|cause| format!("{} at line {}", cause.msg, cause.line))?;
    // The parser lets a heading, a name or a value run on into the next lines, whose settings would then be missing.
    if file
        .sections()
        .flatten()
        .any(|heading| heading.contains('\n'))
    {
        return Err("a heading lacks its ]".into());
    }
    for (name, value) in file.iter().flat_map(|(_, section)| section.iter()) {
        let fault = match () {
            _ if name.contains('\n') => "lacks its =",
            _ if value.contains('\n') => "lacks a closing quote",
            _ if value.contains(char::REPLACEMENT_CHARACTER) => {
                "is not UTF-8; save the file in that encoding"
            }
            _ => continue,
        };
        return Err(format!(
            "the line for {} {fault}",
            quoted(first_word(name).as_bytes())
        ));
    }
    Ok(file)
}

/// All of a name that may be repeated: a line that lacks its `=` may run on into a password.
fn first_word(name: &str) -> &str {
    name.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c))
        .next()
        .unwrap_or_default()
}

pub fn unknown(name: &str) -> String {
    let name = first_word(name);
    let nearest = DEFAULTS
        .iter()
        .min_by_key(|(known, _)| strsim::damerau_levenshtein(known, name));
    let nearest = nearest.map_or("", |default| default.0);
    format!(
        "a line for {} that sets nothing; did you mean tally.{nearest} = …?",
        quoted(name.as_bytes())
    )
}
