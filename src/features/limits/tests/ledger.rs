use super::named_model::*;
use crate::cluster::Admission;
use crate::features::limits::shared::ledger::{
    Lease, Ledger, MAX_ADMISSIONS, Request, lease_length,
};
use crate::features::limits::window::Attempt;
use crate::testing::for_seeds;
use crate::time::{Millis, UnixMillis};

#[test]
fn a_small_limit_answers_as_the_model_does() {
    for_seeds(60, |rng| {
        let mut limit = random_exact_limit(rng);
        limit.limit = limit.limit.min(MAX_ADMISSIONS as i64);
        let mut model = Model::default();
        let mut row = Vec::new();
        let mut now = START;
        for step in 1..600 {
            now = now + random_pause(rng, &limit);
            let mut ledger = Ledger::decode(&row).unwrap();
            match random_action(rng, &limit) {
                Action::Try(attempt) => {
                    let answer = ledger.attempt(&limit, attempt, Request::default(), now);
                    assert_eq!(
                        answer.outcome.verdict,
                        model.attempt(&limit, attempt, now),
                        "step {step}"
                    );
                }
                Action::Refund(cost) => {
                    ledger.refund(cost, step);
                    ledger.refund(cost, step);
                    model.refund(cost);
                }
            }
            row = ledger.encode();
        }
    });
}

#[test]
fn a_long_ledger_stays_small_and_frees_an_attempt_at_most_a_sixtieth_late() {
    let mut refusals = 0;
    for_seeds(10, |rng| {
        let limit = limit_of(rng.i64(150..700), rng.choice([1, 7, 3600]).unwrap());
        let period = limit.period.millis();
        let mut ledger = Ledger::default();
        let mut admitted = Vec::new();
        let mut now = START;
        for _ in 0..3000 {
            now = now + Millis(rng.i64(0..=period.0 * 2 / limit.limit));
            let attempt = Attempt::new(limit.limit, limit.period, rng.i64(1..=2));
            let answer = ledger.attempt(&limit, attempt, Request::default(), now);
            if answer.outcome.verdict.allowed {
                admitted.push((now, attempt.cost));
                assert!(cost_within(&admitted, period, now) <= limit.limit);
            } else {
                let longer = period + Millis(period.0 / 60);
                assert!(cost_within(&admitted, longer, now) > attempt.max_used());
                refusals += 1;
            }
            assert!(ledger.encode().len() < 900);
        }
    });
    assert!(refusals > 1000, "{refusals}");
}

#[test]
fn a_hosts_own_attempts_are_added_unless_the_ledger_may_have_them() {
    let period = limit_of(9, 60).period;
    let at = |millis, cost| Admission {
        time: START - Millis(millis),
        cost,
    };
    let own = [at(50_900, 2), at(50_500, 3), at(100, 1)];
    let taken_in = |copied_at| {
        let mut ledger = Ledger::of(vec![at(70_000, 9), at(50_501, 4), at(200, 2)]);
        ledger.take_in(&own, copied_at, period, START);
        ledger
    };
    assert_eq!(taken_in(UnixMillis(0)).used(period, START), 12);
    assert_eq!(
        taken_in(START - Millis(50_500)).admitted,
        [at(50_900, 1), at(50_501, 4), at(200, 2), at(100, 1)]
    );
}

#[test]
fn hosts_that_take_leases_and_die_with_them_never_exceed_the_limit() {
    let mut from_leases = 0;
    for_seeds(20, |rng| {
        let limit = limit_of(50_000, rng.choice([2, 60, 600]).unwrap());
        let period = limit.period.millis();
        let mut ledger = Ledger::default();
        // What is left of each host's lease, and when it ends.
        let mut hosts = [None::<(Lease, UnixMillis)>; 4];
        let mut admitted = Vec::new();
        let mut now = START;
        for _ in 0..5000 {
            now = now + Millis(rng.i64(0..=period.0 / 400));
            let host = &mut hosts[rng.usize(..4)];
            let cost = rng.i64(1..200);
            match host {
                Some(_) if rng.u32(..100) == 0 => *host = None,
                Some((lease, ends_at)) if lease.size >= cost && now < *ends_at => {
                    lease.size -= cost;
                    admitted.push((now, cost));
                    from_leases += 1;
                }
                _ => {
                    let request = Request {
                        unused: host.take().map(|(lease, _)| lease),
                        wanted: rng.i64(0..1000),
                        lease_id: rng.u64(1..),
                    };
                    // As when an answer is lost, and the transaction is run again.
                    ledger.book_lease_use(request.unused);
                    let attempt = Attempt::new(limit.limit, limit.period, cost);
                    let answer = ledger.attempt(&limit, attempt, request, now);
                    if answer.outcome.verdict.allowed {
                        admitted.push((now, cost));
                        *host = Some((answer.lease, now + lease_length(limit.period)));
                    }
                }
            }
            assert!(cost_within(&admitted, period, now) <= limit.limit);
        }
        let windows = now.since(START).0 / period.0;
        assert!(
            admitted.iter().map(|(_, cost)| cost).sum::<i64>() > windows * limit.limit * 9 / 10
        );
        assert!(ledger.encode().len() < 5000);
    });
    assert!(from_leases > 3000, "{from_leases}");
}
