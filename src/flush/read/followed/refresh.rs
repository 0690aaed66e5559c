//! Reading a followed answer from the database, and caching it.

use super::kept::{Kept, update};
use super::{Join, Question};
use crate::crash_point;
use crate::db::WaitBudget;
use crate::error::{Error, Failure, Result};
use crate::flush::read::cache::{Cache, KEPT_FOR};
use crate::flush::read::fresh::Read;
use crate::flush::read::snapshot::Snapshot;
use crate::flush::read::standing::{Freshness, RETRY_AFTER, Standing};
use crate::flush::slot;
use crate::site::Site;
use crate::store::Entry;
use crate::sys::clock::Deadline;
use crate::time::Millis;
use std::cell::Cell;
use std::time::Instant;

/// An answer, and the deltas that were in the store when it was right.
pub struct Refreshed<Q: Question> {
    pub kept: Kept<Q>,
    pub deltas: Vec<Entry>,
}

/// For a heavy question, the caller holds the job lock of reading.
pub fn refresh<Q: Question>(
    site: &Site,
    budget: WaitBudget,
    question: &Q,
    cache: &Cache,
) -> Result<Refreshed<Q>> {
    let had_time = site.has_time_to_wait();
    let refresh = Refresh {
        site,
        budget,
        question,
        cache,
        standing: Standing::before_a_read(site, Q::about().kind),
        cost: Cell::new(Millis::ZERO),
    };
    let outcome = refresh.run();
    // A failure for lack of time is not passed on: a request with all of its time may well get the answer.
    if let Err(error) = &outcome
        && (had_time || budget != WaitBudget::Page)
    {
        refresh.note_failure(error)?;
    }
    outcome
}

struct Refresh<'a, Q: Question> {
    site: &'a Site,
    budget: WaitBudget,
    question: &'a Q,
    cache: &'a Cache<'a>,
    standing: Standing,
    /// Of the last query, whether or not it succeeded.
    cost: Cell<Millis>,
}

impl<Q: Question> Refresh<'_, Q> {
    fn run(&self) -> Result<Refreshed<Q>> {
        let read = Read {
            site: self.site,
            about: Q::about(),
            deltas: &|| self.question.deltas(self.site),
            query: &|db, _| {
                let started = Instant::now();
                let stored = self.question.query(self.site, db);
                self.cost.set(Millis(started.elapsed().as_millis() as i64));
                stored
            },
        };
        match Q::JOIN {
            None => self.read_while_the_mark_stands(&read),
            Some(join) => self.read_once(&read, join),
        }
    }

    fn read_while_the_mark_stands(&self, read: &Read<Q::Stored>) -> Result<Refreshed<Q>> {
        read.accepted(self.budget, |snapshot, deltas| {
            let mark = snapshot.mark;
            let kept = self.kept(snapshot);
            crash_point!("read-answered");
            // The flusher changes the mark before it looks for answers, so it either finds this one or is seen here.
            let has_mark_stood = self
                .cache
                .save_if(&kept, kept.expires_at, |_| read.mark() == mark)?;
            Ok(has_mark_stood.then_some(Refreshed { kept, deltas }))
        })
    }

    fn read_once(&self, read: &Read<Q::Stored>, join: Join<Q>) -> Result<Refreshed<Q>> {
        self.change(|kept| kept.meanwhile = Some(Q::Stored::default()))?;
        self.site.store.add(slot::HEAVY_READS, 1);
        let snapshot = read.take_snapshot(self.budget, read.mark(), &[])?;
        crash_point!("read-answered");

        // It may have to be joined more than once, and need not be a type that can be cloned.
        let as_read = postcard::to_stdvec(&self.kept(snapshot)).unwrap_or_default();
        let with = |meanwhile: Option<Q::Stored>| {
            let mut kept: Kept<Q> = postcard::from_bytes(&as_read).ok()?;
            match meanwhile {
                Some(meanwhile) => kept.stored = join(self.question, kept.stored, meanwhile),
                // The answer was evicted, with whatever it had absorbed.
                None => kept.outdated_at = Some(self.site.now()),
            }
            Some(kept)
        };
        update(self.cache, |earlier: Option<Kept<Q>>| {
            with(earlier.and_then(|earlier| earlier.meanwhile))
        })?;
        let kept = match self.cache.load()? {
            Some(cached) => cached,
            None => {
                with(None).ok_or_else(|| Error::Internal("an answer cannot be encoded".into()))?
            }
        };
        Ok(Refreshed {
            kept,
            deltas: Vec::new(),
        })
    }

    fn kept(&self, snapshot: Snapshot<Q::Stored>) -> Kept<Q> {
        Kept {
            stored: snapshot.stored,
            landed: snapshot.landed,
            standing: self.standing,
            cost: self.cost.get(),
            ..Kept::never_read(self.site, self.question)
        }
    }

    fn note_failure(&self, error: &Error) -> Result<()> {
        let site = self.site;
        let was_slow = error.failure() == Some(Failure::Slow);
        let is_for_a_page = self.budget == WaitBudget::Page;
        self.change(|kept| {
            let mut pause = RETRY_AFTER;
            if was_slow {
                let timeout = Millis(site.timeout().as_millis() as i64);
                kept.cost = self.cost.get().max(timeout);
                pause = pause.max(kept.rest());
            }
            kept.meanwhile = None;
            kept.retry_at = Some(site.clock().now() + pause);
            kept.expires_at = site.now() + KEPT_FOR;
            // What was too slow for a page gets one try with more wait budget. A script's has the most.
            kept.is_wanted = was_slow && (is_for_a_page || site.runtime.is_web);
        })?;
        if was_slow && is_for_a_page {
            site.store.set(slot::HAS_WANTED_ANSWERS, true);
        }
        Ok(())
    }

    fn change(&self, change: impl Fn(&mut Kept<Q>)) -> Result<()> {
        update(self.cache, |kept| {
            let mut kept = kept.unwrap_or_else(|| Kept::never_read(self.site, self.question));
            change(&mut kept);
            Some(kept)
        })
    }
}

/// Reads the answers that are wanted, and begins none after `last_start`. The caller holds the job lock of reading.
pub fn read_wanted<Q: Question>(site: &Site, last_start: Deadline) -> Result<()> {
    for cache in Cache::all_followed(site, Q::about(), Q::TOPIC)? {
        let Some(kept) = cache.load::<Kept<Q>>()?.filter(|kept| kept.is_wanted) else {
            continue;
        };
        if last_start.passed() {
            site.store.set(slot::HAS_WANTED_ANSWERS, true);
            break;
        }
        // A worker has tried it with all the time that it has, so it is left to `tally flush`.
        let is_beyond_workers = kept.cost.0 as u128 > 2 * site.timeout().as_millis()
            && kept.is_resting_after_a_failure(site);
        if is_beyond_workers && site.runtime.is_web {
            continue;
        }
        // A look may have vouched for it since it was wanted.
        if site.runtime.is_web && kept.freshness(site) == Freshness::Fresh {
            update(&cache, |latest: Option<Kept<Q>>| {
                let latest = latest?;
                Some(Kept {
                    is_wanted: false,
                    ..latest
                })
            })?;
            continue;
        }
        if let Err(error) = refresh(site, WaitBudget::Full, &kept.question, &cache) {
            site.fault(&error);
        }
    }
    Ok(())
}
