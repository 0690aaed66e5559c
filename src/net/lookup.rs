//! Name look-ups that end at a deadline.
//!
//! Only the system's resolver knows all the sources of names that a machine has, and it cannot be interrupted. So it is
//! asked on a thread of its own. A look-up that takes too long is left to finish there, and the next caller gets its
//! answer, so a process has at most one such thread for each name.
//!
//! The answer comes over a channel of its own, and not by way of parking_lot. That crate keeps one table of waiting
//! threads for the whole process, and a fork while the look-up's thread had it locked would leave the child stuck.

use crate::sys::clock::Deadline;
use crate::sys::thread;
use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, ToSocketAddrs};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// How long a caller that has an earlier answer to fall back on waits for a new one.
const WAIT_WITH_A_FALLBACK: Duration = Duration::from_millis(200);
/// An answer that no caller has collected in this time serves only as a fallback.
const FRESH_FOR: Duration = Duration::from_secs(60);

type Answer = io::Result<Vec<IpAddr>>;

struct Lookup {
    answer: Receiver<Answer>,
    started: Instant,
    /// The process that started it. A forked child does not have the thread.
    process: u32,
}

/// What this thread knows of one host name.
#[derive(Default)]
struct Name {
    /// A look-up that an earlier caller gave up on.
    under_way: Option<Lookup>,
    last_addresses: Vec<IpAddr>,
}

/// What has become of the look-up that an earlier caller gave up on.
enum Earlier {
    /// Its answer is now in `last_addresses`.
    JustSucceeded,
    UnderWay(Lookup),
    /// There is none, or it has failed, is stale or is the parent process's.
    OfNoUse,
}

thread_local! {
    static NAMES: RefCell<HashMap<String, Name>> = RefCell::default();
}

/// A host's addresses. If the resolver fails or is slow, they are the last that this process was given.
pub fn addresses(host: &str, deadline: Deadline) -> Answer {
    if let Ok(address) = host.trim_matches(['[', ']']).parse() {
        return Ok(vec![address]);
    }
    if host == "localhost" {
        return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
    }
    NAMES.with_borrow_mut(|names| {
        let name = names.entry(host.into()).or_default();
        name.addresses(host, deadline)
    })
}

impl Name {
    fn addresses(&mut self, host: &str, deadline: Deadline) -> Answer {
        match self.ask(host, deadline) {
            Ok(found) => self.last_addresses = found,
            Err(cause) if self.last_addresses.is_empty() => return Err(cause),
            Err(_) => {}
        }
        Ok(self.last_addresses.clone())
    }

    fn ask(&mut self, host: &str, deadline: Deadline) -> Answer {
        let lookup = match self.collect_earlier() {
            Earlier::JustSucceeded => return Ok(self.last_addresses.clone()),
            Earlier::UnderWay(lookup) => lookup,
            Earlier::OfNoUse => Lookup::start(host)?,
        };
        let wait = if self.last_addresses.is_empty() {
            deadline.left()
        } else {
            (deadline.left() / 2).min(WAIT_WITH_A_FALLBACK)
        };
        match lookup.answer.recv_timeout(wait) {
            Ok(answer) => answer,
            Err(RecvTimeoutError::Timeout) => {
                self.under_way = Some(lookup);
                let message = format!("the name service did not answer in time for {host}");
                Err(io::Error::new(io::ErrorKind::TimedOut, message))
            }
            Err(cause) => Err(io::Error::other(cause)),
        }
    }

    fn collect_earlier(&mut self) -> Earlier {
        let Some(lookup) = self.under_way.take() else {
            return Earlier::OfNoUse;
        };
        if lookup.process != std::process::id() {
            std::mem::forget(lookup); // The parent's thread may have been changing the channel.
            return Earlier::OfNoUse;
        }
        let Ok(answer) = lookup.answer.try_recv() else {
            return Earlier::UnderWay(lookup);
        };
        let Ok(found) = answer else {
            return Earlier::OfNoUse;
        };
        self.last_addresses = found;
        if lookup.started.elapsed() < FRESH_FOR {
            Earlier::JustSucceeded
        } else {
            Earlier::OfNoUse
        }
    }
}

impl Lookup {
    fn start(host: &str) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let host = host.to_owned();
        thread::start(move || {
            let _ = sender.send(ask_the_system(&host)); // The process may have stopped listening.
        })?;
        Ok(Self::awaiting(receiver))
    }

    fn awaiting(answer: Receiver<Answer>) -> Self {
        Self {
            answer,
            started: Instant::now(),
            process: std::process::id(),
        }
    }
}

fn ask_the_system(host: &str) -> Answer {
    let found = (host, 0).to_socket_addrs()?;
    Ok(found.map(|address| address.ip()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::mpsc::Sender;

    /// Should a test start a look-up after all, the system answers this one without asking anybody.
    const HOST: &str = "127.0.0.1";
    const ANSWERED: IpAddr = IpAddr::V4(Ipv4Addr::new(127, 0, 0, 2));

    /// A name with a look-up under way, which the test answers in place of the resolver.
    fn being_looked_up() -> (Name, Sender<Answer>) {
        let (resolver, answer) = mpsc::channel();
        let name = Name {
            under_way: Some(Lookup::awaiting(answer)),
            last_addresses: Vec::new(),
        };
        (name, resolver)
    }

    fn soon() -> Deadline {
        Deadline::after(Duration::from_millis(5))
    }

    #[test]
    fn a_late_answer_goes_to_the_next_caller() {
        let (mut name, resolver) = being_looked_up();
        let error = name.addresses(HOST, soon()).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
        resolver.send(Ok(vec![ANSWERED])).unwrap();
        assert_eq!(name.addresses(HOST, soon()).unwrap(), [ANSWERED]);
    }

    #[test]
    fn a_silent_resolver_leaves_the_last_addresses_in_use() {
        let (mut name, _resolver) = being_looked_up();
        name.last_addresses = vec![ANSWERED];
        assert_eq!(name.addresses(HOST, soon()).unwrap(), [ANSWERED]);
        assert!(name.under_way.is_some());
    }

    #[test]
    fn a_forked_child_does_not_wait_for_its_parents_thread() {
        let (mut name, _resolver) = being_looked_up();
        name.under_way.as_mut().unwrap().process += 1;
        let found = name.addresses(HOST, Deadline::after(Duration::from_secs(10)));
        assert_eq!(found.unwrap(), [Ipv4Addr::LOCALHOST]);
    }
}
