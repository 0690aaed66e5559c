//! Fetches pages of the site's own hosts. Redirects are followed here, so that each target is checked against the
//! settings.

use super::address::permit;
use super::document::Document;
use super::text::text;
use super::timeout_streak::TimeoutStreak;
use crate::db::WaitBudget;
use crate::net::http;
use crate::settings::Expiry;
use crate::sys::clock::Deadline;
use std::cell::Cell;
use std::time::Duration;
use url::Url;

pub const MAX_PAGE_BYTES: u64 = 4 << 20;
const MAX_REDIRECTS: usize = 5;
const USER_AGENT: &str = concat!(
    "Tally/",
    env!("CARGO_PKG_VERSION"),
    " (page expiry checker)"
);

/// How long one page may take, redirects included.
pub fn page_timeout(budget: WaitBudget) -> Duration {
    if budget == WaitBudget::Page {
        Duration::from_secs(2)
    } else {
        Duration::from_secs(10)
    }
}

pub enum Fetched {
    Found(Box<Document>, RedirectChain),
    /// 404 or 410.
    Gone,
}

/// The requests that lead to one page. The deadline and the limits cover all its redirects and refreshes together.
pub struct RedirectChain {
    /// The address that was asked for.
    pub start: Url,
    /// Whether a redirect on the way was temporary, so that the page is still at its own address.
    pub has_temporary_redirect: bool,
    redirects: usize,
    deadline: Deadline,
    max_bytes: u64,
}

pub struct Fetcher<'a> {
    client: http::Client,
    settings: &'a Expiry,
    /// For one page, redirects included.
    timeout: Duration,
    pub timeouts: Cell<TimeoutStreak>,
    /// Whether any fetch has timed out.
    pub has_timed_out: Cell<bool>,
}

impl<'a> Fetcher<'a> {
    pub fn new(settings: &'a Expiry, timeout: Duration) -> Self {
        Self {
            client: http::Client::new(USER_AGENT),
            settings,
            timeout,
            timeouts: Cell::new(TimeoutStreak::NONE),
            has_timed_out: Cell::new(false),
        }
    }

    /// An error says why the page could not be fetched, as a clause such as "the server answered 500".
    pub fn fetch(&self, url: &Url, max_bytes: u64) -> Result<Fetched, String> {
        permit(self.settings, url)?;
        let chain = RedirectChain {
            start: url.clone(),
            has_temporary_redirect: false,
            redirects: 0,
            deadline: Deadline::after(self.timeout),
            max_bytes,
        };
        self.get(url, chain)
    }

    /// Fetches the target of a redirect or refresh that was found at `from`.
    pub fn follow(
        &self,
        from: &Url,
        target: &str,
        mut chain: RedirectChain,
    ) -> Result<Fetched, String> {
        let url = from
            .join(target)
            .map_err(|cause| format!("a bad redirect: {cause}"))?;
        chain.redirects += 1;
        if chain.redirects > MAX_REDIRECTS {
            return Err(format!("it redirects more than {MAX_REDIRECTS} times"));
        }
        permit(self.settings, &url).map_err(|why| format!("it redirects to {url}, and {why}"))?;
        self.get(&url, chain)
    }

    fn get(&self, url: &Url, chain: RedirectChain) -> Result<Fetched, String> {
        let origin = url.origin().ascii_serialization();
        let timeouts = self.timeouts.get();
        timeouts.permit(&origin)?;

        let deadline = chain.deadline;
        let answer = self.client.get(url.as_str(), deadline);
        if answer.is_err() && deadline.passed() {
            self.timeouts.set(timeouts.after_time_out(&origin));
        } else {
            self.timeouts.set(timeouts.after_answer(&origin));
        }

        let fetched = answer.and_then(|response| self.read(url, response, chain));
        match fetched {
            Err(_) if deadline.passed() => {
                self.has_timed_out.set(true);
                Err(format!(
                    "it ran into the timeout of {:.0} s",
                    self.timeout.as_secs_f64()
                ))
            }
            fetched => fetched,
        }
    }

    fn read(
        &self,
        url: &Url,
        response: ureq::http::Response<ureq::Body>,
        mut chain: RedirectChain,
    ) -> Result<Fetched, String> {
        let (head, body) = response.into_parts();
        let location = head.headers.get("location");
        match (head.status.as_u16(), location) {
            (404 | 410, _) => Ok(Fetched::Gone),
            (status @ (301 | 302 | 303 | 307 | 308), Some(target)) => {
                drop(body);
                let is_permanent = matches!(status, 301 | 308);
                if !is_permanent {
                    chain.has_temporary_redirect = true;
                }
                self.follow(url, &text(target.as_bytes()), chain)
            }
            // The other successes carry no page, or only a part of one.
            (200 | 201 | 203, _) => {
                let body = body.into_reader();
                let document = Document::read(url.clone(), &head.headers, body, chain.max_bytes)?;
                Ok(Fetched::Found(Box::new(document), chain))
            }
            (status, _) => Err(format!("the server answered {status}")),
        }
    }
}
