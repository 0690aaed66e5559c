//! `tally.smtp`.

use super::url::{Login, ServerUrl, unknown_option};
use super::values::Parsed;
use std::net::IpAddr;

pub struct Smtp {
    pub host: String,
    pub port: u16,
    pub login: Login,
    pub security: Security,
    /// A PEM file with a further certificate to trust.
    pub ca: Option<String>,
    /// The name that this host greets with, if not its own.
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
        let [(host, port)] = <[_; 1]>::try_from(url.hosts).map_err(|_| "must name one server")?;
        let is_local = host == "localhost"
            || host
                .parse()
                .is_ok_and(|address: IpAddr| address.is_loopback());
        // A password never crosses a network in the clear unless the site asks for that.
        let (mut security, usual_port) = match url.scheme.as_str() {
            "smtps" => (Security::Tls, 465),
            "smtp" if !url.login.user.is_empty() && !is_local => (Security::StartTls, 587),
            // A local relay's certificate is usually self-signed, and would protect nothing.
            "smtp" if is_local && url.login.user.is_empty() => (Security::Off, 25),
            "smtp" => (Security::StartTlsIfOffered, 25),
            _ => return Err("must start with smtp:// or smtps://".into()),
        };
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
            host,
            port: port.unwrap_or(usual_port),
            login: url.login,
            security,
            ca,
            helo,
        }))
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
