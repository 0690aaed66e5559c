//! A webhook's back-off and its last failure, which all processes share.

use super::post::Answer;
use super::waiting::TIMER;
use crate::error::Result;
use crate::outbox::kind::BACK_OFF;
use crate::outbox::schedule::back_off_after;
use crate::outbox::{Occasion, Outcome};
use crate::settings::Target;
use crate::site::Site;
use crate::store::{Field, Fields, HasFields, Lifetime, Tail};
use crate::time::{Seconds, UnixMillis, UnixTime};

/// A keyed hash of the address, so that a corrected one starts afresh.
const ADDRESS: Field<u64> = Field::at(0);
const FAILURES: Field<u64> = Field::at(1);
const RETRY_AT: Field<Option<UnixTime>> = Field::at(2);
const WAS_TOLD_TO_WAIT: Field<bool> = Field::at(3);
const IS_BLOCKED: Field<bool> = Field::at(4);
const POSTED_AT: Field<UnixMillis> = Field::at(5);
const WAIT: Field<Seconds> = Field::at(6);
const WORDS: usize = 7;
const ERROR: Tail = Tail::at(WORDS);

const MAX_ERROR_BYTES: usize = 500;
const LASTS: Seconds = Seconds::days(2);
const LASTS_WHEN_GONE: Seconds = Seconds::days(3650);

/// The default is that of a webhook which is well.
#[derive(Default)]
pub struct BackOff {
    /// In a row.
    pub failures: u64,
    /// After a failure, None means that the webhook is gone.
    pub retry_at: Option<UnixTime>,
    /// The whole of the wait that ends then.
    wait: Seconds,
    /// The service has asked for the wait, so not even a person cuts it short.
    pub was_told_to_wait: bool,
    /// The last failure will not pass by itself.
    pub is_blocked: bool,
    /// By the real clock.
    pub posted_at: UnixMillis,
    pub error: String,
}

impl BackOff {
    pub fn read(site: &Site, name: &str, target: &Target) -> Result<Self> {
        let copies = site.store.copies_of(BACK_OFF, name.as_bytes())?;
        let address = fingerprint(site, target);
        let Some(copy) = copies.iter().find(|copy| copy.get(ADDRESS) == address) else {
            return Ok(Self::default());
        };
        Ok(Self {
            failures: copy.get(FAILURES),
            retry_at: copy.get(RETRY_AT),
            wait: copy.get(WAIT),
            was_told_to_wait: copy.get(WAS_TOLD_TO_WAIT),
            is_blocked: copy.get(IS_BLOCKED),
            posted_at: copy.get(POSTED_AT),
            error: String::from_utf8_lossy(&copy.tail(ERROR)).into(),
        })
    }

    pub(super) fn write(&self, site: &Site, name: &str, target: &Target) -> Result<()> {
        let error = &self.error[..self.error.floor_char_boundary(MAX_ERROR_BYTES)];
        let value = Fields::<WORDS>::ZEROES
            .with(ADDRESS, fingerprint(site, target))
            .with(FAILURES, self.failures)
            .with(RETRY_AT, self.retry_at)
            .with(WAIT, self.wait)
            .with(WAS_TOLD_TO_WAIT, self.was_told_to_wait)
            .with(IS_BLOCKED, self.is_blocked)
            .with(POSTED_AT, self.posted_at)
            .with_tail(ERROR, error.as_bytes());
        let key = site.store.key(name.as_bytes());
        let lasts = if self.is_gone() {
            LASTS_WHEN_GONE
        } else {
            LASTS
        };
        let lifetime = Lifetime::Expires(site.now() + lasts);
        site.store.step(key.shard(), |step| {
            step.replace(BACK_OFF, key, 0, lifetime, &value).map(drop)
        })
    }

