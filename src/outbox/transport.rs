//! The way by which mail leaves: the server of `tally.smtp`, or else PHP's `sendmail_path`.

use super::{Mail, Outcome, sendmail, smtp, wire};
use crate::error::Result;
use crate::settings::Settings;
use crate::site::Runtime;
use crate::sys::clock::Deadline;
use std::time::Duration;

/// How long a sender waits.
#[derive(Clone, Copy)]
pub struct Wait {
    /// For the whole of opening a session, for each answer after that, and for one run of sendmail.
    pub answer: Duration,
    /// When all of it has to be over.
    pub end: Deadline,
}

impl Wait {
    /// For a person who has asked for one try.
    pub fn of_one_try() -> Self {
        Self {
            answer: Duration::from_secs(10),
            end: Deadline::after(Duration::from_secs(30)),
        }
    }

    pub fn deadline(self) -> Deadline {
        self.end.within(self.answer)
    }
}

pub struct Transport<'a> {
    settings: &'a Settings,
    runtime: Runtime,
    wait: Wait,
    session: Option<smtp::Session>,
}

impl<'a> Transport<'a> {
    pub fn new(settings: &'a Settings, runtime: Runtime, wait: Wait) -> Self {
        Self {
            settings,
            runtime,
            wait,
            session: None,
        }
    }

    /// Opens a session, unless one is open or mail goes to sendmail.
    pub fn connect(&mut self) -> Result<()> {
        let server = self.settings.smtp.as_ref().map_err(Clone::clone)?;
        self.session.take_if(|session| session.is_spent);
        if let (Some(server), None) = (server, &self.session) {
            self.session = Some(smtp::Session::open(server, self.wait)?);
        }
        Ok(())
    }

    /// One outcome for each of `to`. An error means that no mail can leave.
    pub fn send(&mut self, mail: &Mail, to: &[&str]) -> Result<Vec<Outcome>> {
        self.connect()?;
        let from = &self.settings.mail_from;
        let text = match wire::formatted(mail, from) {
            Ok(text) => text,
            Err(error) => return Ok(vec![Outcome::Refused(error.to_string()); to.len()]),
        };
        match &mut self.session {
            Some(session) => session.send(&from.email, to, &text),
            None => {
                let outcome =
                    sendmail::send(&(self.runtime.sendmail)(), &text, self.wait.deadline())?;
                Ok(vec![outcome; to.len()])
            }
        }
    }

    /// Says how mail would leave, after trying all of that short of sending.
    pub fn check(mut self) -> Result<String> {
        self.connect()?;
        match &self.settings.smtp {
            Ok(Some(server)) => Ok(format!("SMTP at {}:{}", server.host, server.port)),
            _ => sendmail::check(&(self.runtime.sendmail)(), self.wait.deadline()),
        }
    }
}

impl Drop for Transport<'_> {
    fn drop(&mut self) {
        if let Some(session) = self.session.take_if(|session| !session.is_spent) {
            session.quit();
        }
    }
}
