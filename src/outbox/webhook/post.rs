//! One request to a webhook, and what its answer means.

use super::payload::payload;
use super::reply::ServiceError;
use crate::net::http::{self, Client};
use crate::outbox::{Message, Outcome};
use crate::settings::{Service, Target};
use crate::sys::clock::{Clock, Deadline};
use crate::time::{Seconds, UnixTime};
use std::io::Read;
use std::time::Duration;
use ureq::http::{Response, StatusCode};

/// For all of one request, from the name look-up to the answer.
pub const MAX_REQUEST: Duration = Duration::from_secs(10);
const MAX_RETRY_AFTER: Seconds = Seconds::DAY;
/// Discord lists each fault of a request, and its code is read only from a reply that is whole.
const MAX_REPLY_BYTES: u64 = 16 << 10;

pub struct Answer {
    pub outcome: Outcome,
    /// The service asks for fewer requests, and says nothing against the message.
    pub is_rate_limit: bool,
    pub retry_after: Option<Seconds>,
    /// The address is of no more use. Discord bars a host that goes on trying such a one.
    pub is_gone: bool,
}

pub struct Poster<'a> {
    client: Client,
    target: &'a Target,
    site_name: &'a str,
}

impl<'a> Poster<'a> {
    pub fn new(target: &'a Target, site_name: &'a str) -> Self {
        Self {
            client: Client::new(concat!("Tally/", env!("CARGO_PKG_VERSION"))),
            target,
            site_name,
        }
    }

    pub fn post(&self, message: &Message) -> Answer {
        let mut url = self.target.url.clone();
        if self.target.service == Service::Discord {
            // Without this, Discord answers before it knows whether the message was saved.
            let others = self
                .target
                .url
                .query_pairs()
                .filter(|(name, _)| name != "wait");
            url.query_pairs_mut()
                .clear()
                .extend_pairs(others)
                .append_pair("wait", "true");
        }
        let payload = payload(self.target.service, self.site_name, message);
        let deadline = Deadline::after(MAX_REQUEST);
        match self.client.post(
            &url,
            payload.content_type,
            payload.body.as_bytes(),
            deadline,
        ) {
            Ok(response) => self.understand(response),
            Err(cause) => Answer {
                outcome: Outcome::Deferred(without_the_host(self.target, &cause)),
                is_rate_limit: false,
                retry_after: None,
                is_gone: false,
            },
        }
    }

    fn understand(&self, response: Response<ureq::Body>) -> Answer {
        let status = response.status();
        let header = response.headers().get("Retry-After");
        let in_header =
            header.and_then(|value| retry_after(value.to_str().ok()?, Clock::REAL.now()));
        let mut reply = Vec::new();
        if !status.is_success() {
            // The status is the answer, whether or not the rest comes.
            let _ = response
                .into_body()
                .into_reader()
                .take(MAX_REPLY_BYTES)
                .read_to_end(&mut reply);
        }
        let reply = String::from_utf8_lossy(&reply);
        let reason = status.canonical_reason().unwrap_or_default();
        let mut said = format!("{} {reason}", status.as_u16())
            .trim_end()
            .to_owned();
        let error = ServiceError::in_reply(&reply, self.target);
        if let Some(error) = &error {
            said += &format!(" ({error})");
        }
        let is_gone = is_gone(status, error, self.target.service);
        Answer {
            outcome: outcome(status, is_gone, said),
            is_gone,
            is_rate_limit: status == StatusCode::TOO_MANY_REQUESTS,
            retry_after: in_header.or_else(|| retry_after_in_reply(&reply)),
        }
    }
}

/// Connects and verifies the certificate, and sends nothing.
pub fn reach(target: &Target, deadline: Deadline) -> Result<(), String> {
    http::reach(&target.url, deadline).map_err(|cause| without_the_host(target, &cause))
}

/// With some services the host's name is the whole secret.
fn without_the_host(target: &Target, cause: &str) -> String {
    match target.url.host_str() {
        Some(host) => cause.replace(host, "its host"),
        None => cause.into(),
    }
}

fn is_gone(status: StatusCode, error: Option<ServiceError>, service: Service) -> bool {
    match status.as_u16() {
        301 | 308 | 404 | 410 => true,
        // Without the service's own word, it may be a firewall that relents.
        401 | 403 => error.is_some(),
        400 => error.is_some_and(|error| error.is_of_the_address(service)),
        _ => false,
    }
}

fn outcome(status: StatusCode, is_gone: bool, said: String) -> Outcome {
    match status.as_u16() {
        200..300 => Outcome::Sent(said),
        300..400 => Outcome::Blocked(format!("{said}, and redirects are not followed")),
        400 | 413 | 422 if !is_gone => Outcome::Refused(said),
        408 | 425 | 429 | 500.. => Outcome::Deferred(said),
        _ => Outcome::Blocked(said),
    }
}

/// The header holds seconds, or a date.
fn retry_after(header: &str, now: UnixTime) -> Option<Seconds> {
    if let Ok(seconds) = header.trim().parse() {
        return wait_of(seconds);
    }
    let date = httpdate::parse_http_date(header.trim()).ok()?;
    let time = date.duration_since(std::time::UNIX_EPOCH).ok()?;
    wait_of(time.as_secs_f64() - now.0 as f64)
}

/// Discord gives it there too.
fn retry_after_in_reply(reply: &str) -> Option<Seconds> {
    let object: serde_json::Value = serde_json::from_str(reply).ok()?;
    wait_of(object["retry_after"].as_f64()?)
}

/// None for no wait at all, which would have Tally ask again and again.
fn wait_of(seconds: f64) -> Option<Seconds> {
    (seconds > 0.0).then(|| Seconds(seconds.ceil() as i64).min(MAX_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_read_in_each_form_and_bounded() {
        let noon = UnixTime(1_781_697_600);
        for (header, seconds) in [
            ("30", Some(30)),
            (" 0.25 ", Some(1)),
            ("Wed, 17 Jun 2026 12:02:00 GMT", Some(120)),
            ("Wed, 17 Jun 2026 11:00:00 GMT", None),
            ("99999999999999999999", Some(86_400)),
            ("0", None),
            ("-5", None),
            ("NaN", None),
            ("soon", None),
        ] {
            assert_eq!(retry_after(header, noon), seconds.map(Seconds), "{header}");
        }
        assert_eq!(
            retry_after_in_reply(r#"{"retry_after": 64.57}"#),
            Some(Seconds(65))
        );
    }
}
