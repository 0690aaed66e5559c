//! HTTP requests that end at a deadline: look-up, connect, TLS handshake, head and body together.

use crate::sys::clock::Deadline;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use ureq::config::Config;
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NativeTlsConnector, NextTimeout, Transport,
};

/// It follows no redirect and uses no proxy, so it goes only where its caller says.
pub struct Client {
    agent: ureq::Agent,
    deadline: SharedDeadline,
}

impl Client {
    pub fn new(user_agent: &str) -> Self {
        let tls = TlsConfig::builder()
            .provider(TlsProvider::NativeTls)
            .root_certs(RootCerts::PlatformVerifier)
            .build();
        let config = Config::builder()
            .tls_config(tls)
            .proxy(None)
            .max_redirects(0)
            .max_idle_connections(0)
            .http_status_as_error(false)
            .user_agent(user_agent)
            .build();
        let deadline = SharedDeadline(Arc::new(Mutex::new(Deadline::after(Duration::ZERO))));
        let connector = TcpConnector(deadline.clone()).chain(NativeTlsConnector::default());
        Self {
            agent: ureq::Agent::with_parts(config, connector, LeftToTheConnector),
            deadline,
        }
    }

    /// The deadline also holds for reading the body.
    pub fn get(&self, url: &str, deadline: Deadline) -> Result<Response<ureq::Body>, String> {
        self.deadline.set(deadline);
        let request = self.agent.get(url).header("Cache-Control", "no-cache");
        request.call().map_err(|cause| match cause {
            ureq::Error::Io(cause) => cause.to_string(),
            cause => cause.to_string(),
        })
    }
}

/// That of the request under way. The crate's own time-outs start again with each byte of a TLS handshake.
#[derive(Debug, Clone)]
struct SharedDeadline(Arc<Mutex<Deadline>>);

impl SharedDeadline {
    fn get(&self) -> Deadline {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set(&self, deadline: Deadline) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = deadline;
    }
}

#[derive(Debug)]
struct LeftToTheConnector;

impl Resolver for LeftToTheConnector {
    fn resolve(
        &self,
        _: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        Ok(self.empty())
    }
}

#[derive(Debug)]
struct TcpConnector(SharedDeadline);

impl Connector for TcpConnector {
    type Out = Connection;

    fn connect(
        &self,
        details: &ConnectionDetails,
        _: Option<()>,
    ) -> Result<Option<Connection>, ureq::Error> {
        let host = details.uri.host().unwrap_or_default();
        let usual_port = if details.needs_tls() { 443 } else { 80 };
        let port = details.uri.port_u16().unwrap_or(usual_port);
        let deadline = self.0.get();
        let config = details.config;
        Ok(Some(Connection {
            stream: super::connect(host, port, deadline)?,
            buffers: LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size()),
            deadline,
        }))
    }
}

/// It serves one request.
#[derive(Debug)]
struct Connection {
    stream: TcpStream,
    buffers: LazyBuffers,
    deadline: Deadline,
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
            Err(cause)
                if matches!(
                    cause.kind(),
                    io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock
                ) => {}
            outcome => return outcome,
        }
    }
}

impl Transport for Connection {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), ureq::Error> {
        let mut unsent = &self.buffers.output()[..amount];
        while !unsent.is_empty() {
            let sent = until(self.deadline, |left| {
                self.stream.set_write_timeout(Some(left))?;
                self.stream.write(unsent)
            })?;
            unsent = &unsent[sent..];
        }
        Ok(())
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, ureq::Error> {
        let received = until(self.deadline, |left| {
            self.stream.set_read_timeout(Some(left))?;
            self.stream.read(self.buffers.input_append_buf())
        })?;
        self.buffers.input_appended(received);
        Ok(received > 0)
    }

    fn is_open(&mut self) -> bool {
        false // So that it is never kept for another request.
    }
}
