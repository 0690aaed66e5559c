//! The time by which old things may be deleted. Nothing goes on one clock's word.
//!
//! The trusted time is the earliest of the host's clock, the database's, and what the host's uptime allows.

mod anchor;

use crate::day::DAY;
use crate::db::Db;
use crate::error::Result;
use crate::site::Site;
use crate::store::Slot;
use crate::sys::{self, clock::Clock};
use anchor::{Anchor, EARLIEST, Uptime};

/// Clocks that are this many seconds apart are taken to agree.
pub const TOLERANCE: i64 = 300;

/// The time to prune by. Logs what is wrong with the clocks, if anything is.
pub fn for_pruning(site: &Site, db: &mut Db) -> Result<i64> {
    let database = of_database(site, db)?; // First, since it may vouch for a leap.
    let trusted = on_this_host(site).min(database);
    if let Some(doubt) = doubt(site) {
        site.log(&doubt);
    }
    Ok(trusted)
}

/// A new store has only the word of the clock that made it, so the database's last use before then is asked, once.
pub fn check_creation(
    site: &Site,
    last_use_before: impl FnOnce(i64) -> Result<Option<i64>>,
) -> Result<()> {
    let store = &site.store;
    if store.get(Slot::IsCreationChecked) != 0 {
        return Ok(());
    }
    let created_at = store.get(Slot::CreatedAt);
    let age = Clock::REAL.seconds().saturating_sub(created_at);
    // An older store may have pruned the batches that came just before it.
    if (0..DAY).contains(&age)
        && let Some(last_use) = last_use_before(created_at)?
    {
        let anchor = move_anchor(site);
        let time = anchor.time.min(last_use + age).max(EARLIEST);
        save(site, Anchor { time, ..anchor });
    }
    store.set(Slot::IsCreationChecked, 1);
    Ok(())
}

/// The database's time, which for SQLite is the host's. Notes how far the two are apart.
pub fn of_database(site: &Site, db: &mut Db) -> Result<i64> {
    if !db.is_mysql() {
        site.store.set(Slot::ClockDifference, 0);
        return Ok(site.clock().seconds());
    }
    let time = db.number("SELECT UNIX_TIMESTAMP()", Vec::new())?;
    // A clock that a test has frozen differs on purpose. That is news only where it could cost counts.
    let is_news = site.clock() == Clock::REAL || site.settings.keep_days > 0;
    let difference = site.clock().seconds() - time;
    let noted = if is_news { difference } else { 0 };
    let earlier_difference = site.store.swap(Slot::ClockDifference, noted);
    // A clock that was known to be behind the database's may leap towards it: it is being put right.
    let made_up = noted.min(0).saturating_sub(earlier_difference);
    if made_up > TOLERANCE {
        let anchor = move_anchor(site);
        save(site, anchor.excused(made_up, site.now()));
    }
    Ok(time)
}

/// The host's time, or an earlier one while a leap of its clock is distrusted.
pub fn on_this_host(site: &Site) -> i64 {
    move_anchor(site).time.min(site.now())
}

/// A file that was last changed before this time has been idle for over `seconds`.
pub fn idle_before(site: &Site, seconds: i64) -> i64 {
    let anchor = move_anchor(site);
    let by_the_clock = site.now().saturating_sub(seconds);
    match anchor.leap_seen_at {
        // Files in use have not yet had their time to be stamped by the new clock.
        Some(seen_at) if by_the_clock < seen_at => anchor.time.saturating_sub(seconds),
        _ => by_the_clock,
    }
}

/// How many seconds the host's clock is ahead of the time before its leap. 0 while the clock is believed.
pub fn leap(site: &Site) -> i64 {
    site.now() - on_this_host(site)
}

/// An operator's word that the host's clock is right.
pub fn trust_the_clock(site: &Site) {
    let anchor = Anchor {
        time: site.now(),
        uptime: uptime(site),
        leap_seen_at: None,
    };
    save(site, anchor);
    site.store.set(Slot::IsCreationChecked, 1);
    site.store.set(Slot::PruneAt, 0);
}

/// How many seconds the host's clock was ahead of the database's when they were last compared. Negative if behind.
pub fn difference(site: &Site) -> i64 {
    site.store.get(Slot::ClockDifference)
}

/// What was last found wrong with the clocks, and the remedy. It reads only the store.
pub fn doubt(site: &Site) -> Option<String> {
    let difference = difference(site);
    if !(-TOLERANCE..=TOLERANCE).contains(&difference) {
        let side = if difference > 0 { "ahead of" } else { "behind" };
        return Some(format!(
            "the clocks differ: this host's is {} {side} the database's, so old rows are deleted by the earlier one; \
             set the wrong clock right",
            in_words(difference.saturating_abs())
        ));
    }
    let leap = site.now().saturating_sub(site.store.get(Slot::TrustedTime));
    let is_distrusted = site.store.get(Slot::LeapSeenAt) != 0 && leap > DAY;
    // Without `keep_days`, a leap holds back only the pruning of Tally's own bookkeeping.
    (is_distrusted && site.settings.keep_days > 0).then(|| {
        format!(
            "this host's clock has leapt {} ahead, so old rows are kept longer than tally.keep_days says; set the \
             clock right or, if the host was only switched off, run `tally flush --trust-clock`",
            in_words(leap)
        )
    })
}

fn in_words(seconds: i64) -> String {
    match seconds {
        ..7200 => format!("{} minutes", (seconds + 30) / 60),
        7200..172_800 => format!("{} hours", (seconds + 1800) / 3600),
        _ => format!("{} days", seconds.saturating_add(DAY / 2) / DAY),
    }
}

fn uptime(site: &Site) -> Uptime {
    Uptime {
        boot: site.store.fingerprint(&sys::boot_id()) as i64,
        seconds: sys::clock::uptime(),
    }
}

/// Two processes that do this at once write nearly the same words, so it needs no lock.
fn move_anchor(site: &Site) -> Anchor {
    let uptime = uptime(site);
    let earlier = saved(site).unwrap_or_else(|| first_anchor(site, uptime));
    let anchor = earlier.moved(site.now(), uptime);
    save(site, anchor);
    anchor
}

/// For a store that has no anchor yet: the last time at which it is known to have been in use.
fn first_anchor(site: &Site, uptime: Uptime) -> Anchor {
    let in_use_at = [Slot::FlushedAt, Slot::CreatedAt]
        .map(|slot| site.store.get(slot))
        .into_iter()
        .find(|time| (EARLIEST..=site.now()).contains(time));
    Anchor {
        time: in_use_at.unwrap_or(site.now()),
        uptime,
        leap_seen_at: None,
    }
}

fn saved(site: &Site) -> Option<Anchor> {
    let store = &site.store;
    let anchor = Anchor {
        time: store.get(Slot::TrustedTime),
        uptime: Uptime {
            boot: store.get(Slot::TrustedBoot),
            seconds: store.get(Slot::TrustedUptime),
        },
        leap_seen_at: Some(store.get(Slot::LeapSeenAt)).filter(|&time| time != 0),
    };
    (anchor.time >= EARLIEST).then_some(anchor)
}

/// The time goes last, so that a process that is killed here has no uptime counted twice.
fn save(site: &Site, anchor: Anchor) {
    let store = &site.store;
    store.set(Slot::TrustedUptime, anchor.uptime.seconds);
    store.set(Slot::TrustedBoot, anchor.uptime.boot);
    store.set(Slot::LeapSeenAt, anchor.leap_seen_at.unwrap_or(0));
    store.set(Slot::TrustedTime, anchor.time);
}
