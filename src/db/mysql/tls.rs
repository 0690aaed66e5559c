//! TLS to a MySQL server: when it is used, and what is trusted.

use crate::settings::{MySql, Tls};
use crate::sys::clock::Deadline;
use mysql_async::{ClientIdentity, Conn, DriverError, Error, IoError, OptsBuilder, SslOpts};
use std::cell::RefCell;
use std::collections::HashMap;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

/// How long a server is remembered to have no TLS. Finding out costs a connection, which the server logs as aborted and
/// counts against this host.
const NO_TLS_TTL: Duration = Duration::from_secs(600);

thread_local! {
    /// Clones of a builder share one TLS context. Making one reads all of the system's CA certificates, which takes far
    /// longer than a login.
    static BUILDERS: RefCell<HashMap<SslOpts, OptsBuilder>> = RefCell::default();

    /// The servers that had no TLS, and when to ask each again.
    static WITHOUT_TLS: RefCell<HashMap<String, Deadline>> = RefCell::default();
}

/// The mode for a URL that says nothing of TLS.
pub fn default_for(ips: &[IpAddr]) -> Tls {
    if ips.iter().all(|ip| ip.to_canonical().is_loopback()) {
        Tls::Disabled
    } else {
        Tls::Preferred
    }
}

/// Options with only their TLS set. The files are read each time, so a renewed certificate needs no restart.
pub fn options(settings: &MySql) -> Result<OptsBuilder, String> {
    let settings = &settings.options;
    let mode = settings.tls.unwrap_or(Tls::Preferred);
    if mode == Tls::Disabled || settings.socket.is_some() {
        return Ok(OptsBuilder::default());
    }
    let mut tls = SslOpts::default()
        .with_disable_built_in_roots(mode < Tls::VerifyCa || !settings.trusts_system_roots)
        .with_danger_accept_invalid_certs(mode < Tls::VerifyCa)
        .with_danger_skip_domain_validation(mode != Tls::VerifyIdentity);
    if let Some(ca) = &settings.ca {
        tls = tls.with_root_certs(vec![read(ca)?.into()]);
    }
    if let Some(identity) = &settings.identity {
        tls = tls.with_client_identity(Some(ClientIdentity::new(read(identity)?.into())));
    }
    let new = |tls: &SslOpts| OptsBuilder::default().ssl_opts(tls.clone());
    Ok(BUILDERS.with_borrow_mut(|builders| builders.entry(tls).or_insert_with_key(new).clone()))
}

/// Given a path, the crate would start a thread to read it.
fn read(path: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|cause| {
        format!(
            "cannot read {}, which tally.database names: {cause}",
            path.display()
        )
    })
}

pub async fn handshake(options: OptsBuilder, mode: Tls, place: &str) -> mysql_async::Result<Conn> {
    match mode {
        Tls::Disabled => Conn::new(options.ssl_opts(None)).await,
        Tls::Preferred => handshake_preferring_tls(options, place).await,
        _ => Conn::new(options).await,
    }
}

async fn handshake_preferring_tls(options: OptsBuilder, place: &str) -> mysql_async::Result<Conn> {
    let plain = options.clone().ssl_opts(None);
    // If this login fails, the server may have come to require TLS.
    if let Some(ask_again) = WITHOUT_TLS.with_borrow_mut(|places| places.remove(place))
        && !ask_again.passed()
        && let Ok(conn) = Conn::new(plain.clone()).await
    {
        remember_no_tls(place, ask_again);
        return Ok(conn);
    }
    match Conn::new(options).await {
        // An old server may offer only versions of TLS that OpenSSL no longer speaks.
        Err(Error::Driver(DriverError::NoClientSslFlagFromServer) | Error::Io(IoError::Tls(_))) => {
            let conn = Conn::new(plain).await?;
            remember_no_tls(place, Deadline::after(NO_TLS_TTL));
            Ok(conn)
        }
        outcome => outcome,
    }
}

fn remember_no_tls(place: &str, ask_again: Deadline) {
    WITHOUT_TLS.with_borrow_mut(|places| places.insert(place.into(), ask_again));
}
