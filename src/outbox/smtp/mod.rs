//! One SMTP session. Recipients are offered one by one, so that a refusal costs only its own.

mod open;
mod refusal;

use super::wire::mailbox;
use super::{Outcome, Wait};
use crate::error::{Error, Result};
use crate::net::Driver;
use crate::settings::Smtp;
use crate::sys::clock::Deadline;
use lettre::Address;
use lettre::transport::smtp::Error as SmtpError;
use lettre::transport::smtp::client::AsyncSmtpConnection;
use lettre::transport::smtp::commands::{Data, Mail, Quit, Rcpt, Rset};
use lettre::transport::smtp::extension::{Extension, MailParameter};
use lettre::transport::smtp::response::Response;
use refusal::{Stage, is_the_mails_own};
use std::fmt::Display;
use std::time::Duration;

const WAIT_FOR_GOODBYE: Duration = Duration::from_millis(100);

/// What the server said, for or against.
type Reply = std::result::Result<Response, SmtpError>;

pub struct Session {
    // The connection goes before the driver that it is registered with.
    connection: AsyncSmtpConnection,
    driver: Driver,
    wait: Wait,
    place: String,
    pub is_spent: bool,
}

fn one_line(text: impl Display) -> String {
    text.to_string().replace(char::is_control, " ")
}

fn unusable(place: &str, cause: impl Display) -> Error {
    Error::Mail(format!(
        "cannot use the mail server at {place}: {}; check the server and tally.smtp",
        one_line(cause)
    ))
}

impl Session {
    pub fn open(server: &Smtp, wait: Wait) -> Result<Self> {
        let place = format!("{}:{}", server.host, server.port);
        let driver = Driver::new().map_err(|cause| unusable(&place, cause))?;
        let connection = open::open(&driver, server, wait.deadline())
            .map_err(|cause| unusable(&place, cause))?;
        Ok(Self {
            connection,
            driver,
            wait,
            place,
            is_spent: false,
        })
    }

    /// One outcome for each recipient. An error means that the server cannot be used at all.
    pub fn send(&mut self, from: &Address, to: &[&str], text: &[u8]) -> Result<Vec<Outcome>> {
        // Until the end is reached, an answer that came late would be taken for the next mail's.
        self.is_spent = true;
        self.name_sender(from, text)?;
        let mut outcomes = Vec::new();
        for recipient in to {
            let reply = self.ask(Rcpt::new(mailbox(recipient)?.email, Vec::new()))?;
            outcomes.push(self.judge(Stage::Recipient, reply)?);
        }
        let mut is_complete = false;
        if outcomes.iter().any(Outcome::is_sent) {
            let reply = self.hand_over(text)?;
            let of_the_text = self.judge(Stage::Text, reply)?;
            is_complete = of_the_text.is_sent();
            for outcome in outcomes.iter_mut().filter(|outcome| outcome.is_sent()) {
                *outcome = of_the_text.clone();
            }
        }
        self.is_spent = !is_complete && !matches!(self.ask(Rset), Ok(Ok(_)));
        Ok(outcomes)
    }

    /// A refused sender is a fault of the settings, which the mail should outlast.
    fn name_sender(&mut self, from: &Address, text: &[u8]) -> Result<()> {
        let takes_utf8 = self
            .connection
            .server_info()
            .supports_feature(Extension::SmtpUtfEight);
        let mut parameters = Vec::new();
        if takes_utf8 && !text.is_ascii() {
            parameters.push(MailParameter::SmtpUtfEight);
        }
        match self.ask(Mail::new(Some(from.clone()), parameters))? {
            Ok(_) => Ok(()),
            Err(cause) if cause.is_permanent() => {
                let cause = format!("it does not take mail from {from} (tally.mail_from): {cause}");
                Err(unusable(&self.place, cause))
            }
            Err(cause) => Err(unusable(&self.place, cause)),
        }
    }

    fn hand_over(&mut self, text: &[u8]) -> Result<Reply> {
        if let refusal @ Err(_) = self.ask(Data)? {
            return Ok(refusal);
        }
        let text = text.strip_suffix(b"\r\n").unwrap_or(text); // The end-of-data mark brings its own.
        self.driver
            .run(self.wait.deadline(), self.connection.message(text))
            .map_err(|cause| unusable(&self.place, cause))
    }

    fn ask(&mut self, command: impl Display) -> Result<Reply> {
        self.driver
            .run(self.wait.deadline(), self.connection.command(command))
            .map_err(|cause| unusable(&self.place, cause))
    }

    fn judge(&self, stage: Stage, reply: Reply) -> Result<Outcome> {
        let error = match reply {
            Ok(response) => {
                let text = response.message().collect::<Vec<_>>().join(" ");
                return Ok(Outcome::Sent(one_line(format!(
                    "{} {text}",
                    response.code()
                ))));
            }
            Err(error) => error,
        };
        let said = one_line(&error);
        match error.status().map(u16::from) {
            // Closing down, or wanting a login: no verdict on this mail.
            None | Some(421 | 530 | 535) => Err(unusable(&self.place, said)),
            Some(code @ 500..) if is_the_mails_own(stage, code, &said) => {
                Ok(Outcome::Refused(said))
            }
            Some(500..) => Ok(Outcome::Blocked(said)),
            Some(_) => Ok(Outcome::Deferred(said)),
        }
    }

    pub fn quit(mut self) {
        let deadline = Deadline::after(WAIT_FOR_GOODBYE);
        let _ = self.driver.run(deadline, self.connection.command(Quit)); // The mail is sent, whatever comes of this.
    }
}
