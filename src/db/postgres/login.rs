//! Logging in to a PostgreSQL server, and finding out whether it will do.

use super::connection::Connection;
use super::failure::refusal;
use super::link::{Link, LoggedIn};
use super::syntax::quoted;
use super::tls::HandshakeFailure;
use crate::db::failure::{of_the_socket, unreachable};
use crate::db::route::{self, Route, Tcp, Transport};
use crate::db::{Value, Wait, cells, tls};
use crate::error::{Error, Failure, Result};
use crate::net::Driver;
use crate::settings::{Postgres, Server, Tls};
use std::error::Error as _;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;
use tokio_postgres::config::{ChannelBinding, SslMode};
use tokio_postgres::{Client, Config, NoTls};

const MIN_VERSION: i64 = 130_000;
/// A transaction on a standby is always read-only.
const FACTS: &str = "SELECT current_setting('server_version_num'), \
                     current_setting('transaction_read_only') = 'on', current_schema()";

pub fn connect(
    server: &Server,
    postgres: &Postgres,
    wait: Wait,
    first_address: usize,
) -> Result<Connection> {
    let config = config(server, postgres).map_err(|why| Error::database(Failure::Away, why))?;
    let log_in = |route: &Route, deadline| {
        let place = route.place;
        let login = Login {
            server,
            config: &config,
            place,
        };
        let driver = Driver::new().map_err(|cause| unreachable(place, cause))?;
        let answer = driver.run(deadline, login.by(&route.transport));
        let logged_in = answer.map_err(|cause| unreachable(place, cause))??;
        let link = Link::new(logged_in, driver, place.into());
        let mut connection = Connection::new(link, route.address, search_path(postgres));
        let wait = Wait {
            end: Some(deadline),
            ..wait
        };
        let facts = connection.run(FACTS, &[], wait)?.rows.pop();
        let [version, is_read_only, schema] = cells(facts.unwrap_or_default());
        require_version(place, version.int())?;
        require_schema(place, postgres, &schema)?;
        connection.is_read_only = is_read_only.int() != 0;
        connection.schema = schema.text();
        Ok(connection)
    };
    let is_read_only = |connection: &Connection| connection.is_read_only;
    route::connect(server, wait, first_address, log_in, is_read_only)
}

fn require_version(place: &str, version: i64) -> Result<()> {
    if version < MIN_VERSION {
        return Err(unreachable(place, "Tally needs PostgreSQL 13 or later"));
    }
    Ok(())
}

/// Sites whose accounts lead to different schemas would otherwise share a store, and so their counts.
fn require_schema(place: &str, postgres: &Postgres, current: &Value) -> Result<()> {
    let expected = postgres.schema();
    let why = match current.text() {
        current if current == expected => return Ok(()),
        other if postgres.search_path.is_empty() && !other.is_empty() => {
            format!("this account's tables go to the schema {other}; add schema={other} to the URL")
        }
        _ => format!("the schema {expected} is missing, or this account may not use it"),
    };
    Err(unreachable(place, why))
}

/// Tally's schema comes first, even before the account's own.
fn search_path(postgres: &Postgres) -> String {
    if postgres.search_path.is_empty() {
        return String::new();
    }
    let mut schemas = vec![quoted(postgres.schema())];
    schemas.extend(postgres.search_path.iter().map(|name| quoted(name)));
    format!("SET LOCAL search_path = {};", schemas.join(", "))
}

struct Login<'a> {
    server: &'a Server,
    config: &'a Config,
    place: &'a str,
}

impl Login<'_> {
    async fn by(&self, transport: &Transport<'_>) -> Result<LoggedIn> {
        match transport {
            Transport::Socket(path) => self.plain(UnixStream::connect(path).await).await,
            Transport::Tcp(tcp) if tcp.tls == Tls::Disabled => {
                self.plain(tcp.connect().await).await
            }
            Transport::Tcp(tcp) => self.with_tls(tcp).await,
        }
    }

    async fn plain<S>(&self, socket: std::io::Result<S>) -> Result<LoggedIn>
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let socket = socket.map_err(|cause| of_the_socket(self.place, &cause))?;
        let outcome = self.config.connect_raw(socket, NoTls).await;
        outcome
            .map(served)
            .map_err(|cause| refusal(self.place, &cause))
    }

    async fn with_tls(&self, tcp: &Tcp<'_>) -> Result<LoggedIn> {
        let client = tls::client(self.server, tcp, self.place)?;
        let socket = tcp.connect().await;
        let socket = socket.map_err(|cause| of_the_socket(self.place, &cause))?;
        let is_optional = tcp.tls == Tls::Preferred;
        let mut config = self.config.clone();
        config.ssl_mode(match is_optional {
            true => SslMode::Prefer,
            false => SslMode::Require,
        });
        match config.connect_raw(socket, client).await {
            Ok(both) => Ok(served(both)),
            Err(cause) if is_optional && is_of_the_handshake(&cause) => {
                self.plain(tcp.connect().await).await
            }
            Err(cause) => Err(refusal(self.place, &cause)),
        }
    }
}

fn is_of_the_handshake(error: &tokio_postgres::Error) -> bool {
    let source = error.source();
    source.is_some_and(|source| source.is::<HandshakeFailure>())
}

/// The task's own error is of no use, since the client's next request fails too.
fn served((client, socket): (Client, impl Future + Send + 'static)) -> LoggedIn {
    let task = tokio::spawn(async {
        socket.await;
    });
    (client, task)
}

fn config(server: &Server, postgres: &Postgres) -> std::result::Result<Config, String> {
    let mut config = Config::new();
    config
        .dbname(&server.name)
        .password(server.login.password()?)
        .application_name(postgres.application_name.as_deref().unwrap_or("tally"))
        .ssl_mode(SslMode::Disable)
        .channel_binding(match postgres.channel_binding {
            Some(true) => ChannelBinding::Require,
            Some(false) => ChannelBinding::Disable,
            None => ChannelBinding::Prefer,
        });
    // Otherwise it is the process's user, as with libpq.
    if !server.login.user.is_empty() {
        config.user(&server.login.user);
    }
    Ok(config)
}
