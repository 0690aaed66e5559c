//! Reaching a MySQL server and logging in: which address, and as whom.

use super::connection::Connection;
use super::failure::{refusal, unreachable};
use super::link::Link;
use super::session::Session;
use super::tls;
use crate::db::Wait;
use crate::error::{Error, Failure, Result};
use crate::net::{self, Driver};
use crate::settings::{MySql, Tls};
use crate::sys::clock::Deadline;
use mysql_async::OptsBuilder;
use std::net::IpAddr;

/// The largest packet that the client sends or takes.
const CLIENT_PACKET_BYTES: usize = 64 << 20;
/// The servers' default. Only the crate's pool would use it, and Tally has none.
const CLIENT_IDLE_SECONDS: usize = 28_800;

/// Connects to the first address that takes writes, or failing that to one that is read-only.
pub fn connect(settings: &MySql, wait: Wait, first_address: usize) -> Result<Connection> {
    let options = options(settings).map_err(|why| Error::database(Failure::Away, why))?;
    let addresses = starting_with(first_address, settings.places().len());
    let mut read_only = None;
    let mut causes = Vec::new();
    for (address, deadline) in net::in_turn(addresses, wait.deadline()) {
        let attempt = Attempt {
            settings,
            options: &options,
            address,
            place: settings.places().swap_remove(address),
        };
        match attempt.connect(wait, deadline) {
            Ok(connection) if connection.session.is_read_only => {
                read_only.get_or_insert(connection);
            }
            Ok(connection) => return Ok(connection),
            Err(error) => causes.push(error.to_string()),
        }
    }
    read_only.ok_or_else(|| {
        let causes = causes.join("; ");
        Error::database(
            Failure::Away,
            format!("{causes}; check the server and tally.database"),
        )
    })
}

/// The indexes of `count` addresses, starting at `first` and wrapping round.
fn starting_with(first: usize, count: usize) -> Vec<usize> {
    let mut addresses: Vec<usize> = (0..count).collect();
    // `first` may have been remembered under a setting that had more addresses.
    addresses.rotate_left(first % count);
    addresses
}

/// An attempt to connect to one of the database's addresses.
struct Attempt<'a> {
    settings: &'a MySql,
    options: &'a OptsBuilder,
    address: usize,
    /// That address, for messages.
    place: String,
}

impl Attempt<'_> {
    fn connect(&self, wait: Wait, deadline: Deadline) -> Result<Connection> {
        let mut link = match &self.settings.options.socket {
            Some(socket) => {
                let options = self.options.clone().socket(Some(socket));
                self.log_in(options, Tls::Disabled, deadline)?
            }
            None => self.log_in_over_tcp(deadline)?,
        };
        let session = Session::start(&mut link, wait, deadline)?;
        Ok(Connection::new(link, self.address, session))
    }

    /// Tries each of the IP addresses that the server's name has.
    fn log_in_over_tcp(&self, deadline: Deadline) -> Result<Link> {
        let server = &self.settings.servers[self.address];
        let ips = net::addresses(&server.host, deadline)
            .map_err(|cause| unreachable(&self.place, cause))?;
        let mut last_error = unreachable(&self.place, "the name has no address");
        for (ips, share) in net::in_turn(in_groups(ips), deadline) {
            let mode = self.settings.options.tls.unwrap_or(tls::default_for(&ips));
            let options = self
                .options
                .clone()
                .ip_or_hostname(&server.host)
                .tcp_port(server.port)
                .resolved_ips(Some(ips));
            match self.log_in(options, mode, share) {
                Ok(link) => return Ok(link),
                Err(error) => last_error = error,
            }
        }
        Err(last_error)
    }

    fn log_in(&self, options: OptsBuilder, mode: Tls, deadline: Deadline) -> Result<Link> {
        let place = &self.place;
        let driver = Driver::new().map_err(|cause| unreachable(place, cause))?;
        let answer = driver.run(deadline, tls::handshake(options, mode, place));
        let answer = answer.map_err(|cause| unreachable(place, cause))?;
        let conn = answer.map_err(|cause| refusal(place, cause))?;
        Ok(Link::new(conn, driver, place.clone()))
    }
}

/// Groups the addresses that share one part of the timeout. Loopback refuses at once, so its addresses form one group.
fn in_groups(ips: Vec<IpAddr>) -> Vec<Vec<IpAddr>> {
    if ips.iter().all(IpAddr::is_loopback) {
        return vec![ips];
    }
    ips.into_iter().map(|ip| vec![ip]).collect()
}

fn options(settings: &MySql) -> std::result::Result<OptsBuilder, String> {
    Ok(tls::options(settings)?
        .user(Some(&settings.login.user))
        .pass(Some(settings.login.password()?))
        .db_name(Some(&settings.name))
        .prefer_socket(false)
        .client_found_rows(true)
        // With these two given, the crate does not spend a statement on asking for them.
        .max_allowed_packet(Some(CLIENT_PACKET_BYTES))
        .wait_timeout(Some(CLIENT_IDLE_SECONDS)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_is_tried_once_whichever_comes_first() {
        assert_eq!(starting_with(0, 3), [0, 1, 2]);
        assert_eq!(starting_with(2, 3), [2, 0, 1]);
        assert_eq!(starting_with(7, 3), [1, 2, 0]);
    }
}
