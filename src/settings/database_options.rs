//! The options of a MySQL URL: Tally's own, and those that hosts and frameworks print for other clients.

use super::url::unknown_option;
use super::values::{Parsed, switch};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

pub const USUAL_TIMEOUT: Duration = Duration::from_secs(1);
const TIMEOUT_SECONDS: RangeInclusive<f64> = 0.01..=30.0;

/// From the laxest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tls {
    Disabled,
    /// If the server offers it, and unverified.
    Preferred,
    Required,
    VerifyCa,
    VerifyIdentity,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    pub socket: Option<String>,
    pub tls: Tls,
    pub ca: Option<PathBuf>,
    /// Whether the system's authorities are trusted too.
    pub trusts_system_roots: bool,
    /// A PKCS #12 file with the client's certificate and key.
    pub identity: Option<PathBuf>,
    /// How long a page waits for the database.
    pub timeout: Duration,
}

/// These tune another client's pool, dialect or conversions. None bears on where the data goes, or how safely.
const HARMLESS: [&str; 34] = [
    "serverversion",
    "charset",
    "collation",
    "encoding",
    "characterencoding",
    "useunicode",
    "reconnect",
    "autoreconnect",
    "pool",
    "pooltimeout",
    "connectionlimit",
    "maxidleconnectionlifetime",
    "connecttimeout",
    "sockettimeout",
    "readtimeout",
    "writetimeout",
    "parsetime",
    "loc",
    "timezone",
    "servertimezone",
    "uselegacydatetimecode",
    "zerodatetimebehavior",
    "allowpublickeyretrieval",
    "allownativepasswords",
    "multiplestatements",
    "multistatements",
    "interpolateparams",
    "rewritebatchedstatements",
    "statementcachesize",
    "persistent",
    "compress",
    "usecompression",
    "strict",
    "createdatabaseifnotexist",
];

impl Options {
    pub(super) fn parse(given: Vec<(String, String)>) -> Parsed<Self> {
        let mut options = Self {
            socket: None,
            tls: Tls::Disabled,
            ca: None,
            trusts_system_roots: true,
            identity: None,
            timeout: USUAL_TIMEOUT,
        };
        let mut modes = Vec::new();
        for (name, value) in given {
            match name.replace('-', "").as_str() {
                "socket" | "unixsocket" | "socketpath" => options.socket = Some(value),
                "timeout" => options.timeout = timeout(&value)?,
                // To Prisma, sslcert is the authority's certificate.
                "sslca" | "sslrootcert" | "sslcert" => options.ca = Some(value.into()),
                "sslidentity" => options.identity = Some(value.into()),
                "sslmode" | "sslaccept" | "ssl" | "tls" => modes.push(mode(&name, &value)?),
                "usessl" | "requiressl" => modes.push(mode_if(&name, &value, Tls::Required)?),
                "verifyservercertificate" | "sslverifycert" => {
                    modes.push(mode_if(&name, &value, Tls::VerifyCa)?);
                }
                "sslverifyidentity" | "sslverifyservercert" => {
                    modes.push(mode_if(&name, &value, Tls::VerifyIdentity)?);
                }
                "sslkey" => return Err(SEPARATE_KEY.into()),
                other if HARMLESS.contains(&other) => {}
                _ => {
                    return Err(unknown_option(
                        &name,
                        "socket, ssl-mode, ssl-ca, ssl-identity and timeout",
                    ));
                }
            }
        }
        // Where several options speak of TLS, the strictest wins.
        if let Some(strictest) = modes.into_iter().max() {
            options.tls = strictest;
            // As in MySQL's own client: a mode with an authority means that authority alone.
            options.trusts_system_roots = options.ca.is_none();
        } else if options.ca.is_some() || options.identity.is_some() {
            options.tls = Tls::VerifyIdentity;
        }
        Ok(options)
    }
}

const SEPARATE_KEY: &str = "has ssl-key, but Tally takes the client's certificate and key as one file; make it with \
                            `openssl pkcs12 -export -passout pass:`, and name it in ssl-identity";

fn timeout(text: &str) -> Parsed<Duration> {
    match text.trim_end_matches('s').parse() {
        Ok(seconds) if TIMEOUT_SECONDS.contains(&seconds) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("must have a timeout from 0.01 to 30 seconds".into()),
    }
}

/// For an option whose value names a mode, in the words of any client.
fn mode(name: &str, value: &str) -> Parsed<Tls> {
    let word = value.to_ascii_lowercase().replace(['_', '-', ' ', '"'], "");
    match word.as_str() {
        "disabled" | "disable" | "none" | "false" | "0" => Ok(Tls::Disabled),
        "preferred" | "prefer" => Ok(Tls::Preferred),
        "required"
        | "require"
        | "trust"
        | "skipverify"
        | "acceptinvalidcerts"
        | "{rejectunauthorized:false}" => Ok(Tls::Required),
        "verifyca" => Ok(Tls::VerifyCa),
        "verifyidentity" | "verifyfull" | "strict" | "true" | "1" | "{rejectunauthorized:true}" => {
            Ok(Tls::VerifyIdentity)
        }
        _ => Err(format!(
            "has an unknown value for {name}; write ssl-mode=disabled, preferred, required, verify-ca or \
             verify-identity"
        )),
    }
}

/// For an option that is a switch.
fn mode_if(name: &str, value: &str, mode: Tls) -> Parsed<Tls> {
    let is_on = switch(value).map_err(|_| format!("must have {name}=true or {name}=false"))?;
    Ok(if is_on { mode } else { Tls::Disabled })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Database;

    fn options(query: &str) -> Parsed<Options> {
        match Database::parse(&format!("mysql2://ann:pw@db/shop?{query}"), "")? {
            Database::MySql(mysql) => Ok(mysql.options),
            _ => panic!("no MySQL"),
        }
    }

    #[test]
    fn urls_as_hosts_print_them_keep_their_meaning() {
        for (query, tls) in [
            ("serverVersion=8.0&charset=utf8mb4", Tls::Disabled),
            (
                "reconnect=true&pool=5&connection_limit=1&parseTime=True",
                Tls::Disabled,
            ),
            ("ssl-mode=PREFERRED", Tls::Preferred),
            ("sslMode=VERIFY_CA", Tls::VerifyCa),
            ("sslmode=require", Tls::Required),
            ("sslaccept=strict", Tls::VerifyIdentity),
            ("sslaccept=accept_invalid_certs", Tls::Required),
            (r#"ssl={"rejectUnauthorized":true}"#, Tls::VerifyIdentity),
            ("tls=skip-verify", Tls::Required),
            ("useSSL=false&serverTimezone=UTC", Tls::Disabled),
            ("useSSL=true&verifyServerCertificate=false", Tls::Required),
            ("verifyServerCertificate=true&useSSL=true", Tls::VerifyCa),
            ("ssl_ca=/ca.pem", Tls::VerifyIdentity),
        ] {
            assert_eq!(options(query).unwrap().tls, tls, "{query}");
        }
    }

    #[test]
    fn what_cannot_be_honoured_is_named() {
        for (query, named) in [
            ("sokcet=/run/s", "\"sokcet\""),
            ("ssl-mode=maybe", "value for ssl-mode"),
            ("ssl-cert=/a&ssl-key=/b", "ssl-identity"),
            ("timeout=99", "from 0.01 to 30"),
        ] {
            assert!(options(query).unwrap_err().contains(named), "{query}");
        }
    }
}