    /// The back-off after a request that ended at `now` on the site's clock, and at `posted_at` on the real one.
    pub(super) fn after(&self, answer: &Answer, now: UnixMillis, posted_at: UnixMillis) -> Self {
        if matches!(answer.outcome, Outcome::Sent(_) | Outcome::Refused(_)) {
            return Self {
                posted_at,
                ..Self::default()
            };
        }
        let own_wait = back_off_after(self.failures);
        let wait = match answer.retry_after {
            Some(wait) if answer.is_rate_limit => wait,
            Some(wait) => wait.max(own_wait),
            None => own_wait,
        };
        Self {
            failures: self.failures.saturating_add(1),
            retry_at: (!answer.is_gone).then(|| now.second_rounded_up() + wait),
            wait,
            was_told_to_wait: answer.is_rate_limit || answer.retry_after.is_some(),
            is_blocked: matches!(answer.outcome, Outcome::Blocked(_)),
            posted_at,
            error: answer.outcome.answer().into(),
        }
    }

    /// The last failure of the webhook `name`, with its remedy if it needs one.
    pub fn complaint(&self, name: &str) -> String {
        let remedy = if self.is_gone() {
            "it is left alone until you correct its address in tally.webhooks or run `tally outbox retry --all`"
        } else if self.is_blocked {
            "check its address in tally.webhooks"
        } else {
            "it will be tried again"
        };
        format!(
            "the webhook @{name} did not take a message: {}; {remedy}",
            self.error
        )
    }

    /// It is not tried again until its address changes, or a person retries its messages.
    pub fn is_gone(&self) -> bool {
        self.failures > 0 && self.retry_at.is_none()
    }

    pub(super) fn is_left_alone(&self, occasion: Occasion, now: UnixTime) -> bool {
        self.is_gone() || self.wait(occasion, now).is_some()
    }

    /// Sets the timer, so that a sender starts when the back-off ends.
    pub(super) fn set_the_timer(&self, site: &Site) {
        if let Some(time) = self.retry_at {
            TIMER.bring_forward(site, time);
        }
    }

    /// What is left of the back-off, if anything.
    fn wait(&self, occasion: Occasion, now: UnixTime) -> Option<Seconds> {
        if occasion == Occasion::Asked && !self.was_told_to_wait {
            return None;
        }
        // More left than there was in all shows that the clock has stepped back.
        const ROUNDING: Seconds = Seconds(2);
        let left = self.retry_at?.since(now);
        (left > Seconds::ZERO && left <= self.wait + ROUNDING).then_some(left)
    }
}

fn fingerprint(site: &Site, target: &Target) -> u64 {
    site.store.fingerprint(target.url.as_str().as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: UnixTime = UnixTime(1_000_000);

    fn after(back_off: &BackOff, is_rate_limit: bool, retry_after: Option<i64>) -> BackOff {
        let answer = Answer {
            outcome: Outcome::Deferred("no".into()),
            is_rate_limit,
            retry_after: retry_after.map(Seconds),
            is_gone: false,
        };
        back_off.after(&answer, NOW.millis(), NOW.millis())
    }

    fn waits(back_off: &BackOff) -> [Option<i64>; 2] {
        [Occasion::Due, Occasion::Asked]
            .map(|occasion| back_off.wait(occasion, NOW).map(|wait| wait.0))
    }

    #[test]
    fn a_person_cuts_short_tallys_own_back_off_and_not_the_services() {
        let once = after(&BackOff::default(), false, None);
        assert_eq!(waits(&once), [Some(5), None]);
        assert_eq!(waits(&after(&once, false, None)), [Some(10), None]);
        assert_eq!(waits(&after(&once, true, None)), [Some(10), Some(10)]);
        assert_eq!(waits(&after(&once, true, Some(2))), [Some(2), Some(2)]);
        assert_eq!(
            waits(&after(&once, false, Some(7200))),
            [Some(7200), Some(7200)]
        );
    }

    #[test]
    fn a_back_off_ends_at_its_time_or_when_the_clock_has_stepped_back() {
        let once = after(&BackOff::default(), false, None);
        assert_eq!(once.wait(Occasion::Due, NOW + Seconds(5)), None);
        assert_eq!(once.wait(Occasion::Due, NOW - Seconds::HOUR), None);
        let told = after(&once, true, Some(2));
        assert_eq!(told.wait(Occasion::Asked, NOW - Seconds::HOUR), None);
    }
}
