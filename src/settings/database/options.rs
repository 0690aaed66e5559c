//! The options of a server's URL: Tally's own, and those that hosting providers and frameworks write for other clients.

use crate::settings::url::unknown_option;
use crate::settings::values::{Parsed, switch};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const USUAL_TIMEOUT: Duration = Duration::from_secs(1);
const TIMEOUT_SECONDS: RangeInclusive<f64> = 0.01..=30.0;
/// In place of a file, libpq's word for the system's authorities.
const SYSTEM: &str = "system";

#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    pub socket: Option<String>,
    /// None if the URL says nothing of TLS.
    pub tls: Option<Tls>,
    pub ca: Option<PathBuf>,
    /// Whether the system's CA certificates are trusted too.
    pub trusts_system_roots: bool,
    pub client_certificate: Option<ClientCertificate>,
    /// How long a page waits for the database.
    pub timeout: Duration,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ClientCertificate {
    /// One file, which has the key too.
    Pkcs12(PathBuf),
    Pem {
        certificate: PathBuf,
        key: PathBuf,
    },
}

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

/// What one option says of TLS.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TlsOption {
    Mode(Tls),
    /// Do not check the certificate's name.
    AnyName,
    /// Do not check the certificate at all.
    AnyCertificate,
    /// Such as `requireSSL=false`, which does not ask for plain text.
    Nothing,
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
    pub(in crate::settings) fn parse(given: Vec<(String, String)>) -> Parsed<Self> {
        let mut options = Self {
            socket: None,
            tls: None,
            ca: None,
            trusts_system_roots: true,
            client_certificate: None,
            timeout: USUAL_TIMEOUT,
        };
        let mut tls_options = Vec::new();
        let mut certificate = None;
        let mut key = None;
        for (name, value) in given {
            match name.replace('-', "").as_str() {
                "socket" | "unixsocket" | "socketpath" => options.socket = Some(value),
                "timeout" => options.timeout = timeout(&value)?,
                "sslrootcert" if value == SYSTEM => {
                    tls_options.push(TlsOption::Mode(Tls::VerifyIdentity));
                }
                "sslca" | "sslrootcert" | "serversslcert" => options.ca = Some(value.into()),
                "sslcert" => certificate = Some(value.into()),
                "sslkey" => key = Some(value.into()),
                "sslidentity" => {
                    options.client_certificate = Some(ClientCertificate::Pkcs12(value.into()));
                }
                "sslmode" | "sslaccept" | "ssl" | "tls" => {
                    tls_options.push(TlsOption::Mode(mode(&name, &value)?));
                }
                // Ignoring this one would also ignore the next, which may be about TLS.
                other if HARMLESS.contains(&other) && value.contains('=') => {
                    return Err(format!(
                        "has another option inside {name}; put & between options"
                    ));
                }
                other if HARMLESS.contains(&other) => {}
                _ => tls_options.push(tls_switch(&name, &value)?),
            }
        }
        options.take_pem_files(certificate, key)?;
        options.choose_tls(&tls_options);
        Ok(options)
    }

    fn take_pem_files(&mut self, certificate: Option<PathBuf>, key: Option<PathBuf>) -> Parsed<()> {
        match (certificate, key) {
            (Some(certificate), Some(key)) => {
                self.client_certificate = Some(ClientCertificate::Pem { certificate, key });
            }
            // To Prisma, sslcert is the CA's certificate.
            (Some(ca), None) if self.ca.is_none() => self.ca = Some(ca),
            (Some(_), None) => return Err("has ssl-cert, but no ssl-key".into()),
            (None, Some(_)) => return Err("has ssl-key, but no ssl-cert".into()),
            (None, None) => {}
        }
        Ok(())
    }

    pub(in crate::settings) fn files(&self) -> Vec<&Path> {
        let mut files = Vec::from_iter(self.ca.as_deref());
        match &self.client_certificate {
            Some(ClientCertificate::Pkcs12(file)) => files.push(file),
            Some(ClientCertificate::Pem { certificate, key }) => {
                files.extend([certificate.as_path(), key]);
            }
            None => {}
        }
        files
    }

    /// Of several modes the strictest wins. Only a mode can turn TLS off.
    fn choose_tls(&mut self, tls_options: &[TlsOption]) {
        let modes = tls_options.iter().filter_map(|option| match option {
            TlsOption::Mode(mode) => Some(*mode),
            _ => None,
        });
        let strictest = modes.max();
        self.tls = strictest.or_else(|| self.implied_tls(tls_options));
        // As in MySQL's own client, an explicit mode with a CA trusts that CA alone.
        let is_the_default_check = strictest.is_none() && self.tls == Some(Tls::VerifyIdentity);
        self.trusts_system_roots = self.ca.is_none() || is_the_default_check;
    }

    /// A URL that names a certificate needs TLS, with every check that it does not turn off.
    fn implied_tls(&self, tls_options: &[TlsOption]) -> Option<Tls> {
        let takes_any_certificate = tls_options.contains(&TlsOption::AnyCertificate);
        let takes_any_name = tls_options.contains(&TlsOption::AnyName);
        if self.ca.is_none() && self.client_certificate.is_none() {
            return (takes_any_certificate || takes_any_name).then_some(Tls::Preferred);
        }
        if takes_any_certificate || (takes_any_name && self.ca.is_none()) {
            Some(Tls::Required)
        } else if takes_any_name {
            Some(Tls::VerifyCa)
        } else {
            Some(Tls::VerifyIdentity)
        }
    }
}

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
        "disabled" | "disable" | "none" | "false" | "off" | "no" | "0" => Ok(Tls::Disabled),
        "preferred" | "prefer" | "allow" => Ok(Tls::Preferred),
        "required"
        | "require"
        | "trust"
        | "skipverify"
        | "noverify"
        | "acceptinvalidcerts"
        | "{rejectunauthorized:false}" => Ok(Tls::Required),
        "verifyca" => Ok(Tls::VerifyCa),
        "verifyidentity"
        | "verifyfull"
        | "strict"
        | "true"
        | "on"
        | "yes"
        | "1"
        | "{}"
        | "{rejectunauthorized:true}" => Ok(Tls::VerifyIdentity),
        _ => Err(format!(
            "has an unknown value for {name}; write ssl-mode=disabled, preferred, required, verify-ca or \
             verify-identity"
        )),
    }
}

