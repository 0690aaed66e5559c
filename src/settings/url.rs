//! What the URLs of the database and the mail server have in common: a login, hosts, a path and options.

use super::values::Parsed;
use percent_encoding::percent_decode_str;
use url::Url;

const BYTE_ORDER_MARK: char = '\u{feff}';
/// A longer word is more likely part of a password than the name of an option.
const MOST_OPTION_NAME_BYTES: usize = 40;

pub struct ServerUrl {
    pub scheme: String,
    pub login: Login,
    /// At least one.
    pub hosts: Vec<GivenHost>,
    pub path: String,
    /// Names are in lower case, with `-` for `_`.
    pub options: Vec<(String, String)>,
}

pub struct GivenHost {
    /// In lower case. An IPv6 address has no brackets.
    pub name: String,
    pub port: Option<u16>,
}

#[derive(Clone)]
pub struct Login {
    pub user: String,
    password: String,
    password_file: String,
}

impl Login {
    /// The file is read at each login, so a new password needs no restart.
    pub fn password(&self) -> Result<String, String> {
        if self.password_file.is_empty() {
            return Ok(self.password.clone());
        }
        let path = &self.password_file;
        let text = std::fs::read_to_string(path)
            .map_err(|cause| format!("cannot read the password file {path}: {cause}"))?;
        let password = text
            .trim_start_matches(BYTE_ORDER_MARK)
            .trim_end_matches(['\r', '\n']);
        Ok(password.into())
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl ServerUrl {
    /// The login ends at the last `@`, so a password works whether or not it was percent-encoded.
    pub fn parse(text: &str, password_file: &str) -> Parsed<Self> {
        let (scheme, rest) = text
            .split_once("://")
            .ok_or("must be a URL, in double quotes")?;
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let end_of_hosts = rest.find(['/', '?']).unwrap_or(rest.len());
        let (hosts, path_and_query) = rest.split_at(end_of_hosts);
        // The parser takes one host, so each is parsed as a URL of its own. They all have the same path and query.
        let mut urls = Vec::new();
        for host in hosts.split(',') {
            urls.push(url_of_one_host(host, path_and_query)?);
        }
        let first = &urls[0];
        let options = options_of(first);
        if options.iter().any(|(_, value)| value.is_empty()) {
            return Err("has an option with no value; put the URL in double quotes, or PHP stops at its `=`".into());
        }
        Ok(Self {
            scheme: scheme.to_ascii_lowercase(),
            login: Login {
                user: decoded(user),
                password: decoded(password),
                password_file: password_file.into(),
            },
            hosts: urls.iter().map(host_of).collect(),
            path: decoded(first.path().trim_matches('/')),
            options,
        })
    }
}

fn url_of_one_host(host: &str, path_and_query: &str) -> Parsed<Url> {
    let host = match host.trim() {
        "" => "localhost",
        host => host,
    };
    Url::parse(&format!("tally://{host}{path_and_query}"))
        .map_err(|cause| format!("has a bad address ({cause}); is the URL in double quotes?"))
}

fn host_of(url: &Url) -> GivenHost {
    let name = url.host_str().unwrap_or_default();
    GivenHost {
        name: name.trim_matches(['[', ']']).to_lowercase(),
        port: url.port(),
    }
}

fn options_of(url: &Url) -> Vec<(String, String)> {
    url.query_pairs()
        .map(|(name, value)| (name.to_lowercase().replace('_', "-"), value.into()))
        .collect()
}

/// Names an option, unless it looks like no name: it may then be part of a password.
pub fn unknown_option(name: &str, known: &str) -> String {
    let is_in_a_name = |c: char| c.is_ascii_alphabetic() || "-.".contains(c);
    if name.len() <= MOST_OPTION_NAME_BYTES && name.chars().all(is_in_a_name) {
        format!("has an unknown option, \"{name}\"; it takes {known}")
    } else {
        format!("has an unknown option; it takes {known}")
    }
}

/// Hides everything that could be a password, in a URL that may be malformed or cut short.
pub fn masked(text: &str) -> String {
    if text.is_empty() || text.starts_with("sqlite:") {
        return text.into();
    }
    let Some((scheme, rest)) = text.split_once("://") else {
        return "***".into();
    };
    if ServerUrl::parse(text, "").is_err() {
        return format!("{scheme}://***");
    }
    match rest.rsplit_once('@') {
        Some((login, place)) => {
            format!("{scheme}://{}@{}", masked_login(login), masked_query(place))
        }
        None => format!("{scheme}://{}", masked_query(rest)),
    }
}

fn masked_login(login: &str) -> String {
    match login.split_once(':') {
        Some((user, _password)) => format!("{user}:***"),
        None => login.into(),
    }
}

/// Some clients take a password as an option, so the query is cut off at the first `pass`.
fn masked_query(place: &str) -> String {
    let Some((before, query)) = place.split_once('?') else {
        return place.into();
    };
    match query.to_ascii_lowercase().find("pass") {
        Some(start) => format!("{before}?{}***", &query[..start]),
        None => place.into(),
    }
}
