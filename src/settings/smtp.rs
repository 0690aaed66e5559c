//! `tally.smtp`.

use super::url::{Login, ServerUrl, unknown_option};
use super::values::Parsed;
use std::net::IpAddr;

const RELAY_PORT: u16 = 25;
const SUBMISSION_PORT: u16 = 587;
const TLS_PORT: u16 = 465;

pub struct Smtp {
    pub host: String,
    pub port: u16,
    pub login: Login,
    pub security: Security,
    /// A PEM file with a further certificate to trust.
    pub ca: Option<String>,
    /// The name that this host sends in `EHLO`, if not its own.
    pub helo: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Security {
    Off,
    StartTlsIfOffered,
    StartTls,
    Tls,
}

impl Smtp {
    pub(super) fn parse(text: &str, password_file: &str) -> Parsed<Option<Self>> {
        if text.is_empty() {
            return Ok(None);
        }
        let url = ServerUrl::parse(text, password_file)?;
        let Ok([host]) = <[_; 1]>::try_from(url.hosts) else {
            return Err("must name one server".into());
        };
        let mut security = Security::usual(&url.scheme, &host.name, &url.login)?;
        // The options below may change the security, and leave the port alone.
        let port = host.port.unwrap_or(security.usual_port());
        let names_an_authority = url.options.iter().any(|(option, _)| option == "ca");
        if names_an_authority && security != Security::Tls {
            security = Security::StartTls;
        }
        let mut ca = None;
        let mut helo = None;
        for (option, value) in url.options {
            match (option.as_str(), value.to_ascii_lowercase().as_str()) {
                ("tls", "required") if security == Security::Tls => {}
                ("tls", "required") => security = Security::StartTls,
                ("tls", "off") if security != Security::Tls => security = Security::Off,
                ("ca", _) => ca = Some(value),
                ("helo", _) => helo = Some(greeting_name(value)?),
                ("tls", _) => return Err("takes tls=required, or with smtp:// tls=off".into()),
                _ => return Err(unknown_option(&option, "tls, ca and helo")),
            }
        }
        Ok(Some(Self {
            host: host.name,
            port,
            login: url.login,
            security,
            ca,
            helo,
        }))
    }
}

impl Security {
    /// What a URL gets if it has no `tls` option.
    fn usual(scheme: &str, host: &str, login: &Login) -> Parsed<Self> {
        let has_login = !login.user.is_empty();
        let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        match scheme {
            "smtps" => Ok(Self::Tls),
            // A password never crosses a network in the clear unless the site asks for that.
            "smtp" if has_login && !is_local => Ok(Self::StartTls),
            // A local relay's certificate is usually self-signed, and would protect nothing.
            "smtp" if is_local && !has_login => Ok(Self::Off),
            "smtp" => Ok(Self::StartTlsIfOffered),
            _ => Err("must start with smtp:// or smtps://".into()),
        }
    }

    fn usual_port(self) -> u16 {
        match self {
            Self::Off | Self::StartTlsIfOffered => RELAY_PORT,
            Self::StartTls => SUBMISSION_PORT,
            Self::Tls => TLS_PORT,
        }
    }
}

/// A host name, or an address, which goes in square brackets.
fn greeting_name(text: String) -> Parsed<String> {
    let bare = text.trim_matches(['[', ']']).trim_start_matches("IPv6:");
    let is_of_a_name = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    match bare.parse() {
        Ok(IpAddr::V4(address)) => Ok(format!("[{address}]")),
        Ok(IpAddr::V6(address)) => Ok(format!("[IPv6:{address}]")),
        Err(_) if text.chars().all(is_of_a_name) => Ok(text),
        Err(_) => Err("has a helo= that is no host name or address".into()),
    }
}
