//! The settings for the members table and for sessions.

use super::values::{Parsed, items};
use super::{Raw, Reader};

/// A bad value of one of these stops members' flushes: hits must not reach a table that nobody chose.
pub(super) const WITHOUT_DEFAULT: [&str; 5] = [
    "members_table",
    "members_id_column",
    "members_seen_column",
    "members_seen_format",
    "members_hits_column",
];

pub struct Members {
    /// What is wrong with a setting that has no default to fall back on.
    pub problem: Option<String>,
    pub table: String,
    pub id_column: String,
    pub seen_column: String,
    /// None leaves it to the column's type.
    pub seen_format: Option<SeenFormat>,
    /// None for a table that counts no hits.
    pub hits_column: Option<String>,
    pub fields: Vec<String>,
    /// Member, last seen, hits.
    pub session_keys: [String; 3],
}

impl Members {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let raw = reader.raw;
        let earlier_problems = reader.problems.len();
        let table = reader.read("members_table", sql_name);
        let id_column = reader.read("members_id_column", sql_name);
        let seen_column = reader.read("members_seen_column", sql_name);
        let seen_format = reader.read("members_seen_format", seen_format);
        let hits_column = reader.read("members_hits_column", hits_column);
        Self {
            problem: reader.problems.get(earlier_problems).cloned(),
            table,
            id_column,
            seen_column,
            seen_format,
            hits_column,
            fields: reader.read("members_fields", |text| fields(text, raw)),
            session_keys: reader.read("session_keys", session_keys),
        }
    }
}

/// How the application writes a time into its last-seen column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SeenFormat {
    Seconds,
    Milliseconds,
    /// `Y-m-d H:i:s`, in the database server's zone.
    Datetime,
    DatetimeUtc,
    /// `YmdHis`.
    CompactUtc,
}

impl SeenFormat {
    pub const ALL: [Self; 5] = [
        Self::Seconds,
        Self::Milliseconds,
        Self::Datetime,
        Self::DatetimeUtc,
        Self::CompactUtc,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Seconds => "seconds",
            Self::Milliseconds => "milliseconds",
            Self::Datetime => "datetime",
            Self::DatetimeUtc => "datetime-utc",
            Self::CompactUtc => "compact-utc",
        }
    }

    pub fn is_datetime(self) -> bool {
        matches!(self, Self::Datetime | Self::DatetimeUtc)
    }
}

fn seen_format(text: &str) -> Parsed<Option<SeenFormat>> {
    let named = SeenFormat::ALL
        .into_iter()
        .find(|format| format.name().eq_ignore_ascii_case(text));
    if named.is_none() && !text.is_empty() {
        return Err("must be seconds, milliseconds, datetime, datetime-utc or compact-utc".into());
    }
    Ok(named)
}

/// PHP turns an unquoted `none` into the empty string.
fn hits_column(text: &str) -> Parsed<Option<String>> {
    if text.is_empty() || text.eq_ignore_ascii_case("none") {
        return Ok(None);
    }
    sql_name(text).map(Some)
}

fn sql_name(text: &str) -> Parsed<String> {
    let name = text.trim_matches('`');
    let is_plain = name
        .chars()
        .all(|c| c.is_alphanumeric() || "_-$ ".contains(c));
    if is_plain && (1..=64).contains(&name.len()) {
        Ok(name.into())
    } else {
        Err("must be a plain SQL name".into())
    }
}

fn fields(text: &str, raw: &Raw) -> Parsed<Vec<String>> {
    let mut names: Vec<_> = items(text).map(sql_name).collect::<Parsed<_>>()?;
    let mut listed = std::collections::HashSet::new();
    names.retain(|name| listed.insert(name.to_lowercase()));
    let taken = [
        raw.get("members_id_column"),
        raw.get("members_seen_column"),
        raw.get("members_hits_column"),
        "hits",
        "seen",
    ];
    let is_listed = |name: &str| listed.contains(&name.trim_matches('`').to_lowercase());
    if names.len() > 16 || taken.into_iter().any(is_listed) {
        return Err("must be up to 16 columns other than the id, `hits` and `seen`".into());
    }
    Ok(names)
}

fn session_keys(text: &str) -> Parsed<[String; 3]> {
    let keys: Vec<_> = items(text).map(String::from).collect();
    keys.try_into()
        .map_err(|_| "must be three keys: member, last seen and hits".into())
}
