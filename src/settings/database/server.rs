//! A database on a server: where it is, and how to log in.

use super::options::Options;
use super::postgres::{self, Postgres};
use crate::settings::url::{Login, ServerUrl};
use crate::settings::values::Parsed;
use std::collections::BTreeSet;

const MYSQL_PORT: u16 = 3306;
/// How much of a database's name goes into the name of its store.
const NAME_CHARS_IN_A_SITE: usize = 40;

/// As other clients and frameworks spell `mysql://`.
const MYSQL_SCHEMES: [&str; 7] = [
    "mysql",
    "mariadb",
    "mysqli",
    "mysql2",
    "pdo-mysql",
    "pdo_mysql",
    "trilogy",
];
const POSTGRES_SCHEMES: [&str; 5] = ["postgres", "postgresql", "pgsql", "pdo-pgsql", "pdo_pgsql"];

#[derive(Clone)]
pub struct Server {
    pub engine: Engine,
    pub login: Login,
    /// There is at least one.
    pub nodes: Vec<Node>,
    /// The database's.
    pub name: String,
    pub options: Options,
}

#[derive(Clone)]
pub enum Engine {
    /// Or MariaDB.
    MySql,
    Postgres(Postgres),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node {
    pub host: String,
    pub port: u16,
}

impl Server {
    pub(super) fn parse(text: &str, password_file: &str) -> Parsed<Self> {
        let url = ServerUrl::parse(text, password_file)?;
        let scheme = without_driver(&url.scheme);
        if MYSQL_SCHEMES.contains(&scheme) {
            Self::new(Engine::MySql, url, MYSQL_PORT)
        } else if POSTGRES_SCHEMES.contains(&scheme) {
            postgres::server(url)
        } else {
            Err("must start with mysql://, postgres:// or sqlite:".into())
        }
    }

    pub(super) fn new(engine: Engine, url: ServerUrl, usual_port: u16) -> Parsed<Self> {
        if url.path.is_empty() {
            return Err(format!(
                "names no database; write \"{}://user:password@host/database\", in double quotes",
                engine.scheme()
            ));
        }
        let nodes = url.hosts.into_iter().map(|host| Node {
            host: host.name,
            port: host.port.unwrap_or(usual_port),
        });
        Ok(Self {
            engine,
            login: url.login,
            nodes: nodes.collect(),
            name: url.path,
            options: Options::parse(url.options)?,
        })
    }

    /// The socket, or each host and port.
    pub fn places(&self) -> Vec<String> {
        match &self.options.socket {
            Some(socket) => vec![socket.clone()],
            None => self.nodes.iter().map(Node::place).collect(),
        }
    }

    /// All that tells its tables from others at the same place, as `mysql:shop`.
    pub(super) fn full_name(&self) -> String {
        format!("{}:{}", self.engine.scheme(), self.qualified_name())
    }

    fn qualified_name(&self) -> String {
        match &self.engine {
            Engine::MySql => self.name.clone(),
            Engine::Postgres(postgres) => postgres.qualify(&self.name, &self.login.user),
        }
    }

    /// The same text for all URLs that name the same servers and database, whatever their login and options.
    pub(in crate::settings) fn canonical_address(&self) -> String {
        // A full name may end in a dot.
        let place = |node: &Node| node.place().replace(".:", ":");
        let places: BTreeSet<String> = self.nodes.iter().map(place).collect();
        let places = Vec::from_iter(places).join(",");
        format!("{places}/{}", self.qualified_name().to_lowercase())
    }

    /// As much of the database's name as is safe in the name of a folder.
    pub(super) fn plain_name(&self) -> String {
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || *c == '_';
        self.name
            .chars()
            .filter(is_plain)
            .take(NAME_CHARS_IN_A_SITE)
            .collect()
    }
}

impl Engine {
    fn scheme(&self) -> &'static str {
        match self {
            Self::MySql => "mysql",
            Self::Postgres(_) => "postgres",
        }
    }
}

impl Node {
    /// `host:port`. Each way of naming this machine gives the same text, and so the same store.
    fn place(&self) -> String {
        let host = match self.host.as_str() {
            "127.0.0.1" | "::1" => "localhost",
            other => other,
        };
        format!("{host}:{}", self.port)
    }
}

/// The `mysql` of `jdbc:mysql`, or of a scheme that names its driver, such as `mysql+pymysql`.
fn without_driver(scheme: &str) -> &str {
    let scheme = scheme.trim_start_matches("jdbc:");
    scheme.split('+').next().unwrap_or(scheme)
}
