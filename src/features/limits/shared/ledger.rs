//! All that the cluster knows of one key of a limit, and the decision on that. It reads no clock and no database.
//!
//! A lease counts in full, as if all of it was used at its last moment, so the limit holds whatever becomes of its host.
//! The host's next request gives back what it has not used.
//!
//! The limit is no part of the ledger's address, so a key keeps what it has used when its limit changes.

use crate::cluster::Admission;
use crate::features::limits::bans::{Ban, Outcome};
use crate::features::limits::limit::Limit;
use crate::features::limits::reservation;
use crate::features::limits::window::{self, Attempt};
use crate::time::{Millis, Seconds, UnixMillis};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::convert::Infallible;

/// The clocks of the database's nodes may differ by this much. More shows that a clock has stepped back.
const NODE_SKEW: Millis = Millis(5000);
/// Twice as many as on a host, since a lease lasts up to one more bucket. So here too an attempt is freed no more than a
/// sixtieth of the period late.
const BUCKETS_A_PERIOD: i64 = 120;
const MAX_LEASE: Millis = Millis(1000);
/// A lease is at most these parts of the limit and of what is left of it, so that a host that dies wastes little.
const PART_OF_THE_LIMIT: i64 = 100;
const PART_OF_WHAT_IS_LEFT: i64 = 16;
/// Past this many, the oldest lease is counted as wholly used.
const MAX_OPEN_LEASES: usize = 128;
/// Past this many admissions, those of each sixtieth of the period become one, so that a ledger stays small.
pub const MAX_ADMISSIONS: usize = 100;
const MERGED_A_PERIOD: i64 = 60;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    /// Oldest first. A limit without a name uses no other field.
    pub admitted: Vec<Admission>,
    /// The leases whose hosts have not said how much they used, oldest first, each with the time that it counts from.
    open_leases: Vec<(UnixMillis, Lease)>,
    ban: Ban,
    /// The id of the last refund.
    last_refund: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    pub id: u64,
    /// How much it allows. In a lease that is given back, how much is left.
    pub size: i64,
}

/// What a host sends along with an attempt.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Request {
    /// What is left of its last lease.
    pub unused: Option<Lease>,
    /// The size of the lease that it would like, and a random id for it.
    pub wanted: i64,
    pub lease_id: u64,
}

#[derive(Clone, Copy)]
pub struct Answer {
    pub outcome: Outcome,
    /// It may be of size 0.
    pub lease: Lease,
}

/// How long a host may admit from a lease.
pub fn lease_length(period: Seconds) -> Millis {
    bucket_length(period).min(MAX_LEASE)
}

fn bucket_length(period: Seconds) -> Millis {
    Millis(period.millis().0 / BUCKETS_A_PERIOD)
}

/// A large limit books by time buckets, so that its ledger has a fixed size.
fn booking_time(limit: &Limit, time: UnixMillis) -> UnixMillis {
    if limit.is_exact() {
        return time;
    }
    let length = bucket_length(limit.period).0;
    UnixMillis(time.0 - time.0.rem_euclid(length) + length - 1)
}

impl Ledger {
    pub fn of(admitted: Vec<Admission>) -> Self {
        Self {
            admitted,
            ..Self::default()
        }
    }

