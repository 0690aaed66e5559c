//! The few connections to the database that all of a host's workers share for their swaps.
//!
//! A login costs more than many swaps, and a connection for each worker would exhaust the server. So the first worker
//! that needs one starts a pool on threads of its own, and all reach it through a Unix socket. The pool ends when it
//! has been idle, or with its worker, and the next swap starts another. A worker that cannot use the pool logs in itself.

mod server;

use super::slot;
use super::swap::{Reply, Swap};
use super::value::Address;
use crate::db::Wait;
use crate::error::{Error, Failure, Result};
use crate::net::{self, Socket};
use crate::settings::{Database, Server};
use crate::site::{self, Site};
use crate::sys::clock::Deadline;
use rustix::net::sockopt::socket_peercred;
use rustix::net::{Shutdown, SocketAddrUnix};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

/// A pool greets at once, however busy its connections are. One that has not by now is in a process that was stopped.
const MAX_WAIT_FOR_A_GREETING: Duration = Duration::from_millis(500);
/// A pool may end under a worker, and so may the next.
const TRIES: usize = 3;

#[derive(Serialize, Deserialize)]
struct Request {
    address: Address,
    swap: Option<Swap>,
    time_left: Duration,
    /// Which of the database's addresses a new connection tries first.
    first_node: usize,
}

/// A reply, with the index of the database's address that gave it.
type Response = std::result::Result<(Reply, usize), (Failure, String)>;

/// None if the worker has to use a connection of its own. The swap may have been stored even so.
pub fn exchange(
    site: &Site,
    database: &Database,
    wait: Wait,
    address: Address,
    swap: Option<&Swap>,
) -> Option<Result<Reply>> {
    let store = &site.store;
    let Database::Server(server) = database else {
        return None;
    };
    if !site.is_long_lived.get() {
        return None;
    }
    let deadline = wait.deadline();
    let generation = store.get(slot::POOL_GENERATION);
    let name = name_of_the_socket(site, generation);
    // All workers then go on to a pool of another name.
    let abandon_the_name = || store.set(slot::POOL_GENERATION, generation.wrapping_add(1));
    for tries in 1..=TRIES {
        let request = Request {
            address,
            swap: swap.cloned(),
            time_left: deadline.left(),
            first_node: store.get(site::slot::DATABASE_ADDRESS) as usize,
        };
        let mut socket = match hand_in(site, server, &name, &request) {
            Ok(socket) => socket,
            Err(cause) if cause.kind() == io::ErrorKind::TimedOut => {
                if wait.is_fair(request.time_left) {
                    abandon_the_name();
                }
                return None;
            }
            // A forked child or another user has it.
            Err(cause) if cause.kind() == io::ErrorKind::AddrInUse && tries == TRIES => {
                abandon_the_name();
                return None;
            }
            Err(_) => continue,
        };
        // The pool gives up a little after the deadline, and says why.
        socket.deadline = deadline.plus(deadline.left() / 3);
        match receive::<Response>(&mut socket) {
            Ok(Ok((reply, node))) => {
                store.set(site::slot::DATABASE_ADDRESS, node as u64);
                return Some(Ok(reply));
            }
            Ok(Err((failure, message))) => return Some(Err(Error::database(failure, message))),
            Err(_) if deadline.passed() => return Some(Err(Wait::used_up())),
            Err(_) => {}
        }
    }
    None
}

/// Gives the request to the pool, which is started if there is none.
fn hand_in(
    site: &Site,
    server: &Server,
    name: &str,
    request: &Request,
) -> io::Result<Socket<OwnedFd>> {
    let address = SocketAddrUnix::new_abstract_name(name.as_bytes())?;
    let deadline = Deadline::after(MAX_WAIT_FOR_A_GREETING.min(request.time_left / 2));
    let stream = net::connect_locally(&address, deadline).or_else(|cause| {
        if cause.kind() == io::ErrorKind::TimedOut {
            return Err(cause);
        }
        // If it cannot start one, another worker may have been quicker.
        let started = server::start(name, server, &site.settings.table_prefix);
        net::connect_locally(&address, deadline).map_err(|cause| started.err().unwrap_or(cause))
    })?;
    require_same_user(&stream)?;
    let mut socket = Socket { stream, deadline };
    send(&mut socket, request)?;
    socket.read_exact(&mut [0])?;
    Ok(socket)
}

/// It is an abstract name, which leaves no file behind. Workers share a pool only if all that goes into it is the same.
fn name_of_the_socket(site: &Site, generation: u64) -> String {
    let setting = |name| site.settings.raw.get(name);
    let user = rustix::process::geteuid().as_raw();
    let url = ["database", "database_password_file", "table_prefix"].map(setting);
    let all = format!("{} {generation} {user} {url:?}", env!("CARGO_PKG_VERSION"));
    let digest = u128::from_le_bytes(site.store.digest(all.as_bytes()));
    format!("tally-{digest:032x}")
}

/// Any user of the machine can connect to an abstract name, or take it.
fn require_same_user(socket: impl AsFd) -> io::Result<()> {
    if socket_peercred(socket)?.uid != rustix::process::geteuid() {
        return Err(io::ErrorKind::AddrInUse.into());
    }
    Ok(())
}

/// Each side sends one message, and then shuts its direction down.
fn send(socket: &mut Socket<OwnedFd>, message: &impl Serialize) -> io::Result<()> {
    socket.write_all(&postcard::to_stdvec(message).map_err(io::Error::other)?)?;
    Ok(rustix::net::shutdown(&socket.stream, Shutdown::Write)?)
}

fn receive<T: DeserializeOwned>(socket: &mut Socket<OwnedFd>) -> io::Result<T> {
    let mut bytes = Vec::with_capacity(4096);
    socket.read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
