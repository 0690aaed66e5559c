//! The rule of a fixed window.

use crate::time::{Millis, Seconds, UnixMillis};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub count: i64,
    pub ends_at: UnixMillis,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Hit {
    /// 0 only reads, and less takes hits back.
    pub by: i64,
    /// The length of the window, if this hit begins one.
    pub period: Seconds,
    /// A count that has reached this refuses the hit.
    pub limit: Option<i64>,
    pub doubt: Doubt,
}

/// Whether the caller may have counted the key by itself. If so nothing is added, and the answer is unsure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Doubt {
    /// The caller has already looked for a count of its own.
    None,
    /// Only if no window is open here. The caller may have begun one, as before Tally was installed.
    IfNoWindow,
    /// Even if a window is open here, since Tally has lately left hits to the caller, as during an outage.
    Always,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Answer {
    /// After the hit.
    pub window: Window,
    pub is_refused: bool,
    /// The caller is to look for a count of its own, and to ask again.
    pub is_unsure: bool,
    /// The time by which it was decided.
    pub now: UnixMillis,
}

impl Window {
    pub const NONE: Self = Self {
        count: 0,
        ends_at: UnixMillis(0),
    };

    pub fn is_open(self, now: UnixMillis) -> bool {
        self.count != 0 && now < self.ends_at
    }

    /// The hits of both, until the later end.
    pub fn joined_with(self, other: Self, now: UnixMillis) -> Self {
        match (self.is_open(now), other.is_open(now)) {
            (_, false) => self,
            (false, true) => other,
            (true, true) => Self {
                count: self.count.saturating_add(other.count),
                ends_at: self.ends_at.max(other.ends_at),
            },
        }
    }

    pub fn hit(self, hit: Hit, now: UnixMillis) -> Answer {
        let is_open = self.is_open(now);
        let before = if is_open { self } else { Self::NONE };
        let is_unsure = hit.doubt == Doubt::Always || (hit.doubt == Doubt::IfNoWindow && !is_open);
        let is_refused = hit.limit.is_some_and(|limit| before.count >= limit);
        let mut window = before;
        if hit.by != 0 && !is_unsure && !is_refused {
            window.count = before.count.saturating_add(hit.by);
            if !is_open {
                window.ends_at = now + hit.period.millis();
            }
        }
        Answer {
            window,
            is_refused,
            is_unsure,
            now,
        }
    }
}

impl Answer {
    /// 0 if no window is open.
    pub fn time_left(self) -> Millis {
        if self.window.is_open(self.now) {
            self.window.ends_at.since(self.now)
        } else {
            Millis::ZERO
        }
    }
}
