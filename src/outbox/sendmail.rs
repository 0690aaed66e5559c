//! Hands a mail to PHP's `sendmail_path`, as `mail()` does. The command is the site's own, and users' text
//! reaches it on standard input only.

use super::Outcome;
use crate::error::{Error, Result};
use crate::sys::clock::Deadline;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, kill_process_group};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

// From sysexits.h. Small relays such as msmtp also give the first for a refused sender, and the last for their own
// server's name.
const BAD_DATA: i32 = 65;
const NO_SUCH_USER: i32 = 67;
const NO_SUCH_HOST: i32 = 68;
/// Of what the command writes.
const KEPT_BYTES: usize = 200;

fn unusable(why: impl std::fmt::Display) -> Error {
    Error::Mail(format!(
        "cannot send mail through sendmail_path: {why}; install a mail server or set tally.smtp"
    ))
}

pub fn send(command: &str, text: &[u8], deadline: Deadline) -> Result<Outcome> {
    if command.trim().is_empty() {
        return Err(unusable("it is empty"));
    }
    let text: Vec<u8> = text.iter().copied().filter(|&byte| byte != b'\r').collect(); // Local mail has bare line feeds.
    match run(command, &text, deadline).map_err(unusable)? {
        (0, said) => Ok(Outcome::Sent(
            format!("exit code 0 {said}").trim_end().into(),
        )),
        (NO_SUCH_USER, said) => Ok(Outcome::Refused(format!(
            "exit code {NO_SUCH_USER}: {said}"
        ))),
        (code @ (BAD_DATA | NO_SUCH_HOST), said) => {
            Ok(Outcome::Blocked(format!("exit code {code}: {said}")))
        }
        (code, said) => Err(unusable(format!("exit code {code}: {said}"))),
    }
}

pub fn check(command: &str, deadline: Deadline) -> Result<String> {
    let program = command
        .split_whitespace()
        .next()
        .ok_or_else(|| unusable("it is empty"))?;
    match run(&format!("command -v {program}"), &[], deadline).map_err(unusable)? {
        (0, _) => Ok(format!("sendmail_path, {program}")),
        _ => Err(unusable(format!("{program} is not there"))),
    }
}

/// Returns the exit code and the start of standard error. Files in memory stand in for pipes, which could block.
fn run(command: &str, input: &[u8], deadline: Deadline) -> io::Result<(i32, String)> {
    let file = || memfd_create("tally-mail", MemfdFlags::CLOEXEC).map(File::from);
    let (stdin, stdout, stderr) = (file()?, file()?, file()?);
    stdin.write_all_at(input, 0)?;
    // The shell reports the exit code itself, since a script that ignores SIGCHLD would never learn it.
    let mut child = Command::new("/bin/sh")
        .args(["-c", "(eval \"$0\") >/dev/null; echo $?", command])
        .stdin(stdin)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .process_group(0)
        .spawn()?;
    while matches!(child.try_wait(), Ok(None)) {
        if deadline.passed() {
            kill_process_group(Pid::from_child(&child), Signal::KILL)?;
            let _ = child.wait();
            return Err(io::Error::other("it did not finish in time"));
        }
        if stderr.metadata()?.len() > KEPT_BYTES as u64 {
            stderr.set_len(KEPT_BYTES as u64)?; // The rest would take up memory.
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    let start = |file: &File| {
        let mut bytes = [0; KEPT_BYTES];
        file.read_at(&mut bytes, 0).map(|length| {
            String::from_utf8_lossy(&bytes[..length])
                .trim()
                .replace(char::is_control, " ")
        })
    };
    Ok((start(&stdout)?.parse().unwrap_or(-1), start(&stderr)?))
}
