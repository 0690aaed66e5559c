//! `tally.database`.

use super::database_options::Options;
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
    pub name: String,
    pub options: Options,
}

/// As other clients and frameworks spell `mysql://`.
const SCHEMES: [&str; 7] = [
    "mysql",
    "mariadb",
    "mysqli",
    "mysql2",
    "pdo-mysql",
    "pdo_mysql",
    "trilogy",
];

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
        let without_driver = url.scheme.trim_start_matches("jdbc:").split('+').next();
        if !without_driver.is_some_and(|scheme| SCHEMES.contains(&scheme)) {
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
        let options = Options::parse(url.options)?;
        Ok(Self::MySql(Box::new(MySql {
            login: url.login,
            hosts,
            name: url.path,
            options,
        })))
    }

    /// How long a page waits for it.
    pub fn timeout(&self) -> Duration {
        match self {
            Self::MySql(mysql) => mysql.options.timeout,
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
        self.options.socket.clone().map_or_else(
            || self.hosts.iter().map(place).collect(),
            |socket| vec![socket],
        )
    }
}
