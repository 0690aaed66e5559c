//! All that a host can do to a shared window, as data that any host can apply.
//!
//! A window's value holds its count and its end, and then the terms by which an operator can find it.

use super::rule::{Answer, Hit, Window};
use super::{DIGEST_BYTES, ShortDigest};
use crate::cluster::swap::VERSION_BYTES;
use crate::cluster::{Decision, Operation};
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

impl Operation for OnWindow {
    /// None after a clearing.
    type Answer = Option<Answer>;

    fn apply(&self, value: &[u8], now: UnixMillis) -> Result<Decision<Option<Answer>>> {
        let (window, terms) = parts_of(value)?;
        Ok(match self {
            Self::Hit(hit) => hit.apply(window, terms, now),
            Self::Clear => Decision {
                answer: None,
                change: (window != Window::NONE).then(|| (Vec::new(), now)),
            },
        })
    }

    fn lasts(&self) -> Option<Seconds> {
        match self {
            Self::Hit(shared) if shared.hit.by == 0 && shared.own_count == 0 => None,
            Self::Hit(shared) => Some(shared.hit.period),
            Self::Clear => Some(Seconds::ZERO),
        }
    }
}

impl SharedHit {
    fn apply(
        &self,
        before: Window,
        terms_before: &[ShortDigest],
        back_ends_time: UnixMillis,
    ) -> Decision<Option<Answer>> {
        let now = self.frozen_at.unwrap_or(back_ends_time);
        let own = Window {
            count: self.own_count,
            ends_at: now + self.own_time_left,
        };
        let answer = before.joined_with(own, now).hit(self.hit, now);
        let terms = if before.is_open(now) && !self.has_name {
            terms_before
        } else {
            &self.terms
        };
        let is_changed = answer.window != before || terms != terms_before;
        let matters = before.is_open(now) || answer.window.is_open(now);
        let change = || {
            (
                value_of(answer.window, terms),
                back_ends_time + answer.time_left(),
            )
        };
        Decision {
            answer: Some(answer),
            change: (is_changed && matters).then(change),
        }
    }
}

fn value_of(window: Window, terms: &[ShortDigest]) -> Vec<u8> {
    let (count, ends_at) = (window.count.to_le_bytes(), window.ends_at.0.to_le_bytes());
    [&count, &ends_at, terms.as_flattened()].concat()
}

/// A value's window, and its terms.
fn parts_of(value: &[u8]) -> Result<(Window, &[ShortDigest])> {
    if ![0, VERSION_BYTES].contains(&(value.len() % DIGEST_BYTES)) {
        return Err(foreign_value());
    }
    let (terms, _version) = value.get(WINDOW_BYTES..).unwrap_or_default().as_chunks();
    Ok((window_in(value), terms))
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
