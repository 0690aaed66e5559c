//! The pool's threads: one that takes requests, and one for each connection. None calls PHP or touches the store.

use super::{MAX_WAIT_FOR_A_GREETING, Request, Response, receive, require_same_user, send};
use crate::cluster::shared_row;
use crate::cluster::swap::Reply;
use crate::db::{Db, Wait};
use crate::error::{Failure, Result, unless_it_panics};
use crate::net::Socket;
use crate::settings::Server;
use crate::sys::clock::Deadline;
use crate::sys::thread;
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use std::collections::VecDeque;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// With one more for its flush, each of twenty hosts then takes 4 of the 100 that PostgreSQL allows by default.
const MAX_CONNECTIONS: usize = 3;
/// Less than the server's `wait_timeout` for Tally's sessions.
const MAX_IDLE: Duration = Duration::from_secs(8);
/// Only a new connection finds out that a name leads to another server, or that the server has become a replica.
const MAX_AGE: Duration = Duration::from_secs(60);

struct Pool {
    server: Server,
    table_prefix: String,
    queue: Mutex<Queue>,
    has_work: Condvar,
}

#[derive(Default)]
struct Queue {
    /// The workers that wait, each with when it came.
    clients: VecDeque<(Socket<OwnedFd>, Instant)>,
    threads: usize,
    idle_threads: usize,
}

/// A connection, and when it was made.
type Kept = Option<(Db, Instant)>;

/// Fails if another process has the name.
pub fn start(name: &str, server: &Server, table_prefix: &str) -> io::Result<()> {
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name)?)?;
    set_socket_timeout(&listener, Timeout::Recv, Some(MAX_IDLE))?;
    let pool = Arc::new(Pool {
        server: server.clone(),
        table_prefix: table_prefix.into(),
        queue: Mutex::default(),
        has_work: Condvar::new(),
    });
    thread::start(move || {
        while let Ok((client, _)) = listener.accept() {
            // A client that is turned away logs in itself.
            let _ = pool.admit(client.into());
        }
        // A forked child may have the socket too, and would never answer.
        let _ = rustix::net::shutdown(&listener, rustix::net::Shutdown::Both);
    })
}

impl Pool {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn admit(self: &Arc<Self>, stream: OwnedFd) -> io::Result<()> {
        require_same_user(&stream)?;
        let deadline = Deadline::after(MAX_WAIT_FOR_A_GREETING);
        let mut client = Socket { stream, deadline };
        client.write_all(&[0])?;

        let mut queue = self.queue();
        if queue.clients.len() >= queue.idle_threads && queue.threads < MAX_CONNECTIONS {
            let pool = self.clone();
            thread::start(move || pool.serve())?;
            queue.threads += 1;
        }
        queue.clients.push_back((client, Instant::now()));
        drop(queue);
        self.has_work.notify_one();
        Ok(())
    }

    fn serve(&self) {
        let mut kept = None;
        while let Some((mut client, came_at)) = self.next_client() {
            client.deadline = Deadline::after(MAX_WAIT_FOR_A_GREETING);
            let Ok(request) = receive(&mut client) else {
                continue;
            };
            let response = self.respond(&mut kept, &request, came_at);
            client.deadline = Deadline::after(MAX_WAIT_FOR_A_GREETING);
            // The worker may have given up.
            let _ = send(&mut client, &response);
        }
    }

    /// None if the thread has been idle for long enough to end.
    fn next_client(&self) -> Option<(Socket<OwnedFd>, Instant)> {
        let mut queue = self.queue();
        queue.idle_threads += 1;
        let waited = self
            .has_work
            .wait_timeout_while(queue, MAX_IDLE, |queue| queue.clients.is_empty());
        let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        queue.idle_threads -= 1;
        let client = queue.clients.pop_front();
        queue.threads -= usize::from(client.is_none());
        client
    }

    fn respond(&self, kept: &mut Kept, request: &Request, came_at: Instant) -> Response {
        let time_left = request.time_left.saturating_sub(came_at.elapsed());
        let wait = Wait {
            end: Some(Deadline::after(time_left)),
            ..Wait::for_each_answer(self.server.options.timeout)
        };
        let outcome = match time_left {
            Duration::ZERO => Err(Wait::used_up()),
            _ => unless_it_panics(|| self.exchange(kept, request, wait)).flatten(),
        };
        outcome.map_err(|error| (error.failure().unwrap_or(Failure::Away), error.to_string()))
    }

    /// A kept connection that the server has closed is no outage. The request is sent again on a new one.
    fn exchange(&self, kept: &mut Kept, request: &Request, wait: Wait) -> Result<(Reply, usize)> {
        let mut earlier = kept
            .take()
            .filter(|(_, made_at)| made_at.elapsed() < MAX_AGE);
        loop {
            let is_new = earlier.is_none();
            let (mut db, made_at) = match earlier.take() {
                Some(earlier) => earlier,
                None => {
                    let db = Db::connect_to(&self.server, wait, request.first_node)?;
                    (db.with_prefix(&self.table_prefix), Instant::now())
                }
            };
            db.reuse(wait);
            let reply = shared_row::exchange(&mut db, request.address, request.swap.as_ref());
            let outcome = reply.map(|reply| (reply, db.address));
            if db.is_connected() {
                *kept = Some((db, made_at));
                return outcome;
            }
            if is_new || !wait.is_fair(wait.deadline().left()) {
                return outcome;
            }
        }
    }
}