fn tls_switch(name: &str, value: &str) -> Parsed<TlsOption> {
    use TlsOption::{AnyCertificate, AnyName, Mode, Nothing};
    let (if_on, if_off) = match name.replace('-', "").as_str() {
        "usessl" => (Mode(Tls::Required), Mode(Tls::Disabled)),
        "requiressl" => (Mode(Tls::Required), Nothing),
        "ssldisabled" => (Mode(Tls::Disabled), Nothing),
        "verifyservercertificate" | "sslverifycert" => (Mode(Tls::VerifyCa), AnyCertificate),
        "sslverifyservercert" => (Mode(Tls::VerifyIdentity), AnyCertificate),
        "sslverifyidentity" | "sslcheckhostname" => (Mode(Tls::VerifyIdentity), AnyName),
        "trustservercertificate" => (AnyCertificate, Nothing),
        _ => {
            let known = "socket, ssl-mode, ssl-ca, ssl-cert, ssl-key, ssl-identity and timeout";
            return Err(unknown_option(name, known));
        }
    };
    let is_on = switch(value).map_err(|_| format!("must have {name}=true or {name}=false"))?;
    Ok(if is_on { if_on } else { if_off })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Database;

    fn options(query: &str) -> Parsed<Options> {
        match Database::parse(&format!("mysql2://ann:pw@db/shop?{query}"), "")? {
            Database::Server(server) => Ok(server.options),
            _ => panic!("no MySQL"),
        }
    }

    #[test]
    fn urls_as_hosts_print_them_keep_their_meaning() {
        for (query, tls) in [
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
            assert_eq!(options(query).unwrap().tls, Some(tls), "{query}");
        }
    }

    #[test]
    fn a_url_that_neither_asks_for_tls_nor_refuses_it_gets_the_default() {
        for query in [
            "serverVersion=8.0&charset=utf8mb4",
            "reconnect=true&pool=5&connection_limit=1&parseTime=True",
            "requireSSL=false",
            "ssl_disabled=False",
        ] {
            assert_eq!(options(query).unwrap().tls, None, "{query}");
        }
    }

    #[test]
    fn do_not_verify_never_means_do_not_encrypt() {
        for (query, tls) in [
            ("ssl_ca=/ca&ssl_verify_identity=false", Tls::VerifyCa),
            ("ssl_check_hostname=false&ssl_ca=/ca", Tls::VerifyCa),
            ("ssl_ca=/ca&ssl_verify_cert=false", Tls::Required),
            ("ssl-ca=/ca&ssl-verify-server-cert=0", Tls::Required),
            ("sslcert=/ca&verifyServerCertificate=false", Tls::Required),
            (
                "serverSslCert=/ca&trustServerCertificate=true",
                Tls::Required,
            ),
            ("ssl-ca=/ca&requireSSL=false", Tls::VerifyIdentity),
            ("ssl-identity=/p12&ssl_verify_identity=0", Tls::Required),
            ("ssl_verify_cert=1&ssl_verify_identity=0", Tls::VerifyCa),
            ("ssl_verify_identity=false", Tls::Preferred),
            ("verifyServerCertificate=false", Tls::Preferred),
            ("useSSL=false&verifyServerCertificate=false", Tls::Disabled),
            ("ssl_ca=/ca&ssl_disabled=True", Tls::Disabled),
            ("ssl-ca=/ca&ssl-mode=disabled", Tls::Disabled),
        ] {
            assert_eq!(options(query).unwrap().tls, Some(tls), "{query}");
        }
    }

    #[test]
    fn no_public_authority_is_trusted_where_any_name_will_do() {
        let trusts_them = |query| options(query).unwrap().trusts_system_roots;
        assert!(trusts_them("ssl_ca=/ca"));
        assert!(!trusts_them("ssl_ca=/ca&ssl_verify_identity=false"));
    }

    #[test]
    fn a_certificate_is_the_clients_only_if_it_has_a_key() {
        let with_a_key = options("ssl-cert=/a&ssl-key=/b&ssl-ca=/ca").unwrap();
        assert_eq!(with_a_key.ca, Some("/ca".into()));
        assert_eq!(with_a_key.files(), ["/ca", "/a", "/b"].map(Path::new));
        assert_eq!(options("sslcert=/a").unwrap().ca, Some("/a".into()));
        let as_one_file = options("ssl-identity=/p12&socket=/s").unwrap();
        assert_eq!(as_one_file.files(), [Path::new("/p12")]);
    }

    #[test]
    fn what_cannot_be_honoured_is_named() {
        for (query, named) in [
            ("sokcet=/run/s", "\"sokcet\""),
            ("ssl-mode=maybe", "value for ssl-mode"),
            ("ssl-key=/b", "no ssl-cert"),
            ("ssl-ca=/ca&ssl-cert=/a", "no ssl-key"),
            ("charset=utf8?ssl-mode=required", "put & between"),
            ("charset=utf8;useSSL=true", "put & between"),
            ("driverOptions[1009]=/ca.pem", "unknown option"),
            ("timeout=99", "from 0.01 to 30"),
        ] {
            assert!(options(query).unwrap_err().contains(named), "{query}");
        }
    }
}
