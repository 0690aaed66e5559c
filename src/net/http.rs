//! HTTP requests that end at a deadline: look-up, connect, TLS handshake, head and body together.

use crate::sys::clock::Deadline;
use parking_lot::Mutex;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;
use ureq::config::Config;
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NativeTlsConnector, NextTimeout, Transport,
};

const HTTP_PORT: u16 = 80;
const HTTPS_PORT: u16 = 443;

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
        let deadline = Arc::new(Mutex::new(Deadline::after(Duration::ZERO)));
        let tcp = TcpConnector {
            deadline: deadline.clone(),
        };
        let connector = tcp.chain(NativeTlsConnector::default());
        Self {
            agent: ureq::Agent::with_parts(config, connector, LeftToTheConnector),
            deadline,
        }
    }

    /// The deadline also holds for reading the body.
    pub fn get(&self, url: &str, deadline: Deadline) -> Result<Response<ureq::Body>, String> {
        *self.deadline.lock() = deadline;
        let request = self.agent.get(url).header("Cache-Control", "no-cache");
        request.call().map_err(|cause| match cause {
            ureq::Error::Io(cause) => cause.to_string(),
            cause => cause.to_string(),
        })
    }
}

/// The deadline of the request under way. The crate's own time-outs start again with each byte of a TLS handshake.
///
/// The lock is there because the crate wants a connector that threads could share. Only the client's own thread takes
/// it, to copy the value, so nobody waits for it and no fork finds it held.
type SharedDeadline = Arc<Mutex<Deadline>>;

/// A resolver that looks nothing up, since [`TcpConnector`] does that within the deadline.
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
struct TcpConnector {
    deadline: SharedDeadline,
}

impl Connector for TcpConnector {
    type Out = Connection;

    fn connect(
        &self,
        details: &ConnectionDetails,
        _: Option<()>,
    ) -> Result<Option<Connection>, ureq::Error> {
        let host = details.uri.host().unwrap_or_default();
        let usual_port = if details.needs_tls() {
            HTTPS_PORT
        } else {
            HTTP_PORT
        };
        let port = details.uri.port_u16().unwrap_or(usual_port);
        let deadline = *self.deadline.lock();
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
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            // The socket's time-out has run out, so the next round will find no time left.
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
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

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;

    /// Starts a server for one request, and returns its URL.
    fn serve(respond: impl FnOnce(TcpStream) + Send + 'static) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let (stream, _) = listener.accept().unwrap();
            for line in BufReader::new(&stream).lines() {
                if line.unwrap().is_empty() {
                    break;
                }
            }
            respond(stream);
        });
        url
    }

    #[test]
    fn a_redirect_is_returned_and_not_followed() {
        let url = serve(|mut stream| {
            let response = "HTTP/1.1 302 Found\r\nLocation: /other\r\nContent-Length: 2\r\n\r\nhi";
            stream.write_all(response.as_bytes()).unwrap();
        });
        let deadline = Deadline::after(Duration::from_secs(30));
        let mut response = Client::new("test").get(&url, deadline).unwrap();
        assert_eq!(response.status(), 302);
        assert_eq!(response.body_mut().read_to_string().unwrap(), "hi");
    }

    #[test]
    fn a_server_that_drips_does_not_outlast_the_deadline() {
        let url = serve(|mut stream| {
            let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nSlow: ");
            for _ in 0..1000 {
                if stream.write_all(b"x").is_err() {
                    return;
                }
                std::thread::sleep(Duration::from_millis(10));
            }
        });
        let deadline = Deadline::after(Duration::from_millis(100));
        let error = Client::new("test").get(&url, deadline).unwrap_err();
        assert_eq!(error, "it did not answer in time");
    }
}
