//! What a connection to a database server trusts, and which certificate it shows.

use super::failure::unreachable;
use super::route::Tcp;
use crate::error::Result;
use crate::net::tls::{Check, Client, Identity, Trust, read_authorities};
use crate::settings::{ClientCertificate, Options, Server, Tls};
use std::io;

/// The files are read each time, so a renewed certificate needs no restart.
pub fn client(server: &Server, tcp: &Tcp, place: &str) -> Result<Client> {
    tls_client(&server.options, tcp.host, tcp.tls).map_err(|cause| unreachable(place, cause))
}

/// For any server whose URL has these options.
pub fn tls_client(options: &Options, host: &str, mode: Tls) -> io::Result<Client> {
    let trust = Trust {
        check: match mode {
            Tls::Disabled | Tls::Preferred | Tls::Required => Check::Nothing,
            Tls::VerifyCa => Check::Authority,
            Tls::VerifyIdentity => Check::AuthorityAndName,
        },
        authorities: options.ca.as_deref().map(read_authorities).transpose()?,
        includes_the_systems: options.trusts_system_roots,
    };
    let identity = match &options.client_certificate {
        Some(ClientCertificate::Pkcs12(file)) => Some(Identity::from_pkcs12(file)?),
        Some(ClientCertificate::Pem { certificate, key }) => {
            Some(Identity::from_pem(certificate, key)?)
        }
        None => None,
    };
    Client::new(host, trust, identity)
}
