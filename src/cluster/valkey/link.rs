//! One connection to one node, on which every wait ends at a deadline.

use crate::db::tls_client;
use crate::net::{self, Socket};
use crate::settings::{ClusterStore, Node};
use crate::sys::clock::Deadline;
use crate::sys::thread;
use redis::{Cmd, Parser, RedisResult, Value};
use rustix::net::{Shutdown, SocketAddrUnix};
use rustls::{ClientConnection, StreamOwned};
use std::io::{self, Read, Write};
use std::net::IpAddr;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// A connection is closed once it has been idle for between one and two of these.
const IDLE_CHECK_INTERVAL: Duration = Duration::from_secs(10);

type Plain = Socket<Arc<OwnedFd>>;

enum Stream {
    Plain(Plain),
    Tls(Box<StreamOwned<ClientConnection, Plain>>),
}

/// Dropping one closes the socket and sends nothing, so a forked child may drop its parent's.
pub struct Link {
    stream: Stream,
    parser: Parser,
    /// It has been used since the last check. None until a thread checks.
    is_used: Option<Arc<AtomicBool>>,
}

impl Link {
    pub fn open(store: &ClusterStore, node: &Node, deadline: Deadline) -> RedisResult<Self> {
        let socket: OwnedFd = match &store.options.socket {
            Some(path) => {
                let address = SocketAddrUnix::new(path).map_err(io::Error::from)?;
                net::connect_locally(&address, deadline)?
            }
            None => net::connect(&node.host, node.port, deadline)?.into(),
        };
        let plain = Socket {
            stream: Arc::new(socket),
            deadline,
        };
        let stream = match store.options.tls {
            Some(mode) => {
                let client = tls_client(&store.options, certified_name(store, node), mode)?;
                Stream::Tls(client.handshake_blocking(plain)?.into())
            }
            None => Stream::Plain(plain),
        };
        let mut link = Self {
            stream,
            parser: Parser::new(),
            is_used: None,
        };
        for answer in link.ask_all(&greeting(store)?, deadline)? {
            // The server's own words may repeat the password.
            answer.extract_error().map_err(|refusal| {
                let code = refusal.code().unwrap_or_default();
                io::Error::other(format!(
                    "it refuses the login or the database's number ({code})"
                ))
            })?;
        }
        Ok(link)
    }

    /// Sends the commands together. A server's error is among the answers. After any other, the link is unusable.
    pub fn ask_all(&mut self, commands: &[Cmd], deadline: Deadline) -> RedisResult<Vec<Value>> {
        if let Some(is_used) = &self.is_used {
            is_used.store(true, Relaxed);
        }
        self.socket().deadline = deadline;
        match &mut self.stream {
            Stream::Plain(stream) => exchange(stream, &mut self.parser, commands),
            Stream::Tls(stream) => exchange(stream, &mut self.parser, commands),
        }
    }

    /// An idle worker runs no code, and the server has no timeout for one connection. So a thread ends it.
    pub fn close_when_idle(&mut self) -> io::Result<()> {
        if self.is_used.is_some() {
            return Ok(());
        }
        let is_used = Arc::new(AtomicBool::new(true));
        self.is_used = Some(is_used.clone());
        let socket = Arc::downgrade(&self.socket().stream);
        thread::start(move || {
            while is_used.swap(false, Relaxed) {
                std::thread::sleep(IDLE_CHECK_INTERVAL);
            }
            if let Some(socket) = socket.upgrade() {
                // It fails if the server has closed it already.
                let _ = rustix::net::shutdown(socket, Shutdown::Both);
            }
        })
    }

    fn socket(&mut self) -> &mut Plain {
        match &mut self.stream {
            Stream::Plain(socket) => socket,
            Stream::Tls(stream) => &mut stream.sock,
        }
    }
}

fn exchange(
    stream: &mut (impl Read + Write),
    parser: &mut Parser,
    commands: &[Cmd],
) -> RedisResult<Vec<Value>> {
    let mut bytes = Vec::with_capacity(512);
    for command in commands {
        command.write_packed_command(&mut bytes);
    }
    stream.write_all(&bytes)?;
    stream.flush()?;
    let answers = commands.iter().map(|_| parser.parse_value(&mut *stream));
    answers.collect()
}

fn greeting(store: &ClusterStore) -> io::Result<Vec<Cmd>> {
    let mut commands = Vec::new();
    if store.login.has_password() {
        let user = Some(&store.login.user).filter(|user| !user.is_empty());
        let password = store.login.password().map_err(io::Error::other)?;
        commands.push(redis::cmd("AUTH").arg(user).arg(password).take());
    }
    if store.number != 0 {
        commands.push(redis::cmd("SELECT").arg(store.number).take());
    }
    Ok(commands)
}

/// A managed Cluster may give its nodes by address, and have a certificate for the name in its URL.
fn certified_name<'a>(store: &'a ClusterStore, node: &'a Node) -> &'a str {
    let is_an_address = |node: &Node| node.host.parse::<IpAddr>().is_ok();
    let given = &store.nodes[0];
    if is_an_address(node) && !is_an_address(given) && !store.nodes.contains(node) {
        return &given.host;
    }
    &node.host
}
