//! Reaching a MySQL server and logging in: which address, and with what TLS.

use super::Connection;
use super::failure::{refusal, unreachable};
use crate::db::Wait;
use crate::error::{Error, Failure, Result};
use crate::net::{self, Driver};
use crate::settings::{MySql, Tls};
use crate::sys::clock::Deadline;
use mysql_async::{ClientIdentity, Conn, DriverError, OptsBuilder, SslOpts};
use std::net::IpAddr;
use std::path::Path;

/// Connects to the first address that takes writes, or failing that to one that is read-only.
/// Also returns the number of that address.
pub fn connect(settings: &MySql, wait: Wait, first: usize) -> Result<(Connection, usize)> {
    let options = options(settings).map_err(|why| Error::database(Failure::Away, why))?;
    let count = settings.places().len();
    let order = (0..count).map(|offset| (first % count + offset) % count);
    let mut read_only = None;
    let mut failures = Vec::new();
    for (address, share) in net::in_turn(order.collect(), wait.deadline()) {
        match connect_to(settings, &options, address, wait, share) {
            Ok(connection) if connection.session.is_read_only => {
                read_only.get_or_insert((connection, address));
            }
            Ok(connection) => return Ok((connection, address)),
            Err(error) => failures.push(error.to_string()),
        }
    }
    read_only.ok_or_else(|| {
        let causes = failures.join("; ");
        Error::database(
            Failure::Away,
            format!("{causes}; check the server and tally.database"),
        )
    })
}

fn connect_to(
    settings: &MySql,
    options: &OptsBuilder,
    address: usize,
    wait: Wait,
    deadline: Deadline,
) -> Result<Connection> {
    let place = settings.places().swap_remove(address);
    let (driver, conn) = match &settings.options.socket {
        Some(socket) => log_in(
            settings,
            options.clone().socket(Some(socket)),
            &place,
            deadline,
        )?,
        None => log_in_over_tcp(settings, options, address, deadline)?,
    };
    Connection::prepare(driver, conn, place, wait, deadline)
}

fn log_in_over_tcp(
    settings: &MySql,
    options: &OptsBuilder,
    address: usize,
    deadline: Deadline,
) -> Result<(Driver, Conn)> {
    let place = &settings.places()[address];
    let (host, port) = &settings.hosts[address];
    let found = net::addresses(host, deadline).map_err(|cause| unreachable(place, cause))?;
    // Loopback refuses at once, so its addresses need not share out the time.
    let candidates: Vec<Vec<IpAddr>> = if found.iter().all(IpAddr::is_loopback) {
        vec![found]
    } else {
        found.into_iter().map(|one| vec![one]).collect()
    };
    let mut outcome = Err(unreachable(place, "the name has no address"));
    for (addresses, share) in net::in_turn(candidates, deadline) {
        let options = options
            .clone()
            .ip_or_hostname(host)
            .tcp_port(*port)
            .resolved_ips(Some(addresses));
        outcome = log_in(settings, options, place, share);
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

fn log_in(
    settings: &MySql,
    options: OptsBuilder,
    place: &str,
    deadline: Deadline,
) -> Result<(Driver, Conn)> {
    let driver = Driver::new().map_err(|cause| unreachable(place, cause))?;
    let logging_in = async {
        match Conn::new(options.clone()).await {
            Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer))
                if settings.options.tls == Tls::Preferred =>
            {
                Conn::new(options.ssl_opts(None)).await
            }
            outcome => outcome,
        }
    };
    let answer = driver.run(deadline, logging_in);
    let conn = answer
        .map_err(|cause| unreachable(place, cause))?
        .map_err(|cause| refusal(place, cause))?;
    Ok((driver, conn))
}

fn options(settings: &MySql) -> std::result::Result<OptsBuilder, String> {
    Ok(OptsBuilder::default()
        .user(Some(&settings.login.user))
        .pass(Some(settings.login.password()?))
        .db_name(Some(&settings.name))
        .prefer_socket(false)
        .client_found_rows(true)
        // With these two given, the crate does not spend a statement on asking for them.
        .max_allowed_packet(Some(64 << 20))
        .wait_timeout(Some(28_800))
        .ssl_opts(tls(settings)?))
}

fn tls(settings: &MySql) -> std::result::Result<Option<SslOpts>, String> {
    let settings = &settings.options;
    if settings.tls == Tls::Disabled || settings.socket.is_some() {
        return Ok(None);
    }
    let mut tls = SslOpts::default()
        .with_disable_built_in_roots(!settings.trusts_system_roots)
        .with_danger_accept_invalid_certs(settings.tls < Tls::VerifyCa)
        .with_danger_skip_domain_validation(settings.tls != Tls::VerifyIdentity);
    if let Some(ca) = &settings.ca {
        tls = tls.with_root_certs(vec![read(ca)?.into()]);
    }
    if let Some(identity) = &settings.identity {
        tls = tls.with_client_identity(Some(ClientIdentity::new(read(identity)?.into())));
    }
    Ok(Some(tls))
}

/// Given a path, the crate would start a thread to read it.
fn read(path: &Path) -> std::result::Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|cause| {
        format!(
            "cannot read {}, which tally.database names: {cause}",
            path.display()
        )
    })
}
