use crate::features::limits::shared::cached_verdict;
use crate::features::limits::{Limit, Rule};
use crate::site::Site;
use crate::testing::TestSite;
use crate::time::{Millis, Seconds};

const RULE: Rule = Rule {
    limit: 5,
    period: Seconds::MINUTE,
    cost: 2,
};

/// The wait that an attempt is told, `age` after the cluster refused `RULE` with `wait`.
fn repeated_wait(site: &Site, wait: i64, rule: Rule, age: i64) -> Option<i64> {
    let refused = RULE.attempt();
    let refusal = refused.refused(4, Millis(wait));
    let verdict = Limit::unnamed(refused, None).with_key(site, b"key", |subject| {
        let made_at = subject.now();
        site.store.step(subject.key.shard(), |step| {
            cached_verdict::keep_refusal(subject, step, refused, refusal, made_at)?;
            let record = cached_verdict::find(subject, step)?.unwrap();
            Ok(cached_verdict::apply(
                step,
                record,
                rule.attempt(),
                made_at + Millis(age),
            ))
        })
    });
    Some(verdict.unwrap()?.wait.0)
}

#[test]
fn a_refusal_stands_for_four_seconds_or_its_wait_and_only_for_the_same_attempt() {
    let site = TestSite::new(&[]);
    assert_eq!(repeated_wait(&site, 9000, RULE, 3999), Some(5001));
    assert_eq!(repeated_wait(&site, 9000, RULE, 4000), None);
    assert_eq!(repeated_wait(&site, 700, RULE, 699), Some(1));
    assert_eq!(repeated_wait(&site, 700, RULE, 700), None);
    assert_eq!(repeated_wait(&site, 700, RULE, -1), None);
    assert_eq!(repeated_wait(&site, 700, Rule { cost: 1, ..RULE }, 0), None);
    assert_eq!(
        repeated_wait(&site, 700, Rule { limit: 6, ..RULE }, 0),
        None
    );
}
