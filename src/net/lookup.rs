//! Name look-ups that end at a deadline.
//!
//! Only the system's resolver knows all the sources of names that a machine has, and it cannot be interrupted. So it
//! is asked on a thread of its own. A look-up that takes too long is left to finish there, and the next caller takes
//! up its answer, so a process has at most one such thread for each name.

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
/// An answer that nobody has taken up in this time serves only as a fallback.
const FRESH_FOR: Duration = Duration::from_secs(60);

type Answer = io::Result<Vec<IpAddr>>;

struct Lookup {
    answer: Receiver<Answer>,
    started: Instant,
    /// A forked child does not have the thread.
    process: u32,
}

#[derive(Default)]
struct Name {
    under_way: Option<Lookup>,
    last_addresses: Vec<IpAddr>,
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
        match name.ask(host, deadline) {
            Ok(found) => name.last_addresses = found,
            Err(cause) if name.last_addresses.is_empty() => return Err(cause),
            Err(_) => {}
        }
        Ok(name.last_addresses.clone())
    })
}

impl Name {
    fn ask(&mut self, host: &str, deadline: Deadline) -> Answer {
        let lookup = match self.take_up_earlier() {
            Some(earlier) => earlier,
            None => Lookup::start(host)?,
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

    /// The look-up that an earlier caller gave up on, if it is still under way or has just succeeded.
    fn take_up_earlier(&mut self) -> Option<Lookup> {
        let earlier = self.under_way.take()?;
        if earlier.process != std::process::id() {
            std::mem::forget(earlier); // The parent's thread may have been changing the channel.
            return None;
        }
        let Ok(answer) = earlier.answer.try_recv() else {
            return Some(earlier);
        };
        self.last_addresses = answer.ok()?;
        let is_fresh = earlier.started.elapsed() < FRESH_FOR;
        is_fresh.then(|| Lookup::answered(self.last_addresses.clone()))
    }
}

impl Lookup {
    fn start(host: &str) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let host = host.to_owned();
        thread::start(move || {
            let _ = sender.send(ask_the_system(&host)); // The process may have stopped listening.
        })?;
        Ok(Self::of(receiver))
    }

    fn answered(addresses: Vec<IpAddr>) -> Self {
        let (sender, receiver) = mpsc::channel();
        let _ = sender.send(Ok(addresses)); // The receiver is right here.
        Self::of(receiver)
    }

    fn of(answer: Receiver<Answer>) -> Self {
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
