//! Fetches pages of the site's own hosts. Redirects are followed here, so that each stop is checked.

use super::address::permit;
use super::document::Document;
use super::silence::Silence;
use super::text::text;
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
    max_bytes: u64,
}

pub struct Fetcher<'a> {
    client: http::Client,
    settings: &'a Expiry,
    /// For one page, redirects included.
    timeout: Duration,
    pub silence: Cell<Silence>,
    /// Whether any fetch has used up its time.
    pub has_timed_out: Cell<bool>,
}

impl<'a> Fetcher<'a> {
    pub fn new(settings: &'a Expiry, timeout: Duration) -> Self {
        Self {
            client: http::Client::new(USER_AGENT),
            settings,
            timeout,
            silence: Cell::new(Silence::NONE),
            has_timed_out: Cell::new(false),
        }
    }

    /// An error says why the page could not be had, as the end of a sentence about it.
    pub fn fetch(&self, url: &Url, max_bytes: u64) -> Result<Fetched, String> {
        permit(self.settings, url)?;
        let trip = Trip {
            start: url.clone(),
            is_detour: false,
            redirects: 0,
            deadline: Deadline::after(self.timeout),
            max_bytes,
        };
        self.get(url, trip)
    }

    /// Goes on from the address `from` to the target of its redirect or refresh.
    pub fn follow(&self, from: &Url, target: &str, mut trip: Trip) -> Result<Fetched, String> {
        let url = from
            .join(target)
            .map_err(|cause| format!("a bad redirect: {cause}"))?;
        trip.redirects += 1;
        if trip.redirects > MAX_REDIRECTS {
            return Err(format!("it redirects more than {MAX_REDIRECTS} times"));
        }
        permit(self.settings, &url).map_err(|why| format!("it redirects to {url}, and {why}"))?;
        self.get(&url, trip)
    }

    fn get(&self, url: &Url, trip: Trip) -> Result<Fetched, String> {
        let origin = url.origin().ascii_serialization();
        let silence = self.silence.get();
        silence.permit(&origin)?;

        let deadline = trip.deadline;
        let answer = self.client.get(url.as_str(), deadline);
        if answer.is_err() && deadline.passed() {
            self.silence.set(silence.after_time_out(&origin));
        } else {
            self.silence.set(silence.after_answer(&origin));
        }

        let fetched = answer.and_then(|response| self.read(url, response, trip));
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
        mut trip: Trip,
    ) -> Result<Fetched, String> {
        let (head, body) = response.into_parts();
        let location = head.headers.get("location");
        match (head.status.as_u16(), location) {
            (404 | 410, _) => Ok(Fetched::Gone),
            (status @ (301 | 302 | 303 | 307 | 308), Some(target)) => {
                drop(body);
                let is_permanent = matches!(status, 301 | 308);
                if !is_permanent {
                    trip.is_detour = true;
                }
                self.follow(url, &text(target.as_bytes()), trip)
            }
            // The other successes carry no page, or only a part of one.
            (200 | 201 | 203, _) => {
                let body = body.into_reader();
                let document = Document::read(url.clone(), &head.headers, body, trip.max_bytes)?;
                Ok(Fetched::Found(Box::new(document), trip))
            }
            (status, _) => Err(format!("the server answered {status}")),
        }
    }
}
