//! Attempts that need no wait, and only records that are there already. None means that nothing has changed, and that
//! the attempt needs the full path.

use super::algorithms::Mode;
use super::algorithms::log::{self, Obstacle};
use super::bans::Ban;
use super::limit::{Limit, Subject};
use super::shared::cached_verdict;
use super::verdict::Verdict;
use super::window::Attempt;
use super::{offender, statistics, used};
use crate::site::Site;
use crate::store::{Key, Kind, Record, Step};
use crate::time::UnixMillis;

/// For a limit that this host decides.
#[inline(always)]
pub fn by_the_log<T>(
    subject: Subject,
    attempt: Attempt,
    mode: Mode,
    clock: impl Fn() -> UnixMillis,
    answer: impl Fn(Verdict) -> T,
) -> Option<T> {
    if !subject.limit.is_exact() {
        return None;
    }
    let tag = used::log_of(subject, attempt).tag();
    subject.site.store.fast_step(
        (subject.kind, tag, log::WORDS),
        subject.key,
        #[inline(always)]
        |step, record| {
            let now = clock();
            let verdict = with_statistics(
                subject,
                step,
                attempt,
                now,
                #[inline(always)]
                |step| judge(subject, step, record, attempt, mode, now),
            );
            verdict.map(answer)
        },
    )
}

/// `record` is the key's log.
#[inline(always)]
fn judge(
    subject: Subject,
    step: &mut Step,
    record: Record,
    attempt: Attempt,
    mode: Mode,
    now: UnixMillis,
) -> Option<Verdict> {
    let lengths = subject.limit.bans;
    // A limit without bans needs no look-up: a reservation that holds the key is also an obstacle in its log.
    let ban = match lengths {
        [] => Ban::default(),
        _ => offender::ban_in(offender::find(subject, step).ok()?),
    };
    let outcome = ban.judge(
        lengths,
        attempt,
        0,
        now,
        #[inline(always)]
        |attempt, time| match used::log_of(subject, attempt).decide(step, record, time, mode) {
            Err(Obstacle::AllExpired) if attempt.is_peek => Ok(attempt.decide_first(time)),
            decided => decided,
        },
    );
    let outcome = outcome.ok()?;
    let must_store_the_ban = !lengths.is_empty() && !outcome.verdict.allowed && outcome.ban != ban;
    (!must_store_the_ban).then_some(outcome.verdict)
}

/// For a limit that the cluster decides.
///
/// The work is out of line, to keep the path of a single host small. It gets a copy of the limit, since a reference
/// would make that path keep the limit in memory too.
#[inline(always)]
pub fn by_the_cached_verdict(subject: Subject, attempt: Attempt) -> Option<Verdict> {
    #[inline(never)]
    fn apply(site: &Site, limit: Limit, kind: Kind, key: Key, attempt: Attempt) -> Option<Verdict> {
        let subject = Subject {
            site,
            limit: &limit,
            kind,
            key,
        };
        let shape = (kind, cached_verdict::tag(&limit), cached_verdict::WORDS);
        site.store.fast_step(shape, key, |step, record| {
            let now = subject.now();
            with_statistics(subject, step, attempt, now, |step| {
                cached_verdict::apply(step, record, attempt, now)
            })
        })
    }
    let Subject {
        site, kind, key, ..
    } = subject;
    apply(site, *subject.limit, kind, key, attempt)
}

/// Runs `decide` and, for a named limit, counts its verdict. `decide` changes nothing unless it allows.
#[inline(always)]
fn with_statistics(
    subject: Subject,
    step: &mut Step,
    attempt: Attempt,
    now: UnixMillis,
    decide: impl FnOnce(&mut Step) -> Option<Verdict>,
) -> Option<Verdict> {
    let Some(name) = subject.limit.name.filter(|_| !attempt.is_peek) else {
        return decide(step);
    };
    let statistics = statistics::find_fast(name, step)?;
    let verdict = decide(step)?;
    if !verdict.allowed {
        let offender = offender::find(subject, step).ok()??;
        offender::count_refusal(step, offender, now);
    }
    statistics::count_verdict(step, statistics, verdict.allowed, subject.limit.is_shadow);
    Some(verdict)
}
