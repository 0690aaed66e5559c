//! Who delivers, and for how long: one process at a time makes rounds of the outbox until nothing new has come.

use super::round::{Delivery, Occasion, Round};
use super::wait::Wait;
use super::{schedule, slot};
use crate::db::WaitBudget;
use crate::site::Site;
use crate::sys::clock::Deadline;
use std::time::Duration;

// How long a server that has not failed may take over an answer.
const ANSWER_FOR_A_PAGE: Duration = Duration::from_secs(2);
const ANSWER_FOR_OTHERS: Duration = Duration::from_secs(15);
const MAX_DOUBLINGS: u64 = 3;
const MAX_ANSWER: Duration = Duration::from_secs(30);

/// Sends every mail that is due, starting none after `last_start`.
pub fn deliver(
    site: &Site,
    budget: WaitBudget,
    occasion: Occasion,
    last_start: Deadline,
) -> Delivery {
    let mut delivery = Delivery::default();
    let may_try = || occasion != Occasion::Due || !schedule::is_backing_off(site);
    site.discharge(slot::DELIVERING);
    while schedule::TIMER.has_records(site) && may_try() {
        let Some(job_lock) = site.store.hold(slot::DELIVERING, wait_for_another(budget)) else {
            break;
        };
        // Whoever had the job lock may just have found the server away.
        if !may_try() {
            break;
        }
        schedule::TIMER.pause(site);
        let wait = wait_for_the_server(site, budget, last_start);
        if let Err(error) = Round::new(site, wait, &mut delivery).run(occasion, last_start) {
            schedule::back_off(site, &error);
            delivery.error = Some(error);
        }
        // Whoever queued a mail during the round found the job lock taken, and left the mail to this process.
        // So it looks once more, after it has let go.
        drop(job_lock);
        if delivery.error.is_some() || last_start.passed() || !schedule::is_pause_cancelled(site) {
            break;
        }
    }
    delivery
}

/// How long to wait for another process that is at work on the mail.
pub fn wait_for_another(budget: WaitBudget) -> Duration {
    match budget {
        WaitBudget::Full => Duration::from_secs(10),
        WaitBudget::Page | WaitBudget::Housekeeping => Duration::ZERO,
    }
}

/// It doubles with each failure: a server that is merely slow would otherwise get the same mail for ever.
fn wait_for_the_server(site: &Site, budget: WaitBudget, last_start: Deadline) -> Wait {
    let first = match budget {
        WaitBudget::Page => ANSWER_FOR_A_PAGE,
        WaitBudget::Housekeeping | WaitBudget::Full => ANSWER_FOR_OTHERS,
    };
    let doublings = site.store.get(slot::FAILURES).min(MAX_DOUBLINGS);
    let answer = (first * (1 << doublings)).min(MAX_ANSWER);
    Wait {
        answer,
        end: site.deadline_after(last_start.left() + 2 * answer),
    }
}
