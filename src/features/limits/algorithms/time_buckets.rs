//! What a key has used of a limit that is too large for a log: a ring of counts, one for each sixtieth of the period.
//!
//! An attempt counts as if it was made at the end of its time bucket, so it is freed late and never early. Like a log, the ring
//! has a clock of its own that never runs backwards.

use super::Mode;
use crate::cluster::Admission;
use crate::error::Result;
use crate::features::limits::kind::NAMED;
use crate::features::limits::tag::Tag;
use crate::features::limits::verdict::Verdict;
use crate::features::limits::window::Attempt;
use crate::store::{Field, Fields, HasFields, Key, Lifetime, Record, Step};
use crate::time::{Millis, Seconds, UnixMillis, UnixTime};

/// The number of the latest time bucket that has been added to. Time buckets are numbered from 1970.
const NEWEST: Field<i64> = Field::at(0);
/// How far the wall clock has stepped back in all.
const SKEW: Field<Millis> = Field::at(1);
/// Kept only to be shown.
pub const LAST_LIMIT: Field<i64> = Field::at(2);
const COUNTS: Field<i64> = Field::at(3);
const WORDS: usize = 3 + PLACES as usize;

const BUCKETS_A_PERIOD: i64 = 60;
/// A time bucket is whole milliseconds, so a period of one second touches this many.
const PLACES: i64 = 64;

/// None also if all in the key's ring has expired.
pub fn find<'a>(step: &Step<'a>, key: Key, clock: UnixMillis) -> Result<Option<Record<'a>>> {
    let record = step.find(NAMED, key, Tag::TimeBuckets.number())?;
    Ok(record.filter(|record| !record.lifetime().has_expired(clock.second())))
}

/// A ring, as it reads at one moment.
struct Ring<'r, R> {
    record: Option<&'r R>,
    bucket_length: i64,
    skew: Millis,
    /// The wall clock plus the skew.
    now: UnixMillis,
}

impl<'r, R: HasFields> Ring<'r, R> {
    fn at(record: Option<&'r R>, period: Seconds, clock: UnixMillis) -> Self {
        let bucket_length = period.millis().0 / BUCKETS_A_PERIOD;
        let skew = record.map_or(Millis::ZERO, |record| {
            let newest_began_at = UnixMillis(record.get(NEWEST).saturating_mul(bucket_length));
            record.get(SKEW).max(newest_began_at.since(clock))
        });
        Self {
            record,
            bucket_length,
            skew,
            now: clock + skew,
        }
    }

    fn bucket_of(&self, time: UnixMillis) -> i64 {
        time.0 / self.bucket_length
    }

    fn current(&self) -> i64 {
        self.bucket_of(self.now)
    }

    fn end_of(&self, bucket: i64) -> UnixMillis {
        UnixMillis((bucket + 1).saturating_mul(self.bucket_length) - 1)
    }

    /// The numbers of the time buckets that it holds, oldest first. Some may have expired.
    fn time_buckets(&self) -> std::ops::Range<i64> {
        let end = self
            .record
            .map_or(0, |record| record.get(NEWEST).saturating_add(1));
        self.current() + 1 - PLACES..end
    }

    fn admitted(&self) -> impl Iterator<Item = Admission> + Clone {
        let count = |bucket| self.record.map_or(0, |record| record.get(count_of(bucket)));
        self.time_buckets().map(move |bucket| Admission {
            time: self.end_of(bucket),
            cost: count(bucket),
        })
    }

    /// When what is added now stops counting, by the wall clock.
    fn expires_at(&self, period: Seconds) -> UnixTime {
        (self.end_of(self.current()) - self.skew + period.millis()).second_rounded_up()
    }

    fn decide(&self, attempt: Attempt) -> Verdict {
        attempt.decide(self.admitted(), self.now, self.end_of(self.current()))
    }
}

fn place_of(bucket: i64) -> usize {
    bucket.rem_euclid(PLACES) as usize
}

fn count_of(bucket: i64) -> Field<i64> {
    COUNTS.nth(place_of(bucket))
}

