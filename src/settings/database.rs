//! `tally.database`.

use super::database_options::{Options, USUAL_TIMEOUT};
use super::url::{Login, ServerUrl};
use super::values::{Parsed, digest, path};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

const MYSQL_PORT: u16 = 3306;
/// How much of a database's name goes into the name of its store.
const NAME_CHARS_IN_A_SITE: usize = 40;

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
    /// The nodes of one database. There is at least one.
    pub servers: Vec<Server>,
    pub name: String,
    pub options: Options,
}

#[derive(Clone)]
pub struct Server {
    pub host: String,
    pub port: u16,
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
        match text.split_once(':') {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("sqlite") => {
                match path(rest.trim()) {
                    Ok(Some(path)) => Ok(Self::Sqlite(path)),
                    _ => Err("must give a path that starts with / after sqlite:".into()),
                }
            }
            _ => {
                let mysql = MySql::parse(text, password_file)?;
                Ok(Self::MySql(Box::new(mysql)))
            }
        }
    }

    /// How long a page waits for it.
    pub fn timeout(&self) -> Duration {
        match self {
            Self::MySql(mysql) => mysql.options.timeout,
            _ => USUAL_TIMEOUT,
        }
    }

    /// Where the database is, without the login. A store records this, to know which database it belongs to.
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

    /// Whether this is the database of an [`identity`](Self::identity) that a store has recorded. One with several
    /// nodes counts as the same while they have one address in common.
    pub fn is(&self, identity: &str) -> bool {
        let Self::MySql(mysql) = self else {
            return self.identity() == identity;
        };
        let Some(remembered) = identity.strip_prefix(&format!("mysql:{} at ", mysql.name)) else {
            return false;
        };
        let own = mysql.places();
        remembered
            .split(',')
            .any(|place| own.iter().any(|own| own == place))
    }

    /// The name of its store, for a site that sets none.
    pub(super) fn site_name(&self) -> String {
        let name = match self {
            Self::Embedded => return "default".into(),
            Self::Sqlite(_) => "sqlite".into(),
            Self::MySql(mysql) => mysql.plain_name(),
        };
        format!("{name}-{}", digest(&self.identity()))
    }
}

impl MySql {
    fn parse(text: &str, password_file: &str) -> Parsed<Self> {
        let url = ServerUrl::parse(text, password_file)?;
        if !is_mysql_scheme(&url.scheme) {
            return Err("must start with mysql:// or sqlite:".into());
        }
        if url.path.is_empty() {
            return Err("names no database; write \"mysql://user:password@host/database\", in double quotes".into());
        }
        let servers = url.hosts.into_iter().map(|host| Server {
            host: host.name,
            port: host.port.unwrap_or(MYSQL_PORT),
        });
        Ok(Self {
            login: url.login,
            servers: servers.collect(),
            name: url.path,
            options: Options::parse(url.options)?,
        })
    }

    /// The socket, or each host and port.
    pub fn places(&self) -> Vec<String> {
        match &self.options.socket {
            Some(socket) => vec![socket.clone()],
            None => self.servers.iter().map(Server::place).collect(),
        }
    }

    /// The same text for all URLs that name the same servers and database, whatever their login and options.
    pub(super) fn canonical_address(&self) -> String {
        // A full name may end in a dot.
        let place = |server: &Server| server.place().replace(".:", ":");
        let places: BTreeSet<String> = self.servers.iter().map(place).collect();
        let places = Vec::from_iter(places).join(",");
        format!("{places}/{}", self.name.to_lowercase())
    }

    /// As much of the database's name as is safe in the name of a folder.
    fn plain_name(&self) -> String {
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || *c == '_';
        self.name
            .chars()
            .filter(is_plain)
            .take(NAME_CHARS_IN_A_SITE)
            .collect()
    }
}

impl Server {
    /// `host:port`. Each way of naming this machine gives the same text, and so the same store.
    fn place(&self) -> String {
        let host = match self.host.as_str() {
            "127.0.0.1" | "::1" => "localhost",
            other => other,
        };
        format!("{host}:{}", self.port)
    }
}

/// Also takes `jdbc:mysql`, and a scheme that names its driver, such as `mysql+pymysql`.
fn is_mysql_scheme(scheme: &str) -> bool {
    let scheme = scheme.trim_start_matches("jdbc:");
    let without_driver = scheme.split('+').next().unwrap_or(scheme);
    SCHEMES.contains(&without_driver)
}
