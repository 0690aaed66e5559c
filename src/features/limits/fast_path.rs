//! The fast paths of a named limit. Each needs all its records to be there already, and otherwise changes nothing.

use super::algorithms::log::{self, Mode, Obstacle};
use super::bans::refusal_while_banned;
use super::kind::NAMED;
use super::named::{PEEK, Subject};
use super::shared::cached_verdict;
use super::tag::Tag;
use super::verdict::Verdict;
use super::window::Attempt;
use super::{offender, statistics};
use crate::store::{Record, Step};
use crate::time::{Millis, UnixMillis};

/// For a cost from 1 to the limit.
#[inline(always)]
pub(super) fn by_the_log(subject: Subject, attempt: Attempt) -> Option<Verdict> {
    if !subject.limit.is_exact() {
        return None;
    }
    let log = subject.log(attempt.limit, attempt.cost);
    let has_bans = !subject.limit.bans.is_empty();
    subject.site.store.fast_step(
        (NAMED, log.tag(), log::WORDS),
        subject.key,
        #[inline(always)]
        |step, record| {
            let now = subject.site.clock().now_millis();
            let statistics = statistics::find_fast(subject, step)?;
            let ban = match has_bans {
                true => offender::ban_in(offender::find(subject, step).ok()?),
                false => Default::default(),
            };
            let verdict = match ban.rest(now) {
                Some(_) if now < ban.began_at => return None,
                Some(rest) => {
                    let wait = wait_for_room(subject, step, record, attempt, now)?;
                    refusal_while_banned(attempt.limit, rest, wait)
                }
                None => match log.decide(step, record, now, Mode::Verdict).ok()? {
                    refusal if !refusal.allowed && has_bans => return None,
                    verdict => verdict,
                },
            };
            if !verdict.allowed {
                let offender = offender::find(subject, step).ok()??;
                offender::count_refusal(step, offender, now);
            }
            statistics::count_verdict(subject, step, statistics, verdict.allowed);
            Some(verdict)
        },
    )
}

/// None if the log's own record does not tell.
#[inline(always)]
fn wait_for_room(
    subject: Subject,
    step: &mut Step,
    record: Record,
    attempt: Attempt,
    now: UnixMillis,
) -> Option<Millis> {
    let log = subject.log(attempt.limit - attempt.cost + 1, PEEK);
    match log.decide(step, record, now, Mode::Verdict) {
        Ok(verdict) => Some(verdict.wait),
        Err(Obstacle::AllExpired) => Some(Millis::ZERO),
        Err(_) => None,
    }
}

/// It stays out of line, to keep the hot path of a single host small.
#[inline(never)]
pub(super) fn by_the_cached_verdict(subject: Subject, attempt: Attempt) -> Option<Verdict> {
    let shape = (NAMED, Tag::CachedVerdict.number(), cached_verdict::WORDS);
    subject
        .site
        .store
        .fast_step(shape, subject.key, |step, record| {
            let now = subject.site.clock().now_millis();
            let statistics = statistics::find_fast(subject, step)?;
            let verdict = cached_verdict::apply(step, record, attempt, now)?;
            if !verdict.allowed {
                let offender = offender::find(subject, step).ok()??;
                offender::count_refusal(step, offender, now);
            }
            statistics::count_verdict(subject, step, statistics, verdict.allowed);
            Some(verdict)
        })
}