    /// Reads a named limit's value, which is in postcard's format. None if it is not.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        if bytes.is_empty() {
            return Some(Self::default());
        }
        postcard::from_bytes(bytes).ok()
    }

    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).unwrap_or_default()
    }

    /// When nothing in it matters any more.
    pub fn expires_at(&self, limit: &Limit, now: UnixMillis) -> UnixMillis {
        let last_booking = booking_time(limit, self.ban.next_turn(now) + MAX_LEASE);
        (last_booking + limit.period.millis()).max(self.ban.forgotten_at(limit.bans))
    }

    pub fn used(&self, period: Seconds, now: UnixMillis) -> i64 {
        window::used(self.all().iter().copied(), period, now)
    }

    pub fn attempt(
        &mut self,
        limit: &Limit,
        attempt: Attempt,
        request: Request,
        now: UnixMillis,
    ) -> Answer {
        self.book_lease_use(request.unused);
        let turn = self.ban.next_turn(now);
        let booked_at = booking_time(limit, turn);
        let lease_booked_at = if limit.is_exact() {
            booked_at // Only a large limit has leases.
        } else {
            booking_time(limit, turn + lease_length(limit.period))
        };
        self.undo_any_step_back(lease_booked_at + NODE_SKEW, booked_at);

        let by_the_window = |attempt: Attempt, time| {
            let mut verdict = attempt.decide(self.all().iter().copied(), time, booked_at);
            if limit.is_exact() {
                // A node whose clock is a little ahead may have booked an admission later than `time`.
                verdict.wait = verdict.wait.min(limit.period.millis());
                verdict.reset = verdict.reset.min(limit.period.millis());
            }
            Ok::<_, Infallible>(verdict)
        };
        let Ok(outcome) = self.ban.judge(limit.bans, attempt, 0, now, by_the_window);
        let mut lease = Lease::default();
        if !attempt.is_peek {
            self.ban = outcome.ban;
        }
        if outcome.verdict.allowed && !attempt.is_peek {
            self.drop_up_to(now - limit.period.millis());
            self.book(booked_at, attempt.cost);
            if limit.is_exact() {
                self.merge_if_long(limit.period);
            }
            let most = (limit.limit / PART_OF_THE_LIMIT)
                .min(outcome.verdict.remaining / PART_OF_WHAT_IS_LEFT);
            lease = self.open(lease_booked_at, request.lease_id, request.wanted.min(most));
        }
        Answer { outcome, lease }
    }

    pub fn reserve(
        &mut self,
        limit: &Limit,
        attempt: Attempt,
        max_wait: Millis,
        now: UnixMillis,
    ) -> Option<UnixMillis> {
        let Ok(turn) = reservation::reserve::<Infallible>(self.ban, max_wait, now, |turn| {
            if turn > now {
                self.ban = Ban::hold(now, turn);
            }
            let answer = self.attempt(limit, attempt, Request::default(), turn);
            Ok(answer.outcome.verdict)
        });
        turn
    }

    pub fn is_held(&self, now: UnixMillis) -> bool {
        self.ban.is_holding(now)
    }

    /// Books what a host has used of its lease. Done twice, it changes nothing.
    pub fn book_lease_use(&mut self, unused: Option<Lease>) {
        let Some(unused) = unused else {
            return;
        };
        if let Some(position) = self
            .open_leases
            .iter()
            .position(|(_, lease)| lease.id == unused.id)
        {
            let (time, lease) = self.open_leases.remove(position);
            self.book(time, lease.size - unused.size.clamp(0, lease.size));
        }
    }

    /// Takes back the latest admissions, and nothing of an open lease. A second refund in a row with one `id` does nothing.
    pub fn refund(&mut self, mut cost: i64, id: u64) {
        if self.admitted.is_empty() || std::mem::replace(&mut self.last_refund, id) == id {
            return;
        }
        for admission in self.admitted.iter_mut().rev() {
            let taken = cost.min(admission.cost);
            admission.cost -= taken;
            cost -= taken;
        }
        self.admitted.retain(|admission| admission.cost > 0);
    }

    /// Adds what a host's log holds, oldest first. Those up to `copied_at` may be copies of this ledger's own, so of
    /// them it adds only as many of the oldest as it lacks.
    pub fn take_in(
        &mut self,
        own: &[Admission],
        copied_at: UnixMillis,
        period: Seconds,
        now: UnixMillis,
    ) {
        self.drop_up_to(now - period.millis());
        // A time bucket or a merge moves an admission forward, and so does the time that an answer takes.
        let until = copied_at + Millis(period.millis().0 / MERGED_A_PERIOD * 2) + NODE_SKEW;
        let cost_until = |admissions: &[Admission]| {
            let early = admissions
                .iter()
                .filter(|admission| admission.time <= until);
            early.fold(0, |sum: i64, admission| sum.saturating_add(admission.cost))
        };
        let mut lacking = (cost_until(own) - cost_until(&self.all())).max(0);
        for admission in own {
            let mut cost = admission.cost;
            if admission.time <= until {
                cost = cost.min(lacking);
                lacking -= cost;
            }
            self.book(admission.time, cost);
        }
        self.merge_if_long(period);
    }

    /// The ban that ends later stands.
    pub fn take_in_ban(&mut self, ban: Ban) {
        if ban.ends_at > self.ban.ends_at {
            self.ban = ban;
        }
    }

    /// An admission moves forward to the last of its sixtieth, so it is freed late and never early.
    fn merge_if_long(&mut self, period: Seconds) {
        if self.admitted.len() <= MAX_ADMISSIONS {
            return;
        }
        let length = period.millis().0 / MERGED_A_PERIOD;
        self.admitted.dedup_by(|later, earlier| {
            let are_neighbours = later.time.0 / length == earlier.time.0 / length;
            if are_neighbours {
                earlier.time = later.time;
                earlier.cost = earlier.cost.saturating_add(later.cost);
            }
            are_neighbours
        });
    }

    /// All that counts against the limit, oldest first.
    fn all(&self) -> Cow<'_, [Admission]> {
        if self.open_leases.is_empty() {
            return Cow::Borrowed(&self.admitted);
        }
        let mut all = self.admitted.clone();
        all.extend(self.open_leases.iter().map(|&(time, lease)| Admission {
            time,
            cost: lease.size,
        }));
        all.sort();
        all.into()
    }

    fn book(&mut self, time: UnixMillis, cost: i64) {
        match self
            .admitted
            .binary_search_by_key(&time, |admission| admission.time)
        {
            Ok(position) => self.admitted[position].cost += cost,
            Err(position) if cost > 0 => self.admitted.insert(position, Admission { time, cost }),
            Err(_) => {}
        }
    }

    fn open(&mut self, time: UnixMillis, id: u64, size: i64) -> Lease {
        if size <= 0 {
            return Lease::default();
        }
        if self.open_leases.len() >= MAX_OPEN_LEASES {
            let (time, oldest) = self.open_leases.remove(0);
            self.book(time, oldest.size);
        }
        let lease = Lease { id, size };
        self.open_leases.push((time, lease));
        lease
    }

    fn drop_up_to(&mut self, horizon: UnixMillis) {
        self.admitted.retain(|admission| admission.time > horizon);
        self.open_leases.retain(|&(time, _)| time > horizon);
    }

    /// What is booked later than `latest` was booked before the clock stepped back. It counts for one more period.
    fn undo_any_step_back(&mut self, latest: UnixMillis, instead: UnixMillis) {
        let first_too_late = self
            .admitted
            .partition_point(|admission| admission.time <= latest);
        for admission in self.admitted.split_off(first_too_late) {
            self.book(instead, admission.cost);
        }
        for (time, _) in &mut self.open_leases {
            if *time > latest {
                *time = instead;
            }
        }
    }
}
