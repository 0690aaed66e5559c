//! The settings as text, each with who gave it.

use super::spelling::nearest_name;
use super::values::Parsed;
use crate::error::quoted;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Each name without its `tally.`, and its default.
pub const DEFAULTS: [(&str, &str); 39] = [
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
    ("cluster", "auto"),
    ("cluster_store", ""),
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

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Raw {
    /// In the order of [`DEFAULTS`].
    values: Vec<Value>,
    /// What is wrong with lines of the file, or why it cannot be read at all.
    pub(super) file_problems: Parsed<Vec<String>>,
    /// What the application has for a database, if Tally cannot use that.
    pub(super) unusable_database: Option<String>,
    /// The `site` that the application has supplied, whether or not that names its store.
    pub application: Option<String>,
}

/// The settings that somebody has given, by their names, so that any release can read them.
#[derive(Serialize, Deserialize)]
pub struct Remembered {
    values: BTreeMap<String, Value>,
    unusable_database: Option<String>,
    application: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Value {
    text: String,
    source: Source,
    /// Why the text must not be used, such as a `${NAME}` that could not be expanded.
    flaw: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    Default,
    /// `tally_configure()`.
    Application,
    /// A site's file, php.ini or the environment.
    Server,
}

impl Default for Raw {
    fn default() -> Self {
        let value = |(_, default): &(&str, &str)| Value {
            text: (*default).into(),
            source: Source::Default,
            flaw: None,
        };
        Self {
            values: DEFAULTS.iter().map(value).collect(),
            file_problems: Ok(Vec::new()),
            unusable_database: None,
            application: None,
        }
    }
}

impl Raw {
    /// Takes the server's word for each setting that is still at its default.
    pub fn or(mut self, value_of: impl Fn(&str) -> Option<String>) -> Self {
        for name in names() {
            if self.source(name) == Source::Default
                && let Some(text) = value_of(name)
            {
                self.set(name, text, Source::Server);
            }
        }
        self
    }

    /// Whoever reads them has found `dir`, and needs no `config`, whose values are among them.
    pub fn remembered(&self) -> Remembered {
        let mut values = BTreeMap::new();
        for (name, value) in names().zip(&self.values) {
            if value.source != Source::Default && !["dir", "config"].contains(&name) {
                values.insert(name.into(), value.clone());
            }
        }
        Remembered {
            values,
            unusable_database: self.unusable_database.clone(),
            application: self.application.clone(),
        }
    }

    /// Takes the remembered value of each setting that is still at its default.
    pub fn or_remembered(mut self, mut remembered: Remembered) -> Self {
        self.application = remembered.application;
        if self.source("database") == Source::Default {
            self.unusable_database = remembered.unusable_database;
        }
        for name in names().filter(|name| !["dir", "config"].contains(name)) {
            if self.source(name) == Source::Default
                && let Some(value) = remembered.values.remove(name)
            {
                *self.value_mut(name) = value;
            }
        }
        self.without_servers_passwords()
    }

    /// The same values, as if the server had given them all. `site` is then the store's whole name.
    pub fn as_the_servers(mut self) -> Self {
        for value in &mut self.values {
            if value.source == Source::Application {
                value.source = Source::Server;
            }
        }
        self
    }

    /// Without the spaces and quotes that some ways of setting a value leave on it.
    pub fn get(&self, name: &str) -> &str {
        let text = self.value(name).map_or("", |value| value.text.trim());
        let between = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
        match between('"').or_else(|| between('\'')) {
            Some(unquoted) => unquoted.trim(),
            None => text,
        }
    }

    pub fn source(&self, name: &str) -> Source {
        self.value(name)
            .map_or(Source::Default, |value| value.source)
    }

    fn value(&self, name: &str) -> Option<&Value> {
        self.values.get(position(name)?)
    }

    pub(super) fn require_usable(&self, name: &str) -> Parsed<()> {
        match self.value(name).and_then(|value| value.flaw.as_ref()) {
            Some(why) => Err(format!("tally.{name} {why}")),
            None => Ok(()),
        }
    }

    /// Panics on a name that is no setting, as do the methods below.
    pub fn with(mut self, name: &str, text: impl ToString) -> Self {
        self.set(name, text.to_string(), Source::Server);
        self
    }

    /// An empty text gives nothing, except to a setting with another default: PHP makes one of `off` and `none`.
    pub(super) fn set(&mut self, name: &str, text: String, source: Source) {
        let flaw = None;
        *self.value_mut(name) = Value { text, source, flaw };
        if self.get(name).is_empty() && default_of(name).is_empty() {
            self.value_mut(name).source = Source::Default;
        }
    }

    pub(super) fn reset(&mut self, name: &str) {
        self.set(name, default_of(name).into(), Source::Default);
    }

    /// Makes a bad value of a setting. `why` is the end of a sentence that starts with its name.
    pub fn refuse(&mut self, name: &str, why: String) {
        self.value_mut(name).flaw = Some(why);
    }

    fn value_mut(&mut self, name: &str) -> &mut Value {
        &mut self.values[position(name).expect("a setting's name")]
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
