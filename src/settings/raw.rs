//! The settings as text: from php.ini, then from the file that `tally.config` names.

use super::spelling::nearest_name;
use super::values::Parsed;
use crate::error::quoted;
use serde::{Deserialize, Serialize};

/// Each name without its `tally.`, and its default.
pub const DEFAULTS: [(&str, &str); 38] = [
    ("database", ""),
    ("database_password_file", ""),
    ("table_prefix", ""),
    ("dir", ""),
    ("site", ""),
    ("config", ""),
    ("max_size", "256M"),
    ("auto_flush", "60"),
    ("busy_load", "1.0"),
    ("timezone", ""),
    ("keep_days", "0"),
    ("keep_totals", "0"),
    ("fail_open", "1"),
    ("trusted_proxies", "private"),
    ("proxy_header", "X-Forwarded-For"),
    ("secret", ""),
    ("cluster", "0"),
    ("legacy_names", "1"),
    ("testing", "0"),
    ("smtp", ""),
    ("smtp_password_file", ""),
    ("mail_from", ""),
    ("webhooks", ""),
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

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    DEFAULTS.iter().map(|(name, _)| *name)
}

/// A setting's index in [`DEFAULTS`].
pub(super) fn position(name: &str) -> Option<usize> {
    names().position(|known| known == name)
}

pub(super) fn default_of(name: &str) -> &'static str {
    let setting = DEFAULTS.iter().find(|(known, _)| *known == name);
    setting.map_or("", |(_, default)| default)
}

/// Both lists are in the order of [`DEFAULTS`].
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Raw {
    values: Vec<String>,
    /// Why a value still has a `${NAME}` in it, for each that does.
    unexpanded: Vec<Option<String>>,
    /// What is wrong with lines of the file, or why it cannot be read at all.
    pub(super) file_problems: Parsed<Vec<String>>,
}

impl Default for Raw {
    fn default() -> Self {
        Self::read(|name| default_of(name).into())
    }
}

impl Raw {
    pub fn read(value_of: impl Fn(&str) -> String) -> Self {
        Self {
            values: names().map(value_of).collect(),
            unexpanded: vec![None; DEFAULTS.len()],
            file_problems: Ok(Vec::new()),
        }
    }

    /// Without the spaces and quotes that some ways of setting a value leave on it.
    pub fn get(&self, name: &str) -> &str {
        let Some(index) = position(name) else {
            return "";
        };
        let value = self.values[index].trim();
        let between = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
        match between('"').or_else(|| between('\'')) {
            Some(unquoted) => unquoted.trim(),
            None => value,
        }
    }

    /// Fails with the problem of a `${NAME}` in this setting that could not be expanded.
    pub(super) fn require_expanded(&self, name: &str) -> Parsed<()> {
        match position(name).and_then(|index| self.unexpanded[index].as_ref()) {
            Some(why) => Err(format!("tally.{name} {why}")),
            None => Ok(()),
        }
    }

    /// Panics on a name that is no setting.
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        let position = position(name).expect("a setting's name");
        self.set(position, value.to_string(), None);
        self
    }

    /// `unexpanded` says why the value still has a `${NAME}` in it.
    pub(super) fn set(&mut self, position: usize, value: String, unexpanded: Option<String>) {
        self.values[position] = value;
        self.unexpanded[position] = unexpanded;
    }
}

/// The part of a name that is safe to show: a line that lacks its `=` may run on into a password.
pub(super) fn first_word(name: &str) -> &str {
    name.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c))
        .next()
        .unwrap_or_default()
}

/// Describes a line whose name is no setting, and suggests a setting if one is near.
pub fn unknown(name: &str) -> String {
    let name = first_word(name);
    let advice = match nearest_name(name, names()) {
        Some(nearest) => format!("did you mean tally.{nearest} = …?"),
        None => "`php --ri tally` lists the settings".into(),
    };
    let name = quoted(name.as_bytes());
    format!("a line for {name} that sets nothing; {advice}")
}
