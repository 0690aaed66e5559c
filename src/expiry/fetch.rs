//! Fetches pages of the site's own hosts. Redirects are followed here, so that each stop is checked.

use super::address::permit;
use crate::settings::Expiry;
use crate::sys::clock::Deadline;
use std::io::Read;
use std::time::Duration;
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{NextTimeout, time};
use url::Url;

pub const MOST_PAGE_BYTES: u64 = 4 << 20;
const MOST_REDIRECTS: usize = 5;

pub enum Fetched {
    Body(Vec<u8>),
    /// 404 or 410.
    Gone,
    /// An image, a PDF or the like.
    NoPage,
}

pub struct Fetcher<'a> {
    agent: ureq::Agent,
    settings: &'a Expiry,
    /// For one page, redirects included.
    timeout: Duration,
}

impl<'a> Fetcher<'a> {
    pub fn new(settings: &'a Expiry, timeout: Duration) -> Self {
        let tls = TlsConfig::builder()
            .provider(TlsProvider::NativeTls)
            .root_certs(RootCerts::PlatformVerifier)
            .build();
        let config = ureq::Agent::config_builder()
            .tls_config(tls)
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .user_agent(concat!(
                "Tally/",
                env!("CARGO_PKG_VERSION"),
                " (page expiry checker)"
            ));
        let agent = ureq::Agent::with_parts(
            config.build(),
            ureq::unversioned::transport::DefaultConnector::new(),
            Lookup,
        );
        Self {
            agent,
            settings,
            timeout,
        }
    }

    pub fn fetch(&self, url: &Url, most_bytes: u64) -> Result<Fetched, String> {
        let (mut url, deadline) = (url.clone(), Deadline::after(self.timeout));
        for stop in 0..=MOST_REDIRECTS {
            permit(self.settings, &url).map_err(|why| {
                if stop == 0 {
                    why.into()
                } else {
                    format!("it redirects to {url}, and {why}")
                }
            })?;
            let request = self
                .agent
                .get(url.as_str())
                .header("Cache-Control", "no-cache");
            let mut response = request
                .config()
                .timeout_global(Some(deadline.left()))
                .build()
                .call()
                .map_err(|cause| cause.to_string())?;
            let header = |name| {
                response
                    .headers()
                    .get(name)
                    .map(|value| super::text(value.as_bytes()))
            };
            match (response.status().as_u16(), header("location")) {
                (404 | 410, _) => return Ok(Fetched::Gone),
                (301 | 302 | 303 | 307 | 308, Some(target)) => {
                    url = url
                        .join(&target)
                        .map_err(|cause| format!("a bad redirect: {cause}"))?
                }
                (200, _) => {
                    let kind = header("content-type")
                        .unwrap_or_default()
                        .to_ascii_lowercase();
                    if ["image/", "audio/", "video/", "application/pdf"]
                        .iter()
                        .any(|other| kind.starts_with(other))
                    {
                        return Ok(Fetched::NoPage);
                    }
                    return read_at_most(response.body_mut().as_reader(), most_bytes)
                        .map(Fetched::Body);
                }
                (status, _) => return Err(format!("the server answered {status}")),
            }
        }
        Err(format!("it redirects more than {MOST_REDIRECTS} times"))
    }
}

pub fn read_at_most(reader: impl Read, most: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    reader
        .take(most + 1)
        .read_to_end(&mut bytes)
        .map_err(|cause| cause.to_string())?;
    if bytes.len() as u64 > most {
        Err(format!("it is larger than {} MiB", most >> 20))
    } else {
        Ok(bytes)
    }
}

/// The crate's own resolver starts a thread whenever there is a time-out, and none may live in a PHP worker.
#[derive(Debug)]
struct Lookup;

impl Resolver for Lookup {
    fn resolve(
        &self,
        uri: &ureq::http::Uri,
        config: &ureq::config::Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        DefaultResolver::default().resolve(
            uri,
            config,
            NextTimeout {
                after: time::Duration::NotHappening,
                ..timeout
            },
        )
    }
}
