//! Hands a mail to PHP's `sendmail_path`, as `mail()` does. The command is the site's own, and users' text
//! reaches it on standard input only.

mod shell;
#[cfg(test)]
mod tests;

use super::Outcome;
use crate::error::{Error, Result};
use crate::sys::clock::Deadline;
use shell::Exit;

// From sysexits.h.
const SUCCESS: i32 = 0;
/// Small relays such as msmtp also give this for a refused sender.
const BAD_DATA: i32 = 65;
const NO_SUCH_USER: i32 = 67;
/// Small relays also give this for their own server's name.
const NO_SUCH_HOST: i32 = 68;

fn unusable(why: impl std::fmt::Display) -> Error {
    Error::Mail(format!(
        "cannot send mail through sendmail_path: {why}; install a mail server or set tally.smtp"
    ))
}

/// The one outcome for all the mail's recipients. An error means that the command cannot be used at all.
pub fn send(command: &str, text: &[u8], deadline: Deadline) -> Result<Outcome> {
    if command.trim().is_empty() {
        return Err(unusable("it is empty"));
    }
    // Local mail has bare line feeds.
    let mut text = text.to_vec();
    text.retain(|&byte| byte != b'\r');
    let exit = shell::run(command, &text, deadline).map_err(unusable)?;
    judge(exit)
}

fn judge(Exit { code, said }: Exit) -> Result<Outcome> {
    if code == SUCCESS {
        let answer = format!("exit code 0 {said}");
        return Ok(Outcome::Sent(answer.trim_end().into()));
    }
    let answer = format!("exit code {code}: {said}");
    match code {
        NO_SUCH_USER => Ok(Outcome::Refused(answer)),
        BAD_DATA | NO_SUCH_HOST => Ok(Outcome::Blocked(answer)),
        _ => Err(unusable(answer)),
    }
}

/// Says how mail would leave, if the command's program is there. It does not run the program.
pub fn check(command: &str, deadline: Deadline) -> Result<String> {
    let Some(program) = command.split_whitespace().next() else {
        return Err(unusable("it is empty"));
    };
    let look_up = format!("command -v {program}");
    let exit = shell::run(&look_up, &[], deadline).map_err(unusable)?;
    if exit.code != SUCCESS {
        return Err(unusable(format!("{program} is not there")));
    }
    Ok(format!("sendmail_path, {program}"))
}
