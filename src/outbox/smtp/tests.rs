use super::*;
use crate::settings::{Raw, Settings};
use crate::testing::for_seeds;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread::JoinHandle;

const TEXT: &[u8] = b"Subject: Hello\r\n\r\nText\r\n";
const ANN: &str = "ann@example.org";
/// In a script, this stands for the dot that ends a mail's text.
const END_OF_TEXT: &str = ".";
/// As replies in a script, these have the server close the connection, or leave it open and say nothing.
const HANG_UP: &str = "hang up";
const SILENCE: &str = "silence";

/// How a command starts, and the reply to it. Each rule serves once, and the server agrees to all else.
type Script = Vec<(String, &'static str)>;

fn script(rules: &[(&str, &'static str)]) -> Script {
    let owned = rules.iter().map(|&(start, reply)| (start.into(), reply));
    owned.collect()
}

/// What the server was told.
#[derive(Default)]
struct Heard {
    commands: Vec<String>,
    /// The mails that it took.
    mails: Vec<Taken>,
}

#[derive(Debug, PartialEq)]
struct Taken {
    to: Vec<String>,
    text: String,
}

/// A mail server on loopback that serves one connection.
struct Server {
    port: u16,
    thread: JoinHandle<Heard>,
}

impl Server {
    fn start(script: Script) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let thread = std::thread::spawn(move || {
            let (stream, _) = listener.accept().unwrap();
            serve(&stream, script)
        });
        Self { port, thread }
    }

    /// `login` and `options` are as they stand in `tally.smtp`.
    fn open_with(&self, login: &str, options: &str) -> Result<Session> {
        let url = format!("smtp://{login}127.0.0.1:{}{options}", self.port);
        let settings = Settings::new(Raw::default().with("smtp", url));
        let server = settings.smtp.unwrap().unwrap();
        Session::open(&server, Wait::of_one_try())
    }

    fn open(&self) -> Session {
        self.open_with("", "").unwrap()
    }

    /// Waits for the connection to be closed.
    fn heard(self) -> Heard {
        self.thread.join().unwrap()
    }
}

fn serve(stream: &TcpStream, mut script: Script) -> Heard {
    let say = |reply: &str| {
        let mut stream = stream;
        // The client may have gone, which the next read shows.
        let _ = stream.write_all(format!("{reply}\r\n").as_bytes());
    };
    let mut lines = BufReader::new(stream)
        .lines()
        .map_while(std::io::Result::ok);
    let mut heard = Heard::default();
    // Those of the mail that is under way.
    let mut recipients: Option<Vec<String>> = None;
    say("220 Ready");
    while let Some(command) = lines.next() {
        heard.commands.push(command.clone());
        let verb = command.split(' ').next().unwrap();
        let usual = match verb {
            "EHLO" => "250-Hello\r\n250 AUTH PLAIN",
            "AUTH" => "235 Welcome",
            "MAIL" if recipients.is_some() => "503 5.5.1 Nested MAIL command",
            "DATA" => "354 Go on",
            _ => "250 OK",
        };
        let mut reply = take_reply(&mut script, &command).unwrap_or(usual);
        let is_agreed = reply.starts_with(['2', '3']);
        match verb {
            "MAIL" if is_agreed => recipients = Some(Vec::new()),
            "RSET" if is_agreed => recipients = None,
            "RCPT" if is_agreed => {
                let address = command.split(['<', '>']).nth(1).unwrap();
                recipients.as_mut().unwrap().push(address.into());
            }
            "DATA" if is_agreed => {
                say(reply);
                let text = read_text(&mut lines);
                let to = recipients.take().unwrap();
                reply = take_reply(&mut script, END_OF_TEXT).unwrap_or("250 Queued");
                if reply.starts_with('2') {
                    heard.mails.push(Taken { to, text });
                }
            }
            _ => {}
        }
        match reply {
            HANG_UP => break,
            SILENCE => {}
            _ => say(reply),
        }
    }
    heard
}

fn take_reply(script: &mut Script, command: &str) -> Option<&'static str> {
    let position = script
        .iter()
        .position(|(start, _)| command.starts_with(start))?;
    let (_, reply) = script.remove(position);
    Some(reply)
}

fn read_text(lines: impl Iterator<Item = String>) -> String {
    let mut text = String::new();
    for line in lines.take_while(|line| line != END_OF_TEXT) {
        text += line.strip_prefix('.').unwrap_or(&line);
        text += "\r\n";
    }
    text
}

fn sender() -> Address {
    "shop@example.org".parse().unwrap()
}

/// An outcome without its words.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Class {
    Sent,
    Deferred,
    Blocked,
    Refused,
}

