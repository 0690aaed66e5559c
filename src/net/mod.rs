//! Every wait for the network: name look-ups, connects, handshakes and answers. Each ends at a deadline.
//!
//! A socket's own timeouts start again with every byte, so a server that trickles bytes would outlast them. The
//! database and mail therefore run on a [`Driver`], which gives up on a whole exchange, and HTTP and Valkey run on a
//! [`Socket`], which gives each read only the time that is left.

mod driver;
pub mod http;
mod lookup;
mod socket;
pub mod tls;

pub use driver::Driver;
pub use lookup::addresses;
pub use socket::{Socket, connect_locally};

use crate::sys::clock::Deadline;
use std::io;
use std::net::TcpStream;
use std::time::Duration;

/// The least time that one candidate gets. Less would cut off the handshake of a server that is merely far away.
const MIN_SHARE: Duration = Duration::from_millis(600);
/// `connect_timeout` rejects a timeout of zero.
const MIN_CONNECT_WAIT: Duration = Duration::from_millis(1);

pub fn timed_out() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, "it did not answer in time")
}

/// Pairs each candidate with the deadline for trying it, so that a silent one leaves time for those after it.
/// The first is always offered; the others only while there is time.
pub fn in_turn<T>(candidates: Vec<T>, deadline: Deadline) -> impl Iterator<Item = (T, Deadline)> {
    let mut candidates = candidates.into_iter();
    let mut is_first = true;
    // Each share is worked out when its turn comes, from the time that the earlier candidates have left.
    std::iter::from_fn(move || {
        if !is_first && deadline.passed() {
            return None;
        }
        is_first = false;
        let candidate = candidates.next()?;
        let is_last = candidates.as_slice().is_empty();
        if is_last {
            return Some((candidate, deadline));
        }
        let share = (deadline.left() / 2).max(MIN_SHARE);
        Some((candidate, deadline.within(share)))
    })
}

/// Connects to the first of a host's addresses that answers.
pub fn connect(host: &str, port: u16, deadline: Deadline) -> io::Result<TcpStream> {
    let mut last_error = timed_out();
    for (address, share) in in_turn(addresses(host, deadline)?, deadline) {
        let wait = share.left().max(MIN_CONNECT_WAIT);
        match TcpStream::connect_timeout(&(address, port).into(), wait) {
            Ok(stream) => {
                stream.set_nodelay(true)?;
                return Ok(stream);
            }
            Err(cause) if cause.kind() == io::ErrorKind::TimedOut => last_error = timed_out(),
            Err(cause) => last_error = cause,
        }
    }
    Err(last_error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_candidate_may_use_up_the_time() {
        let deadline = Deadline::after(Duration::from_secs(1000));
        let shares: Vec<_> = in_turn(vec!['a', 'b'], deadline).collect();
        assert!(shares[0].1.left() <= Duration::from_secs(500));
        assert!(shares[1].1.left() > Duration::from_secs(900));
    }

    #[test]
    fn with_no_time_left_only_the_first_candidate_is_offered() {
        let offered = in_turn(vec!['a', 'b'], Deadline::after(Duration::ZERO));
        assert_eq!(offered.map(|turn| turn.0).collect::<String>(), "a");
    }
}
