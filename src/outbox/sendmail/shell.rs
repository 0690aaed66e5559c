//! Runs a shell command until a deadline. Files in memory stand in for pipes, which could block.

use crate::sys::clock::Deadline;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, kill_process_group};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

/// Runs its first argument, and prints nothing but the exit code. The kernel would not tell that code to a PHP script
/// that ignores SIGCHLD.
const PRINT_EXIT_CODE: &str = "(eval \"$0\") >/dev/null; echo $?";
/// The shell itself was killed, and printed none.
const NO_EXIT_CODE: i32 = -1;
/// Of what the command writes.
const KEPT_BYTES: usize = 200;
const POLL_EVERY: Duration = Duration::from_millis(2);

pub struct Exit {
    pub code: i32,
    /// The start of standard error, on one line.
    pub said: String,
}

pub fn run(command: &str, input: &[u8], deadline: Deadline) -> io::Result<Exit> {
    let stdin = file_in_memory()?;
    let stdout = file_in_memory()?;
    let stderr = file_in_memory()?;
    stdin.write_all_at(input, 0)?;
    let mut shell = Command::new("/bin/sh")
        .args(["-c", PRINT_EXIT_CODE, command])
        .stdin(stdin)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        // A group of its own, so that whatever it starts can be killed with it.
        .process_group(0)
        .spawn()?;
    wait(&mut shell, &stderr, deadline)?;
    Ok(Exit {
        code: start_of(&stdout)?.parse().unwrap_or(NO_EXIT_CODE),
        said: start_of(&stderr)?,
    })
}

fn file_in_memory() -> io::Result<File> {
    Ok(memfd_create("tally-mail", MemfdFlags::CLOEXEC)?.into())
}

fn wait(shell: &mut Child, stderr: &File, deadline: Deadline) -> io::Result<()> {
    // Where SIGCHLD is ignored, the shell's end shows as an error from `try_wait`.
    while matches!(shell.try_wait(), Ok(None)) {
        if deadline.passed() {
            kill_process_group(Pid::from_child(shell), Signal::KILL)?;
            let _ = shell.wait();
            return Err(io::Error::other("it did not finish in time"));
        }
        // The rest would only take up memory.
        if stderr.metadata()?.len() > KEPT_BYTES as u64 {
            stderr.set_len(KEPT_BYTES as u64)?;
        }
        std::thread::sleep(POLL_EVERY);
    }
    Ok(())
}

/// The first bytes of a file, on one line.
fn start_of(file: &File) -> io::Result<String> {
    let mut bytes = [0; KEPT_BYTES];
    let length = file.read_at(&mut bytes, 0)?;
    let text = String::from_utf8_lossy(&bytes[..length]);
    Ok(text.trim().replace(char::is_control, " "))
}
