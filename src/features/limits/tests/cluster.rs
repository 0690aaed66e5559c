use super::model::{Model, START, Traffic};
use crate::cluster::Admission;
use crate::features::limits::shared::ledger::{Ledger, MAX_ADMISSIONS, Request};
use crate::features::limits::{Limit, Rule, Verdict};
use crate::testing::for_seeds;
use crate::time::{Millis, Seconds, UnixMillis};

const ONE_A_MINUTE: Rule = Rule {
    limit: 1,
    period: Seconds::MINUTE,
    cost: 1,
};

struct Decision {
    verdict: Verdict,
    /// The row's admissions after the attempt.
    log: Vec<Admission>,
}

fn decide(log: Vec<Admission>, rule: Rule, now: UnixMillis) -> Decision {
    let mut ledger = Ledger::of(log);
    let limit = Limit::unnamed(rule.attempt(), None);
    let answer = ledger.attempt(&limit, rule.attempt(), Request::default(), now);
    Decision {
        verdict: answer.outcome.verdict,
        log: ledger.admitted,
    }
}

/// A ledger has one admission for each millisecond.
fn merge_simultaneous(admissions: &mut Vec<Admission>) {
    admissions.dedup_by(|later, earlier| {
        let is_simultaneous = later.time == earlier.time;
        if is_simultaneous {
            earlier.cost += later.cost;
        }
        is_simultaneous
    });
}

fn admitted_ahead_by(millis: i64) -> Admission {
    Admission {
        time: START + Millis(millis),
        cost: 1,
    }
}

#[test]
fn it_answers_as_the_model_does_and_keeps_nothing_that_has_expired() {
    for_seeds(40, |rng| {
        let mut traffic = Traffic::random(rng);
        let mut model = Model::default();
        let mut log = Vec::new();
        let mut now = START;
        for _ in 0..500 {
            traffic.maybe_change_limit(rng);
            now = traffic.next_time(rng, now, &model.admissions);
            let rule = traffic.rule(rng);
            if log.len() == MAX_ADMISSIONS {
                break; // A longer one is merged.
            }

            let decision = decide(log.clone(), rule, now);
            assert_eq!(decision.verdict, model.attempt(rule, now));
            if decision.verdict.allowed && rule.cost > 0 {
                merge_simultaneous(&mut model.admissions);
                assert_eq!(decision.log, model.admissions);
            } else {
                assert_eq!(decision.log, log, "the row would be written for nothing");
            }
            log = decision.log;
        }
    });
}

#[test]
fn an_admission_by_a_node_whose_clock_is_ahead_keeps_its_time_and_its_place() {
    let ahead = admitted_ahead_by(5000);
    let refusal = decide(vec![ahead], ONE_A_MINUTE, START);
    assert_eq!(refusal.log, [ahead]);
    assert_eq!(refusal.verdict.wait, Seconds::MINUTE.millis());

    let two_a_minute = Rule {
        limit: 2,
        ..ONE_A_MINUTE
    };
    let admission = decide(vec![ahead], two_a_minute, START);
    assert_eq!(admission.log, [admitted_ahead_by(0), ahead]);
}

#[test]
fn after_the_clock_steps_back_an_admission_counts_for_one_more_period() {
    for step_back in [5001, 86_400_000] {
        let log = decide(vec![admitted_ahead_by(step_back)], ONE_A_MINUTE, START).log;
        let passes_after = |millis| {
            let decision = decide(log.clone(), ONE_A_MINUTE, START + Millis(millis));
            decision.verdict.allowed
        };
        assert!(!passes_after(59_999));
        assert!(passes_after(60_000));
    }
}