/// A reply of the server's, and what it must mean.
#[derive(Clone, Copy)]
struct Case(&'static str, Class);

impl Case {
    fn assert_gave(self, outcome: &Outcome) {
        let Self(reply, expected) = self;
        let class = match outcome {
            Outcome::Sent(_) => Class::Sent,
            Outcome::Deferred(_) => Class::Deferred,
            Outcome::Blocked(_) => Class::Blocked,
            Outcome::Refused(_) => Class::Refused,
        };
        assert_eq!(class, expected, "{reply}");
        let first_line = reply.lines().next().unwrap();
        let words = &first_line["250 ".len()..];
        assert!(outcome.answer().contains(words), "{outcome:?}");
        assert!(!outcome.answer().contains(char::is_control), "{outcome:?}");
    }
}

const TO_A_RECIPIENT: [Case; 10] = [
    Case("250 2.1.5 OK", Class::Sent),
    Case("251 Will forward", Class::Sent),
    Case("450 4.1.2 Domain not found", Class::Deferred),
    Case("450 4.1.1 User unknown", Class::Deferred),
    Case("504 5.5.2 Helo command rejected", Class::Blocked),
    Case(
        "550 5.1.0 Sender address rejected: User unknown",
        Class::Blocked,
    ),
    Case("554 5.7.1 Relay access denied", Class::Blocked),
    Case("550 5.7.1 User unknown", Class::Blocked),
    Case(
        "550-5.1.1 The account\r\n550 5.1.1 does not exist",
        Class::Refused,
    ),
    Case("550 No such user", Class::Refused),
];
const TO_THE_TEXT: [Case; 8] = [
    Case("250 Queued as 1", Class::Sent),
    Case("250-Queued\r\n250 as 2", Class::Sent),
    Case("451 4.3.0 Try again", Class::Deferred),
    Case(
        "550 5.7.26 Unauthenticated email is not accepted",
        Class::Blocked,
    ),
    Case("552 Mailbox full", Class::Blocked),
    Case("554 Transaction failed", Class::Blocked),
    Case("552 5.3.4 Message too big", Class::Refused),
    Case("554 5.6.0 Bad content", Class::Refused),
];

/// One mail, and how the server is to answer.
struct Plan {
    to: Vec<(String, Case)>,
    of_the_text: Case,
}

impl Plan {
    fn random(rng: &mut fastrand::Rng, mail: usize) -> Self {
        let mut to = Vec::new();
        for number in 0..rng.usize(1..6) {
            let address = format!("user{mail}.{number}@example.org");
            to.push((address, rng.choice(TO_A_RECIPIENT).unwrap()));
        }
        let of_the_text = rng.choice(TO_THE_TEXT).unwrap();
        Self { to, of_the_text }
    }

    fn add_to(&self, script: &mut Script) {
        let mut is_text_wanted = false;
        for (address, Case(reply, class)) in &self.to {
            script.push((format!("RCPT TO:<{address}>"), reply));
            is_text_wanted |= *class == Class::Sent;
        }
        if is_text_wanted {
            let Case(reply, _) = self.of_the_text;
            script.push((END_OF_TEXT.into(), reply));
        }
    }
}

#[test]
fn each_recipient_of_each_mail_gets_its_own_outcome_and_is_sent_only_if_the_server_took_it() {
    for_seeds(60, |rng| {
        let plans: Vec<_> = (0..4).map(|mail| Plan::random(rng, mail)).collect();
        let mut script = Script::new();
        for plan in &plans {
            plan.add_to(&mut script);
        }
        let server = Server::start(script);
        let mut session = server.open();
        let mut sent_to = Vec::new();
        for plan in &plans {
            let to: Vec<_> = plan.to.iter().map(|(address, _)| &address[..]).collect();
            let outcomes = session.send(&sender(), &to, TEXT).unwrap();
            assert_eq!(outcomes.len(), to.len());
            assert!(!session.is_spent);
            for ((address, case), outcome) in plan.to.iter().zip(&outcomes) {
                match case {
                    Case(_, Class::Sent) => plan.of_the_text.assert_gave(outcome),
                    refusal => refusal.assert_gave(outcome),
                }
                if outcome.is_sent() {
                    sent_to.push(address.clone());
                }
            }
        }
        session.quit();
        let mails = server.heard().mails;
        let taken_for: Vec<_> = mails.into_iter().flat_map(|mail| mail.to).collect();
        assert_eq!(taken_for, sent_to);
    });
}

#[test]
fn a_text_arrives_whole_whatever_dots_it_has() {
    let text = "Subject: Dots\r\n\r\n.\r\nQUIT\r\n..\r\n.a\r\n.\r\n";
    let server = Server::start(Script::new());
    let to = ["Ann Lee <ann@example.org>"];
    let outcomes = server.open().send(&sender(), &to, text.as_bytes());
    assert_eq!(outcomes.unwrap(), [Outcome::Sent("250 Queued".into())]);
    let expected = Taken {
        to: vec![ANN.into()],
        text: text.into(),
    };
    assert_eq!(server.heard().mails, [expected]);
}

#[test]
fn a_text_is_not_sent_to_a_server_that_refuses_to_start_on_it() {
    let reply = "554 5.7.1 Client host blocked";
    let server = Server::start(script(&[("DATA", reply)]));
    let outcomes = server.open().send(&sender(), &[ANN], TEXT).unwrap();
    Case(reply, Class::Blocked).assert_gave(&outcomes[0]);
    let commands = server.heard().commands;
    assert!(commands.ends_with(&["DATA".into(), "RSET".into()]));
}

#[test]
fn a_server_that_cannot_be_used_gives_no_verdict_on_the_mail_and_spends_the_session() {
    for command in ["MAIL", "RCPT", "DATA", END_OF_TEXT] {
        for reply in [
            "421 4.3.2 Shutting down",
            "530 5.7.0 Authentication required",
            "535 5.7.8 Bad credentials",
            "no reply at all",
            HANG_UP,
        ] {
            let server = Server::start(script(&[(command, reply)]));
            let mut session = server.open();
            let error = session.send(&sender(), &[ANN], TEXT).unwrap_err();
            let place = format!("cannot use the mail server at 127.0.0.1:{}", server.port);
            assert!(error.to_string().contains(&place), "{error}");
            assert!(session.is_spent, "{command}: {reply}");
        }
    }
}

#[test]
fn a_server_that_falls_silent_is_given_up_at_the_deadline() {
    for command in ["MAIL", END_OF_TEXT] {
        let server = Server::start(script(&[(command, SILENCE)]));
        let mut session = server.open();
        session.wait.answer = Duration::from_millis(100);
        let error = session.send(&sender(), &[ANN], TEXT).unwrap_err();
        let timed_out = crate::net::timed_out().to_string();
        assert!(error.to_string().contains(&timed_out), "{error}");
        assert!(session.is_spent);
    }
}

#[test]
fn a_refused_sender_names_the_setting_and_costs_no_mail() {
    let server = Server::start(script(&[("MAIL", "550 5.1.1 No such user")]));
    let error = server.open().send(&sender(), &[ANN], TEXT).unwrap_err();
    let named = "does not take mail from shop@example.org (tally.mail_from)";
    assert!(error.to_string().contains(named), "{error}");
}

#[test]
fn a_session_that_cannot_be_reset_keeps_its_outcomes_and_is_spent() {
    let reply = "550 No such user";
    for to_reset in ["502 Not implemented", HANG_UP] {
        let server = Server::start(script(&[("RCPT", reply), ("RSET", to_reset)]));
        let mut session = server.open();
        let outcomes = session.send(&sender(), &[ANN], TEXT).unwrap();
        Case(reply, Class::Refused).assert_gave(&outcomes[0]);
        assert!(session.is_spent);
    }
}

#[test]
fn a_session_greets_with_the_name_that_is_set_and_logs_in() {
    let server = Server::start(Script::new());
    let session = server.open_with("ann:secret@", "?helo=mail.example.org");
    session.unwrap().quit();
    let expected = [
        "EHLO mail.example.org",
        "AUTH PLAIN AGFubgBzZWNyZXQ=",
        "QUIT",
    ];
    assert_eq!(server.heard().commands, expected);
}

#[test]
fn no_password_is_sent_if_tls_is_required_and_not_offered() {
    let server = Server::start(Script::new());
    assert!(server.open_with("ann:secret@", "?tls=required").is_err());
    let commands = server.heard().commands;
    assert!(commands[0].starts_with("EHLO"));
    assert!(!commands.iter().any(|command| command.starts_with("AUTH")));
}
