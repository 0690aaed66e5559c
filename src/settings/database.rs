//! `tally.database`.

use super::url::{Login, ServerUrl};
use super::values::{Parsed, digest};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone)]
pub enum Database {
    /// SQLite, in the store's folder.
    Embedded,
    Sqlite(PathBuf),
    MySql(Box<MySql>),
}

#[derive(Clone)]
pub struct MySql {
    pub login: Login,
    pub hosts: Vec<(String, u16)>,
    pub socket: Option<String>,
    pub name: String,
    pub tls: Tls,
    pub ca: Option<PathBuf>,
    /// A PKCS #12 file with the client's certificate and key.
    pub identity: Option<PathBuf>,
    /// How long a page waits for an answer.
    pub timeout: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tls {
    Disabled,
    Required,
    VerifyCa,
    VerifyIdentity,
}

impl Database {
    pub(super) fn parse(text: &str, password_file: &str) -> Parsed<Self> {
        if text.is_empty() {
            return Ok(Self::Embedded);
        }
        if let Some((_, path)) = text
            .split_once(':')
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("sqlite"))
        {
            let path = super::values::path(path.trim()).ok().flatten();
            return path
                .map(Self::Sqlite)
                .ok_or_else(|| "must give a path that starts with / after sqlite:".into());
        }
        let url = ServerUrl::parse(text, password_file)?;
        if !["mysql", "mariadb", "mysqli"].contains(&url.scheme.as_str()) {
            return Err("must start with mysql:// or sqlite:".into());
        }
        if url.path.is_empty() {
            return Err("names no database; write \"mysql://user:password@host/database\", in double quotes".into());
        }
        let hosts = url
            .hosts
            .into_iter()
            .map(|(host, port)| (host, port.unwrap_or(3306)))
            .collect();
        let (mut socket, mut tls, mut ca, mut identity, mut timeout) =
            (None, None, None, None, 1.0);
        for (option, value) in url.options {
            match option.as_str() {
                "socket" | "unix-socket" => socket = Some(value),
                "ssl-mode" | "sslmode" => tls = Some(Tls::parse(&value)?),
                "ssl-ca" => ca = Some(value.into()),
                "ssl-identity" => identity = Some(value.into()),
                "timeout" => timeout = value.parse().unwrap_or(0.0),
                _ => {
                    return Err(
                        "has an unknown option; it takes socket, ssl-mode, ssl-ca, ssl-identity and timeout".into()
                    );
                }
            }
        }
        if !(0.01..=30.0).contains(&timeout) {
            return Err("must have a timeout from 0.01 to 30 seconds".into());
        }
        let tls = tls.unwrap_or(if ca.is_some() || identity.is_some() {
            Tls::VerifyIdentity
        } else {
            Tls::Disabled
        });
        let timeout = Duration::from_secs_f64(timeout);
        Ok(Self::MySql(Box::new(MySql {
            login: url.login,
            hosts,
            socket,
            name: url.path,
            tls,
            ca,
            identity,
            timeout,
        })))
    }

    /// How long a page waits for it.
    pub fn timeout(&self) -> Duration {
        match self {
            Self::MySql(mysql) => mysql.timeout,
            _ => Duration::from_secs(1),
        }
    }

    /// Where the database is, without the login: what a store remembers.
    pub fn identity(&self) -> String {
        match self {
            Self::Embedded => "sqlite".into(),
            Self::Sqlite(path) => format!("sqlite:{}", path.display()),
            Self::MySql(mysql) => {
                let mut places = mysql.places();
                places.sort();
                format!("mysql:{} at {}", mysql.name, places.join(","))
            }
        }
    }

    /// A cluster stays the same database while one of its addresses does.
    pub fn is(&self, identity: &str) -> bool {
        match self {
            Self::MySql(mysql) => identity
                .strip_prefix(&format!("mysql:{} at ", mysql.name))
                .is_some_and(|places| {
                    places
                        .split(',')
                        .any(|place| mysql.places().iter().any(|own| own == place))
                }),
            _ => self.identity() == identity,
        }
    }

    pub(super) fn site_name(&self) -> String {
        let name = match self {
            Self::Embedded => return "default".into(),
            Self::Sqlite(_) => "sqlite".into(),
            Self::MySql(mysql) => mysql
                .name
                .chars()
                .filter(|c| c.is_ascii_alphanumeric() || *c == '_')
                .take(40)
                .collect::<String>(),
        };
        format!("{name}-{}", digest(&self.identity()))
    }
}

impl MySql {
    /// The socket, or each host and port.
    pub fn places(&self) -> Vec<String> {
        let place = |(host, port): &(String, u16)| match host.as_str() {
            "127.0.0.1" | "::1" => format!("localhost:{port}"),
            _ => format!("{host}:{port}"),
        };
        self.socket.clone().map_or_else(
            || self.hosts.iter().map(place).collect(),
            |socket| vec![socket],
        )
    }
}

impl Tls {
    fn parse(text: &str) -> Parsed<Self> {
        match text.to_ascii_lowercase().replace('_', "-").as_str() {
            "disabled" => Ok(Self::Disabled),
            "required" => Ok(Self::Required),
            "verify-ca" => Ok(Self::VerifyCa),
            "verify-identity" => Ok(Self::VerifyIdentity),
            _ => Err(
                "must have an ssl-mode of disabled, required, verify-ca or verify-identity".into(),
            ),
        }
    }
}