/// Decides the attempt of a key that has no ring, and gives it one if the attempt is counted. `earlier` is what the key
/// has used so far, oldest first.
pub fn begin(
    step: &mut Step,
    key: Key,
    earlier: &[Admission],
    attempt: Attempt,
    clock: UnixMillis,
    mode: Mode,
) -> Result<Verdict> {
    let ring = Ring::<Record>::at(None, attempt.period, clock);
    let current = ring.current();
    let horizon = clock - attempt.period.millis();
    let live = earlier.iter().filter(|admission| admission.time > horizon);
    let admitted = live.map(|admission| Admission {
        time: ring.end_of(ring.bucket_of(admission.time).min(current)),
        cost: admission.cost,
    });
    let verdict = attempt.decide(admitted.clone(), clock, ring.end_of(current));
    if !mode.counts(attempt, verdict) {
        return Ok(verdict);
    }

    let mut value = Fields::<WORDS>::ZEROES
        .with(NEWEST, current)
        .with(LAST_LIMIT, attempt.limit);
    let mut counts = [0_i64; PLACES as usize];
    let earlier_costs = admitted.map(|admission| (ring.bucket_of(admission.time), admission.cost));
    for (bucket, cost) in earlier_costs.chain([(current, attempt.cost)]) {
        let count = &mut counts[place_of(bucket)];
        *count = count.saturating_add(cost);
        value = value.with(count_of(bucket), *count);
    }
    let lifetime = Lifetime::Expires(ring.expires_at(attempt.period));
    step.replace(NAMED, key, Tag::TimeBuckets.number(), lifetime, &value)?;
    Ok(verdict)
}

/// Decides an attempt on the key's ring, and counts it if it passes.
pub fn admit(
    step: &mut Step,
    record: Record,
    attempt: Attempt,
    clock: UnixMillis,
    mode: Mode,
) -> Result<Verdict> {
    let ring = Ring::at(Some(&record), attempt.period, clock);
    let verdict = ring.decide(attempt);
    if !mode.counts(attempt, verdict) {
        step.set(record, SKEW, ring.skew);
        return Ok(verdict);
    }
    let current = ring.current();
    // The places of the time buckets that have begun since the last attempt hold expired counts. Each is cleared in a
    // commit of its own, since there may be more of them than an undo list holds.
    let begun_since = ring.time_buckets().end.max(current + 1 - PLACES)..=current;
    for bucket in begun_since {
        step.set(record, count_of(bucket), 0);
        step.commit()?;
    }
    step.extend(record, ring.expires_at(attempt.period));
    step.set(record, SKEW, ring.skew);
    step.set(record, NEWEST, current);
    step.set(record, LAST_LIMIT, attempt.limit);
    let count = count_of(current);
    step.set(
        record,
        count,
        record.get(count).saturating_add(attempt.cost),
    );
    Ok(verdict)
}

/// Takes back the latest attempts.
pub fn refund(step: &mut Step, record: Record, mut cost: i64) -> Result<()> {
    for age in 0..PLACES {
        let count = count_of(record.get(NEWEST).wrapping_sub(age));
        let taken = cost.min(record.get(count)).max(0);
        step.set(record, count, record.get(count) - taken);
        step.commit()?;
        cost -= taken;
    }
    Ok(())
}

/// How long it is until an attempt would pass the limit that the ring was last used with.
pub fn wait(record: &impl HasFields, period: Seconds, clock: UnixMillis) -> Millis {
    let peek = Attempt::new(record.get(LAST_LIMIT), period, 0);
    Ring::at(Some(record), period, clock).decide(peek).wait
}

/// What still counts, oldest first, with times on the wall clock.
pub fn admissions(record: &impl HasFields, period: Seconds, clock: UnixMillis) -> Vec<Admission> {
    let ring = Ring::at(Some(record), period, clock);
    let on_the_wall_clock = ring.admitted().map(|admission| Admission {
        time: admission.time - ring.skew,
        cost: admission.cost,
    });
    let counts =
        |admission: &Admission| admission.cost > 0 && admission.time > clock - period.millis();
    on_the_wall_clock.filter(counts).collect()
}
