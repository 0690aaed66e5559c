use super::*;
use std::time::{Duration, Instant};

fn ample() -> Deadline {
    Deadline::after(Duration::from_secs(20))
}

fn outcome_of(command: &str) -> Result<Outcome> {
    send(command, b"Subject: Hello\r\n\r\nText\r\n", ample())
}

#[test]
fn only_an_unknown_user_gives_the_mail_up() {
    let exit_with = |code| outcome_of(&format!("echo 0; echo why >&2; exit {code}"));
    let sent = Outcome::Sent("exit code 0 why".into());
    assert_eq!(exit_with(0).unwrap(), sent);
    let refused = Outcome::Refused("exit code 67: why".into());
    assert_eq!(exit_with(67).unwrap(), refused);
    for code in [65, 68] {
        let blocked = Outcome::Blocked(format!("exit code {code}: why"));
        assert_eq!(exit_with(code).unwrap(), blocked);
    }
    for code in [1, 64, 66, 69, 75, 77, 78, 127, 255] {
        let error = exit_with(code).unwrap_err().to_string();
        assert!(error.contains(&format!("exit code {code}: why")), "{error}");
    }
}

#[test]
fn the_command_reads_the_whole_mail_with_bare_line_feeds() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let command = format!("cat > '{}'", file.path().display());
    // This is more than a pipe holds.
    let text = "$HOME 'and' \"more\"\r\n".repeat(10_000);
    let outcome = send(&command, text.as_bytes(), ample()).unwrap();
    assert_eq!(outcome, Outcome::Sent("exit code 0".into()));
    let received = std::fs::read_to_string(file.path()).unwrap();
    assert_eq!(received, text.replace("\r\n", "\n"));
}

#[test]
fn only_the_start_of_a_long_complaint_is_kept_and_on_one_line() {
    let outcome = outcome_of("yes why | head -c 500000 >&2; exit 67").unwrap();
    let expected = format!("exit code 67: {}", ["why"; 50].join(" "));
    assert_eq!(outcome, Outcome::Refused(expected));
}

#[test]
fn a_command_that_hangs_is_given_up_at_the_deadline() {
    let started = Instant::now();
    let deadline = Deadline::after(Duration::from_millis(50));
    let error = send("sleep 20", b"", deadline).unwrap_err().to_string();
    assert!(error.contains("it did not finish in time"), "{error}");
    assert!(started.elapsed() < Duration::from_secs(10));
}

#[test]
fn an_empty_command_sends_nothing() {
    let error = outcome_of(" ").unwrap_err().to_string();
    assert!(error.contains("it is empty"), "{error}");
    assert!(check(" ", ample()).is_err());
}

#[test]
fn a_check_looks_for_the_program_and_does_not_run_it() {
    let found = check("false -t -i", ample()).unwrap();
    assert_eq!(found, "sendmail_path, false");

    let folder = tempfile::tempdir().unwrap();
    let missing = format!("{}/sendmail -t", folder.path().display());
    let error = check(&missing, ample()).unwrap_err().to_string();
    assert!(error.contains("/sendmail is not there"), "{error}");
}
