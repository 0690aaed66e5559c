//! The wall clock, read without a system call, and deadlines.

use crate::time::{Seconds, UnixMillis, UnixTime};
use rustix::time::{ClockId, clock_gettime};
use std::time::{Duration, Instant};

/// The real time, or a time that a test has frozen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Clock {
    pub frozen: Option<UnixTime>,
}

impl Clock {
    pub const REAL: Self = Self { frozen: None };

    pub const fn frozen_at(time: UnixTime) -> Self {
        Self { frozen: Some(time) }
    }

    #[inline(always)]
    pub fn now(self) -> UnixTime {
        if let Some(time) = self.frozen {
            return time;
        }
        // SAFETY: `time` accepts a null pointer.
        UnixTime(unsafe { libc::time(std::ptr::null_mut()) })
    }

    /// As fine as the kernel's tick, which is 1 to 10 ms.
    #[inline(always)]
    pub fn now_millis(self) -> UnixMillis {
        if let Some(time) = self.frozen {
            return time.millis();
        }
        // Straight to the kernel's own routine, past the C library's wrapper.
        let time = clock_gettime(ClockId::RealtimeCoarse);
        UnixMillis(time.tv_sec * 1000 + i64::from(time.tv_nsec as u32 / 1_000_000))
    }
}

/// The real time to the millisecond, for comparing with another machine's.
pub fn precise_now() -> UnixMillis {
    let time = clock_gettime(ClockId::Realtime);
    UnixMillis(time.tv_sec * 1000 + i64::from(time.tv_nsec as u32 / 1_000_000))
}

/// How long ago the machine started, sleep included. Setting the clock does not move it.
pub fn uptime() -> Seconds {
    Seconds(rustix::system::sysinfo().uptime)
}

/// The end of a bounded wait. Neither clock steps nor a frozen clock move it.
#[derive(Debug, Clone, Copy)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn after(wait: Duration) -> Self {
        Self(Instant::now() + wait)
    }

    /// This deadline, or the end of `wait` if that comes first.
    pub fn within(self, wait: Duration) -> Self {
        Self(self.0.min(Instant::now() + wait))
    }

    /// This deadline, put off by `more`.
    pub fn plus(self, more: Duration) -> Self {
        Self(self.0 + more)
    }

    pub fn passed(self) -> bool {
        Instant::now() >= self.0
    }

    pub fn left(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }
}
