//! What the URLs of servers have in common: a login, hosts, a path and options.

use super::values::Parsed;
use percent_encoding::percent_decode_str;
use url::Url;

const BYTE_ORDER_MARK: char = '\u{feff}';
/// A longer word is more likely part of a password than the name of an option.
const MAX_OPTION_NAME_BYTES: usize = 40;
/// Of the database and the mail server, in lower case and without `-` or `_`. Some are only known to be refused.
const FREE_TEXT_OPTIONS: [&str; 18] = [
    "applicationname",
    "host",
    "prefix",
    "socket",
    "socketpath",
    "unixsocket",
    "ca",
    "sslca",
    "sslcapath",
    "sslcert",
    "sslrootcert",
    "serversslcert",
    "sslidentity",
    "sslkey",
    "sslpassword",
    "user",
    "username",
    "password",
];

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
    /// In lower case. An IPv6 address has no brackets. PostgreSQL also takes the folder of a socket.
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
    /// For a URL that has it as an option.
    pub(super) fn set_password(&mut self, password: String) {
        self.password = password;
    }

    /// In a Redis URL, `secret@host` gives a password.
    pub(super) fn with_lone_name_as_password(mut self) -> Self {
        if self.password.is_empty() && self.user != "default" {
            self.password = std::mem::take(&mut self.user);
        }
        self
    }

    pub fn has_password(&self) -> bool {
        !self.password.is_empty() || !self.password_file.is_empty()
    }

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
    pub fn parse(text: &str, password_file: &str) -> Parsed<Self> {
        let (scheme, rest) = text
            .split_once("://")
            .ok_or("must be a URL, in double quotes")?;
        let (login, rest) = split_login(rest).unwrap_or(("", rest));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let end_of_hosts = rest.find(['/', '?']).unwrap_or(rest.len());
        let (hosts, path_and_query) = rest.split_at(end_of_hosts);
        let url = Url::parse(&format!("tally://host{path_and_query}")).map_err(bad_address)?;
        let options = options_of(&url);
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
            hosts: hosts.split(',').map(host).collect::<Parsed<_>>()?,
            path: decoded(url.path().trim_matches('/')),
            options,
        })
    }
}

/// The login, and what follows its `@`. People paste passwords that are not percent-encoded, which the `url` crate
/// would cut at a `/`, `?` or `#`. So the login ends at the last `@` that is not in an option's value.
fn split_login(text: &str) -> Option<(&str, &str)> {
    let mut separators = text.match_indices(['?', '&']).map(|(position, _)| position);
    let free_text = separators.find(|&position| takes_free_text(&text[position + 1..]));
    let at_sign = text[..free_text.unwrap_or(text.len())].rfind('@')?;
    Some((&text[..at_sign], &text[at_sign + 1..]))
}

/// Whether the text begins with an option whose value is a path or a login, and so may hold an `@`.
fn takes_free_text(text: &str) -> bool {
    let Some((name, _value)) = text.split_once('=') else {
        return false;
    };
    let name = name.to_ascii_lowercase().replace(['-', '_'], "");
    FREE_TEXT_OPTIONS.contains(&name.as_str())
}

/// The `url` crate takes one host, so each of a list is parsed as a URL of its own.
pub fn host(text: &str) -> Parsed<GivenHost> {
    let url = Url::parse(&format!("tally://{}", text.trim())).map_err(bad_address)?;
    let name = url.host_str().unwrap_or("localhost");
    let name = match decoded(name) {
        folder if folder.starts_with('/') => folder,
        _ => name.trim_matches(['[', ']']).to_lowercase(),
    };
    Ok(GivenHost {
        name,
        port: url.port(),
    })
}

fn bad_address(cause: url::ParseError) -> String {
    format!("has a bad address ({cause}); is the URL in double quotes?")
}

fn options_of(url: &Url) -> Vec<(String, String)> {
    url.query_pairs()
        .map(|(name, value)| (name.to_lowercase().replace('_', "-"), value.into()))
        .collect()
}

/// Names an option, unless it looks like no name: it may then be part of a password.
pub fn unknown_option(name: &str, known: &str) -> String {
    let is_in_a_name = |c: char| c.is_ascii_alphabetic() || "-.".contains(c);
    if name.len() <= MAX_OPTION_NAME_BYTES && name.chars().all(is_in_a_name) {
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
    match split_login(rest) {
        Some((login, place)) => {
            format!("{scheme}://{}@{}", masked_login(login), masked_query(place))
        }
        None => format!("{scheme}://{}", masked_query(rest)),
    }
}

/// Like [`masked`], where a login without a `:` may be a password.
pub fn masked_with_its_user(text: &str) -> String {
    let masked = masked(text);
    let Some((scheme, rest)) = masked.split_once("://") else {
        return masked;
    };
    match split_login(rest) {
        Some((login, place)) if !login.contains(':') => format!("{scheme}://***@{place}"),
        _ => masked,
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
