//! All that a host can do to a key's ledger, as data that any host can apply.

use super::ledger::{Answer, Lease, Ledger, Request};
use crate::cluster::{Admission, Applied, Operation, admission};
use crate::error::{Error, Result};
use crate::features::limits::bans::Ban;
use crate::features::limits::limit::Limit;
use crate::features::limits::window::Attempt;
use crate::time::{Millis, Seconds, UnixMillis};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct OnLedger {
    is_named: bool,
    limit: i64,
    period: Seconds,
    bans: Vec<i64>,
    action: Action,
}

#[derive(Serialize, Deserialize)]
pub enum Action {
    Attempt(Attempt, Request),
    Reserve {
        attempt: Attempt,
        max_wait: Millis,
        unused: Option<Lease>,
    },
    Refund {
        cost: i64,
        /// After an answer that was lost it may be applied again, and must not refund twice.
        id: u64,
        unused: Option<Lease>,
    },
    Reset,
    TakeIn(Own),
}

/// What a host has decided alone. All times are by its own clock.
#[derive(Serialize, Deserialize)]
pub struct Own {
    pub sent_at: UnixMillis,
    pub admissions: Vec<Admission>,
    /// See [`Ledger::take_in`].
    pub copied_at: UnixMillis,
    pub ban: Option<Ban>,
    pub expires_at: UnixMillis,
}

pub enum Done {
    Attempt(Answer),
    /// The time that was reserved, if any, and the time at which that was decided.
    Reserve(Option<UnixMillis>, UnixMillis),
    Other,
}

impl OnLedger {
    pub fn new(limit: &Limit, action: Action) -> Self {
        Self {
            is_named: limit.name.is_some(),
            limit: limit.limit,
            period: limit.period,
            bans: limit.bans.into(),
            action,
        }
    }

    fn change(&self, ledger: &mut Ledger, limit: &Limit, now: UnixMillis) -> Done {
        match self.action {
            Action::Attempt(attempt, request) => {
                return Done::Attempt(ledger.attempt(limit, attempt, request, now));
            }
            Action::Reserve {
                attempt,
                max_wait,
                unused,
            } => {
                ledger.book_lease_use(unused);
                return Done::Reserve(ledger.reserve(limit, attempt, max_wait, now), now);
            }
            Action::Refund { cost, id, unused } => {
                ledger.book_lease_use(unused);
                if !ledger.is_held(now) {
                    ledger.refund(cost, id);
                }
            }
            Action::Reset => *ledger = Ledger::default(),
            Action::TakeIn(ref own) => own.add_to(ledger, self.period, now),
        }
        Done::Other
    }
}

impl Operation for OnLedger {
    type State = Ledger;
    type Answer = Done;

    fn decode(&self, value: &[u8]) -> Result<Ledger> {
        decode(self.is_named, value)
    }

    fn encode(&self, ledger: &Ledger) -> Vec<u8> {
        match self.is_named {
            true => ledger.encode(),
            false => admission::encode(&ledger.admitted),
        }
    }

    fn apply(&self, ledger: &mut Ledger, now: UnixMillis) -> Applied<Done> {
        let limit = Limit {
            bans: &self.bans,
            ..Limit::unnamed(Attempt::new(self.limit, self.period, 0), None)
        };
        let answer = self.change(ledger, &limit, now);
        let mut expires_at = ledger.expires_at(&limit, now);
        if let Action::TakeIn(own) = &self.action {
            expires_at = expires_at.max(now + own.expires_at.since(own.sent_at));
        }
        Applied { answer, expires_at }
    }

    fn lasts(&self) -> Option<Seconds> {
        match self.action {
            Action::Attempt(attempt, request) if attempt.is_peek && request.unused.is_none() => {
                None
            }
            Action::TakeIn(ref own) => {
                let left = own.expires_at.since(own.sent_at).seconds_rounded_up();
                Some(left.max(self.period))
            }
            // A large limit books up to a sixtieth of the period ahead.
            _ => Some(self.period + Seconds(self.period.0 / 60)),
        }
    }
}

impl Own {
    fn add_to(&self, ledger: &mut Ledger, period: Seconds, now: UnixMillis) {
        let ahead_by = now.since(self.sent_at);
        if let Some(ban) = self.ban {
            ledger.take_in_ban(Ban {
                began_at: ban.began_at + ahead_by,
                ends_at: ban.ends_at + ahead_by,
                ..ban
            });
        }
        let admissions = Vec::from_iter(self.admissions.iter().map(|admission| Admission {
            time: (admission.time + ahead_by).min(now),
            cost: admission.cost,
        }));
        ledger.take_in(&admissions, self.copied_at + ahead_by, period, now);
    }
}

/// The value of a limit without a name holds only admissions, as a notification's does.
pub fn decode(is_named: bool, value: &[u8]) -> Result<Ledger> {
    let ledger = match is_named {
        true => Ledger::decode(value),
        false => admission::is_valid(value).then(|| Ledger::of(admission::decode(value))),
    };
    ledger.ok_or_else(foreign_value)
}

pub fn foreign_value() -> Error {
    let message = "tally_limits has a row that Tally did not write, so each host decides that key alone; \
                   `tally limits reset` with the key deletes it";
    Error::Loss(message.into())
}
