//! All that a host can do to a shared window, as data that any host can apply.
//!
//! A window's value holds its count and its end, and then the terms by which an operator can find it.

use super::rule::{Answer, Hit, Window};
use super::{DIGEST_BYTES, ShortDigest};
use crate::cluster::swap::VERSION_BYTES;
use crate::cluster::{Applied, Operation};
use crate::error::Result;
use crate::features::limits::shared::operation::foreign_value;
use crate::time::{Millis, Seconds, UnixMillis};
use serde::{Deserialize, Serialize};

const WINDOW_BYTES: usize = 16;

#[derive(Serialize, Deserialize)]
pub enum OnWindow {
    Hit(SharedHit),
    Clear,
}

#[derive(Serialize, Deserialize)]
pub struct SharedHit {
    pub hit: Hit,
    /// The hits that the host has counted alone, and how much longer they count.
    pub own_count: i64,
    pub own_time_left: Millis,
    pub terms: Vec<ShortDigest>,
    /// The terms have the limiter's name, and so replace those of an open window.
    pub has_name: bool,
    /// A test's time, in place of the back end's.
    pub frozen_at: Option<UnixMillis>,
}

#[derive(Clone, PartialEq)]
pub struct SharedWindow {
    window: Window,
    terms: Vec<ShortDigest>,
}

impl Operation for OnWindow {
    type State = SharedWindow;
    /// None after a clearing.
    type Answer = Option<Answer>;

    fn decode(&self, value: &[u8]) -> Result<SharedWindow> {
        if ![0, VERSION_BYTES].contains(&(value.len() % DIGEST_BYTES)) {
            return Err(foreign_value());
        }
        let (terms, _version) = value.get(WINDOW_BYTES..).unwrap_or_default().as_chunks();
        Ok(SharedWindow {
            window: window_in(value),
            terms: terms.into(),
        })
    }

    fn encode(&self, shared: &SharedWindow) -> Vec<u8> {
        let Window { count, ends_at } = shared.window;
        [
            &count.to_le_bytes(),
            &ends_at.0.to_le_bytes(),
            shared.terms.as_flattened(),
        ]
        .concat()
    }

    fn apply(&self, shared: &mut SharedWindow, now: UnixMillis) -> Applied<Option<Answer>> {
        let answer = match self {
            Self::Hit(hit) => Some(hit.apply(shared, hit.frozen_at.unwrap_or(now))),
            Self::Clear => {
                shared.window = Window::NONE;
                shared.terms.clear();
                None
            }
        };
        let expires_at = now + answer.map_or(Millis::ZERO, Answer::time_left);
        Applied { answer, expires_at }
    }

    fn lasts(&self) -> Option<Seconds> {
        match self {
            Self::Hit(shared) if shared.hit.by == 0 && shared.own_count == 0 => None,
            Self::Hit(shared) => Some(
                shared
                    .own_time_left
                    .seconds_rounded_up()
                    .max(shared.hit.period),
            ),
            Self::Clear => Some(Seconds::ZERO),
        }
    }
}

impl SharedHit {
    fn apply(&self, shared: &mut SharedWindow, now: UnixMillis) -> Answer {
        let own = Window {
            count: self.own_count,
            ends_at: now + self.own_time_left,
        };
        let was_open = shared.window.is_open(now);
        let answer = shared.window.joined_with(own, now).hit(self.hit, now);
        if was_open || answer.window.is_open(now) {
            shared.window = answer.window;
            if self.has_name || !was_open {
                shared.terms.clone_from(&self.terms);
            }
        }
        answer
    }
}

pub fn window_in(value: &[u8]) -> Window {
    match value.as_chunks().0 {
        &[count, ends_at, ..] => Window {
            count: i64::from_le_bytes(count),
            ends_at: UnixMillis(i64::from_le_bytes(ends_at)),
        },
        _ => Window::NONE,
    }
}
