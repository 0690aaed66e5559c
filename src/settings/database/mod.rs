//! `tally.database`.

mod options;
mod postgres;
mod server;

pub use options::{ClientCertificate, Options, Tls};
pub use postgres::Postgres;
pub use server::{Engine, Node, Server};

use super::values::{Parsed, digest, path};
use options::USUAL_TIMEOUT;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Clone)]
pub enum Database {
    /// SQLite, in the store's folder.
    Embedded,
    Sqlite(PathBuf),
    /// MySQL or PostgreSQL.
    Server(Box<Server>),
}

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
            _ => Ok(Self::Server(Server::parse(text, password_file)?.into())),
        }
    }

    /// How long a page waits for it.
    pub fn timeout(&self) -> Duration {
        match self {
            Self::Server(server) => server.options.timeout,
            _ => USUAL_TIMEOUT,
        }
    }

    /// Every file that the URL has Tally read or write. A socket is not among them.
    pub fn files(&self) -> Vec<&Path> {
        match self {
            Self::Embedded => Vec::new(),
            Self::Sqlite(path) => vec![path],
            Self::Server(server) => server.options.files(),
        }
    }

    /// Where the database is, without the login. A store records this, to know which database it belongs to.
    pub fn identity(&self) -> String {
        match self {
            Self::Embedded => "sqlite".into(),
            Self::Sqlite(path) => format!("sqlite:{}", path.display()),
            Self::Server(server) => {
                let mut places = server.places();
                places.sort();
                format!("{} at {}", server.full_name(), places.join(","))
            }
        }
    }

    /// Whether this is the database of an [`identity`](Self::identity) that a store has recorded. One with several
    /// nodes counts as the same while they have one address in common.
    pub fn is(&self, identity: &str) -> bool {
        let Self::Server(server) = self else {
            return self.identity() == identity;
        };
        let Some(remembered) = identity.strip_prefix(&format!("{} at ", server.full_name())) else {
            return false;
        };
        let own = server.places();
        remembered
            .split(',')
            .any(|place| own.iter().any(|own| own == place))
    }

    /// The name of its store, for a site that sets none.
    pub(super) fn site_name(&self) -> String {
        let name = match self {
            Self::Embedded => return "default".into(),
            Self::Sqlite(_) => "sqlite".into(),
            Self::Server(server) => server.plain_name(),
        };
        format!("{name}-{}", digest(&self.identity()))
    }
}
