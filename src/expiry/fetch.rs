//! Fetches pages of the site's own hosts. Redirects are followed here, so that each stop is checked.

use super::address::permit;
use super::document::Document;
use crate::settings::Expiry;
use crate::sys::clock::Deadline;
use std::time::Duration;
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{NextTimeout, time};
use url::Url;

pub const MOST_PAGE_BYTES: u64 = 4 << 20;
const MOST_REDIRECTS: usize = 5;

pub enum Fetched {
    Found(Box<Document>, Trip),
    /// 404 or 410.
    Gone,
}

/// The way to one page. Its bounds hold for all redirects and refreshes together.
pub struct Trip {
    /// The address that was asked for.
    pub start: Url,
    /// Whether a redirect on the way was temporary, so that the page is still at its own address.
    pub is_detour: bool,
    redirects: usize,
    deadline: Deadline,
    most_bytes: u64,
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
        permit(self.settings, url)?;
        let trip = Trip {
            start: url.clone(),
            is_detour: false,
            redirects: 0,
            deadline: Deadline::after(self.timeout),
            most_bytes,
        };
        self.get(url, trip)
    }

    /// Goes on from the address `from` to the target of its redirect or refresh.
    pub fn follow(&self, from: &Url, target: &str, mut trip: Trip) -> Result<Fetched, String> {
        let url = from
            .join(target)
            .map_err(|cause| format!("a bad redirect: {cause}"))?;
        trip.redirects += 1;
        if trip.redirects > MOST_REDIRECTS {
            return Err(format!("it redirects more than {MOST_REDIRECTS} times"));
        }
        permit(self.settings, &url).map_err(|why| format!("it redirects to {url}, and {why}"))?;
        self.get(&url, trip)
    }

    fn get(&self, url: &Url, mut trip: Trip) -> Result<Fetched, String> {
        let request = self
            .agent
            .get(url.as_str())
            .header("Cache-Control", "no-cache");
        let response = request
            .config()
            .timeout_global(Some(trip.deadline.left()))
            .build()
            .call()
            .map_err(|cause| cause.to_string())?;
        let (head, body) = response.into_parts();
        let location = head.headers.get("location");
        match (head.status.as_u16(), location) {
            (404 | 410, _) => Ok(Fetched::Gone),
            (status @ (301 | 302 | 303 | 307 | 308), Some(target)) => {
                drop(body);
                trip.is_detour |= ![301, 308].contains(&status);
                self.follow(url, &super::text(target.as_bytes()), trip)
            }
            // The other successes carry no page, or only a part of one.
            (200 | 201 | 203, _) => {
                let body = body.into_reader();
                let document = Document::read(url.clone(), &head.headers, body, trip.most_bytes)?;
                Ok(Fetched::Found(Box::new(document), trip))
            }
            (status, _) => Err(format!("the server answered {status}")),
        }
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
