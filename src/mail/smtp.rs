//! One SMTP session. Recipients are offered one by one, so that a refusal costs only its own.

use super::Outcome;
use super::wire::mailbox;
use crate::error::{Error, Result};
use crate::settings::{Security, Smtp};
use lettre::Address;
use lettre::transport::smtp::Error as SmtpError;
use lettre::transport::smtp::authentication::{Credentials, Mechanism};
use lettre::transport::smtp::client::{Certificate, SmtpConnection, TlsParameters};
use lettre::transport::smtp::commands::{Data, Mail, Rcpt, Rset};
use lettre::transport::smtp::extension::{ClientId, Extension, MailParameter};
use std::time::Duration;

pub struct Session {
    connection: SmtpConnection,
    place: String,
    pub is_spent: bool,
}

fn one_line(cause: impl ToString) -> String {
    cause
        .to_string()
        .replace(
            "Resource temporarily unavailable (os error 11)",
            "no answer in time",
        )
        .replace(char::is_control, " ")
}

fn unusable(place: &str, cause: impl ToString) -> Error {
    Error::Mail(format!(
        "cannot use the mail server at {place}: {}; check the server and tally.smtp",
        one_line(cause)
    ))
}

impl Session {
    pub fn open(server: &Smtp, timeout: Duration) -> Result<Self> {
        let place = format!("{}:{}", server.host, server.port);
        match connect(server, timeout) {
            Ok(connection) => Ok(Self {
                connection,
                place,
                is_spent: false,
            }),
            Err(cause) => Err(unusable(&place, cause)),
        }
    }

    /// One outcome for each recipient. An error means that the server cannot be used at all.
    pub fn send<'a>(
        &mut self,
        from: &Address,
        to: impl Iterator<Item = &'a str>,
        text: &[u8],
    ) -> Result<Vec<Outcome>> {
        let is_international = !text.is_ascii()
            && self
                .connection
                .server_info()
                .supports_feature(Extension::SmtpUtfEight);
        let parameters = if is_international {
            vec![MailParameter::SmtpUtfEight]
        } else {
            Vec::new()
        };
        // A refused sender is a fault of the settings, which the mail should outlast.
        self.connection
            .command(Mail::new(Some(from.clone()), parameters))
            .map_err(|cause| unusable(&self.place, cause))?;
        let mut outcomes = Vec::new();
        for recipient in to {
            let answer = self
                .connection
                .command(Rcpt::new(mailbox(recipient)?.email, Vec::new()));
            outcomes.push(self.judge(answer.err())?);
        }
        let mut last = Outcome::Deferred(String::new());
        if outcomes.contains(&Outcome::Sent) {
            let text = text.strip_suffix(b"\r\n").unwrap_or(text); // The end-of-data mark brings its own.
            let answer = self
                .connection
                .command(Data)
                .and_then(|_| self.connection.message(text));
            last = self.judge(answer.err())?;
            outcomes
                .iter_mut()
                .filter(|outcome| **outcome == Outcome::Sent)
                .for_each(|outcome| *outcome = last.clone());
        }
        // An answer that came late would be taken for the next mail's.
        self.is_spent = last != Outcome::Sent && self.connection.command(Rset).is_err();
        Ok(outcomes)
    }

    fn judge(&self, error: Option<SmtpError>) -> Result<Outcome> {
        let Some(error) = error else {
            return Ok(Outcome::Sent);
        };
        match error.status().map(u16::from) {
            // Closing down, or wanting a login: no verdict on this mail.
            None | Some(421 | 530 | 535) => Err(unusable(&self.place, error)),
            Some(500..) => Ok(Outcome::Refused(one_line(error))),
            Some(_) => Ok(Outcome::Deferred(one_line(error))),
        }
    }

    pub fn quit(mut self) {
        let _ = self
            .connection
            .set_timeout(Some(Duration::from_millis(500)));
        let _ = self.connection.quit();
    }
}

fn connect(
    server: &Smtp,
    timeout: Duration,
) -> std::result::Result<SmtpConnection, Box<dyn std::error::Error>> {
    let tls = || -> std::result::Result<_, Box<dyn std::error::Error>> {
        let mut tls = TlsParameters::builder(server.host.clone());
        if let Some(path) = &server.ca {
            let pem =
                std::fs::read(path).map_err(|cause| format!("cannot read {path}: {cause}"))?;
            tls = tls.add_root_certificate(Certificate::from_pem(&pem)?);
        }
        Ok(tls.build()?)
    };
    let name = ClientId::Domain(crate::sys::host_name());
    let wrapper = (server.security == Security::Tls).then(tls).transpose()?;
    let mut connection = SmtpConnection::connect(
        (server.host.as_str(), server.port),
        Some(timeout),
        &name,
        wrapper.as_ref(),
        None,
    )?;
    if server.security == Security::StartTls
        || (server.security == Security::StartTlsIfOffered && connection.can_starttls())
    {
        connection.starttls(&tls()?, &name)?;
    }
    if !server.login.user.is_empty() {
        let credentials = Credentials::new(server.login.user.clone(), server.login.password()?);
        connection.auth(&[Mechanism::Plain, Mechanism::Login], &credentials)?;
    }
    Ok(connection)
}
