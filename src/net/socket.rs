//! A socket whose reads and writes all end at one deadline.

use crate::sys::clock::Deadline;
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketAddrUnix, SocketFlags, SocketType};
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

#[derive(Debug)]
pub struct Socket<S = TcpStream> {
    pub stream: S,
    pub deadline: Deadline,
}

impl<S: AsFd> Read for Socket<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        until(self.deadline, |left| {
            set_socket_timeout(&self.stream, Timeout::Recv, Some(left))?;
            let (length, _) = rustix::net::recv(&self.stream, &mut *buffer, RecvFlags::empty())?;
            Ok(length)
        })
    }
}

impl<S: AsFd> Write for Socket<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        until(self.deadline, |left| {
            set_socket_timeout(&self.stream, Timeout::Send, Some(left))?;
            Ok(rustix::net::send(&self.stream, bytes, SendFlags::NOSIGNAL)?)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Connects to a Unix socket. That waits while the listener's backlog is full.
pub fn connect_locally(address: &SocketAddrUnix, deadline: Deadline) -> io::Result<OwnedFd> {
    let (family, kind) = (AddressFamily::UNIX, SocketType::STREAM);
    let socket = rustix::net::socket_with(family, kind, SocketFlags::CLOEXEC, None)?;
    until(deadline, |left| {
        set_socket_timeout(&socket, Timeout::Send, Some(left))?;
        Ok(rustix::net::connect(&socket, address)?)
    })?;
    Ok(socket)
}

/// Repeats a read or write that a signal has interrupted, giving each try only the time that is left.
fn until<T>(
    deadline: Deadline,
    mut attempt: impl FnMut(Duration) -> io::Result<T>,
) -> io::Result<T> {
    loop {
        let left = deadline.left();
        if left.is_zero() {
            return Err(super::timed_out());
        }
        match attempt(left) {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            // The socket's time-out has run out, so the next round will find no time left.
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
            outcome => return outcome,
        }
    }
}
