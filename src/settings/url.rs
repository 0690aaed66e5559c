//! What the URLs of the database and the mail server have in common: a login, hosts, a path and options.

use super::values::Parsed;
use percent_encoding::percent_decode_str;

pub struct ServerUrl {
    pub scheme: String,
    pub login: Login,
    /// Each with its port, if one was given.
    pub hosts: Vec<(String, Option<u16>)>,
    pub path: String,
    /// Names are in lower case, with `-` for `_`.
    pub options: Vec<(String, String)>,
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
        match std::fs::read_to_string(&self.password_file) {
            Ok(text) => Ok(text
                .trim_start_matches('\u{feff}')
                .trim_end_matches(['\r', '\n'])
                .into()),
            Err(cause) => Err(format!(
                "cannot read the password file {}: {cause}",
                self.password_file
            )),
        }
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
        let (hosts, tail) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let parse = |host: &str| {
            let host = if host.trim().is_empty() {
                "localhost"
            } else {
                host.trim()
            };
            url::Url::parse(&format!("tally://{host}{tail}")).map_err(|cause| {
                format!("has a bad address ({cause}); is the URL in double quotes?")
            })
        };
        let urls = hosts.split(',').map(parse).collect::<Parsed<Vec<_>>>()?;
        let host = |url: &url::Url| {
            (
                url.host_str()
                    .unwrap_or_default()
                    .trim_matches(['[', ']'])
                    .to_lowercase(),
                url.port(),
            )
        };
        let options: Vec<(String, String)> = urls[0]
            .query_pairs()
            .map(|(name, value)| (name.to_lowercase().replace('_', "-"), value.into()))
            .collect();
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
            hosts: urls.iter().map(host).collect(),
            path: decoded(urls[0].path().trim_matches('/')),
            options,
        })
    }
}

/// Names an option, unless it looks like no name: it may then be part of a password.
pub fn unknown_option(name: &str, known: &str) -> String {
    let is_a_name = name.len() <= 40
        && name
            .chars()
            .all(|c| c.is_ascii_alphabetic() || "-.".contains(c));
    let named = if is_a_name {
        format!(", \"{name}\"")
    } else {
        String::new()
    };
    format!("has an unknown option{named}; it takes {known}")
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
    let (login, place) = match rest.rsplit_once('@') {
        Some((login, place)) => (
            login
                .split_once(':')
                .map_or(format!("{login}@"), |(user, _)| format!("{user}:***@")),
            place,
        ),
        None => (String::new(), rest),
    };
    let secret = place
        .find('?')
        .and_then(|query| Some(query + place[query..].to_ascii_lowercase().find("pass")?));
    format!(
        "{scheme}://{login}{}",
        secret.map_or(place.into(), |start| format!("{}***", &place[..start]))
    )
}
