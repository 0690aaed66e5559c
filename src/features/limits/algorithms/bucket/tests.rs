use super::*;
use crate::site::Site;
use crate::store::RecordCopy;
use crate::sys::clock::Clock;
use crate::testing::{TestSite, for_seeds};
use crate::time::UnixTime;
use fastrand::Rng;

const START: UnixMillis = UnixMillis(1_800_000_000_000);
const KEY: &[u8] = b"key";
/// The model counts in parts of a token. A rate of one tenth of a token a second is one part a millisecond.
const PARTS: i64 = 10_000;

/// A bucket in whole numbers, so that it has no rounding.
struct Model {
    burst: i64,
    tenths_per_second: i64,
    parts: i64,
    last_attempt: UnixMillis,
}

impl Model {
    fn random(rng: &mut Rng) -> Self {
        let burst = rng.choice([1, 3, 20, 500]).unwrap();
        Self {
            burst,
            tenths_per_second: rng.choice([1, 3, 10, 25, 1000]).unwrap(),
            parts: burst * PARTS,
            last_attempt: START,
        }
    }

    fn bucket(&self, cost: i64) -> Bucket {
        Bucket::new(self.burst, self.tenths_per_second as f64 / 10.0, cost).unwrap()
    }

    fn attempt(&mut self, cost: i64, now: UnixMillis) -> Verdict {
        let elapsed = now.since(self.last_attempt).max(Millis::ZERO);
        self.last_attempt = now;
        self.parts += elapsed.0 * self.tenths_per_second;
        self.parts = self.parts.min(self.burst * PARTS);

        let wait = self.time_until(cost.max(1));
        if wait > Millis::ZERO {
            let whole_seconds = wait.seconds_rounded_up().millis();
            return Verdict::refuse(self.burst, self.parts / PARTS, whole_seconds)
                .resetting_in(self.reset());
        }
        self.parts -= cost * PARTS;
        Verdict::allow(self.burst, self.parts / PARTS).resetting_in(self.reset())
    }

    fn reset(&self) -> Millis {
        self.time_until(self.burst.min(self.parts / PARTS + 1))
    }

    /// How long after the last attempt the bucket holds this many tokens.
    fn time_until(&self, tokens: i64) -> Millis {
        let lacking = (tokens * PARTS - self.parts).max(0) as u64;
        Millis(lacking.div_ceil(self.tenths_per_second as u64) as i64)
    }
}

fn attempt(site: &Site, bucket: Bucket, now: UnixMillis) -> Verdict {
    site.set_clock(Clock::frozen_at(now.second()));
    let key = site.store.key(KEY);
    let verdict = site.store.step(key.shard(), |step| {
        let record = step.find(kind::LIMIT, key, Tag::Bucket.number())?;
        bucket.admit(step, key, record, now)
    });
    verdict.unwrap()
}

fn copies(site: &Site) -> Vec<RecordCopy> {
    site.store.copies(kind::LIMIT).unwrap()
}

#[test]
fn it_answers_as_the_model_does() {
    let mut refusals = 0;
    let mut expires = 0;
    for_seeds(30, |rng| {
        let site = TestSite::new(&[]);
        let mut model = Model::random(rng);
        let mut now = START;
        for _ in 0..400 {
            let cost = match rng.u32(0..10) {
                0 => 0,
                1..3 => rng.i64(1..=model.burst),
                _ => 1,
            };
            let gap = match rng.u32(0..20) {
                0 => model.time_until(model.burst) + Millis(rng.i64(-1000..4000)),
                // The very millisecond at which the attempt would pass, or the one before.
                1..6 => model.time_until(cost) - Millis(rng.i64(0..=1)),
                _ => Millis(rng.i64(0..=PARTS / model.tenths_per_second)),
            };
            now = now + gap.max(Millis::ZERO);

            let had_record = site.store.holds(kind::LIMIT);
            site.set_clock(Clock::frozen_at(now.second()));
            site.store.tidy();
            expires += u32::from(had_record && !site.store.holds(kind::LIMIT));

            let verdict = attempt(&site, model.bucket(cost), now);
            assert_eq!(verdict, model.attempt(cost, now));
            refusals += u32::from(!verdict.allowed);

            if verdict.allowed && cost != 0 && rng.u32(0..30) == 0 {
                now = now - Millis(rng.i64(1..100_000));
            }
        }
    });
    assert!(refusals > 1000, "{refusals}");
    assert!(expires > 100, "{expires}");
}

#[test]
fn a_smaller_burst_forgives_what_it_could_not_have_held() {
    let site = TestSite::new(&[]);
    assert!(attempt(&site, Bucket::new(100, 1.0, 100).unwrap(), START).allowed);
    let smaller = Bucket::new(2, 1.0, 1).unwrap();
    assert!(!attempt(&site, smaller, START + Millis(999)).allowed);
    assert!(attempt(&site, smaller, START + Millis(1000)).allowed);
}

#[test]
fn a_peek_at_a_full_bucket_takes_no_room() {
    let site = TestSite::new(&[]);
    let verdict = attempt(&site, Bucket::new(5, 1.0, 0).unwrap(), START);
    assert_eq!(verdict, Verdict::allow(5, 5));
    assert!(copies(&site).is_empty());
}

#[test]
fn a_record_of_the_first_release_is_read_and_then_lengthened() {
    let site = TestSite::new(&[]);
    let key = site.store.key(KEY);
    let value = [6.5f64.to_bits(), START.0 as u64];
    let lifetime = Lifetime::Expires(UnixTime(i64::MAX));
    let inserted = site.store.step(key.shard(), |step| {
        Ok(step
            .insert(kind::LIMIT, key, Tag::Bucket.number(), lifetime, &value)?
            .copy())
    });
    let short = inserted.unwrap();
    assert_eq!(last_burst(&short), None);
    assert_eq!(missing_tokens(&short, START + Millis(5000)), 7);

    let now = START + Millis(500);
    let verdict = attempt(&site, Bucket::new(10, 1.0, 1).unwrap(), now);
    assert_eq!(verdict, Verdict::allow(10, 3).resetting_in(Millis(1000)));
    let [long] = &copies(&site)[..] else {
        panic!("the short record is still there");
    };
    assert_eq!(last_burst(long), Some(10));
    assert_eq!(missing_tokens(long, now + Millis(5000)), 2);
}
