//! `tally.cluster` and `tally.cluster_store`: when hosts share their limits, and where.

use super::database::{Node, Options, Tls};
use super::url::{Login, ServerUrl};
use super::values::{Parsed, switch};

const USUAL_PORT: u16 = 6379;
const SOCKET_SCHEMES: [&str; 3] = ["unix", "redis+unix", "valkey+unix"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Off,
    /// While two or more hosts use the database.
    Auto,
    On,
}

/// A Valkey or Redis server, or some nodes of a Cluster.
#[derive(Clone)]
pub struct ClusterStore {
    pub login: Login,
    /// There is at least one.
    pub nodes: Vec<Node>,
    /// The number of the server's database.
    pub number: u32,
    /// What every key begins with.
    pub prefix: String,
    /// Its `tls` is None for plain text.
    pub options: Options,
}

impl Sharing {
    pub(super) fn parse(text: &str) -> Parsed<Self> {
        match switch(text) {
            Ok(true) => Ok(Self::On),
            Ok(false) => Ok(Self::Off),
            Err(_) if text.eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            Err(_) => Err("must be auto, 0 or 1".into()),
        }
    }
}

impl ClusterStore {
    /// None if it is not set. `site` is the store's name.
    pub(super) fn parse(text: &str, site: &str) -> Parsed<Option<Self>> {
        if text.is_empty() {
            return Ok(None);
        }
        let mut url = ServerUrl::parse(text, "")?;
        let is_socket = SOCKET_SCHEMES.contains(&url.scheme.as_str());
        let is_tls = match url.scheme.as_str() {
            "rediss" | "valkeys" => true,
            "redis" | "valkey" => false,
            _ if is_socket => false,
            _ => return Err("must start with redis://, rediss://, valkey:// or unix://".into()),
        };
        let mut number = std::mem::take(&mut url.path);
        let mut others = Vec::new();
        // No host and a path, as in `redis:///run/redis.sock`, is how Symfony names a socket.
        if is_socket || (text.contains(":///") && number.contains('/')) {
            others.push(("socket".into(), format!("/{number}")));
            number.clear();
        }
        let mut prefix = format!("tally:{site}:");
        for (name, value) in url.options {
            match name.as_str() {
                "prefix" => prefix = value,
                "db" | "database" | "dbindex" => number = value,
                _ => others.push((name, value)),
            }
        }
        let mut options = Options::parse(others)?;
        options.tls = match options.tls {
            Some(Tls::Disabled) if is_tls => {
                return Err("both asks for TLS and turns it off".into());
            }
            Some(Tls::Disabled) => None,
            // The protocol has no way to offer TLS.
            Some(Tls::Preferred) => is_tls.then_some(Tls::Required),
            Some(mode) => Some(mode),
            None => is_tls.then_some(Tls::VerifyIdentity),
        };
        let nodes = url.hosts.into_iter().map(|host| Node {
            host: host.name,
            port: host.port.unwrap_or(USUAL_PORT),
        });
        Ok(Some(Self {
            login: url.login.with_lone_name_as_password(),
            nodes: nodes.collect(),
            number: database_number(&number)?,
            prefix,
            options,
        }))
    }
}

fn database_number(text: &str) -> Parsed<u32> {
    if text.is_empty() {
        return Ok(0);
    }
    let mistake = "must name its database by a number, as in \"redis://host:6379/0\"";
    text.parse().map_err(|_| mistake.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{Raw, Settings};

    fn parsed(url: &str) -> ClusterStore {
        ClusterStore::parse(url, "shop").unwrap().unwrap()
    }

    #[test]
    fn a_url_is_read_as_providers_and_frameworks_write_it() {
        let store = parsed("REDISS://ann:p@ss/w@one,two:7000/3");
        assert_eq!((store.login.user.as_str(), store.number), ("ann", 3));
        assert_eq!(store.login.password().unwrap(), "p@ss/w");
        assert_eq!([store.nodes[0].port, store.nodes[1].port], [6379, 7000]);
        assert_eq!(store.options.tls, Some(Tls::VerifyIdentity));
        assert_eq!(store.prefix, "tally:shop:");

        for url in ["valkey://:secret@cache", "redis://secret@cache/"] {
            let login = parsed(url).login;
            assert_eq!(login.user, "", "{url}");
            assert_eq!(login.password().unwrap(), "secret");
        }
        for url in [
            "unix:///run/v.sock?db=2",
            "redis:///run/v.sock?dbindex=2",
            "redis://localhost/2?socket=/run/v.sock",
        ] {
            let store = parsed(url);
            assert_eq!(store.options.socket.as_deref(), Some("/run/v.sock"));
            assert_eq!((store.number, store.options.tls), (2, None));
        }
    }

    #[test]
    fn a_mistake_is_named_and_the_password_is_not() {
        for (url, cause) in [
            ("http://:hush@cache", "must start with redis://"),
            ("redis://:hush@cache/shop", "by a number"),
            ("redis://hush@cache?sentinel=main", "unknown option"),
            ("rediss://:hush@cache?ssl=0", "turns it off"),
        ] {
            let settings = Settings::new(Raw::default().with("cluster_store", url));
            assert!(settings.problems[0].contains(cause), "{url}");
            assert!(!format!("{:?}{:?}", settings.problems, settings.shown()).contains("hush"));
        }
    }

    #[test]
    fn auto_needs_a_database_server_and_a_store_turns_sharing_on() {
        for (cluster, database, store, sharing) in [
            ("auto", "", "", Sharing::Off),
            ("Auto", "mysql://db/shop", "", Sharing::Auto),
            ("auto", "", "redis://cache", Sharing::On),
            ("0", "mysql://db/shop", "redis://cache", Sharing::Off),
            ("", "mysql://db/shop", "", Sharing::Off),
        ] {
            let raw = Raw::default().with("cluster", cluster);
            let raw = raw.with("database", database).with("cluster_store", store);
            assert_eq!(Settings::new(raw).cluster, sharing);
        }
    }
}
