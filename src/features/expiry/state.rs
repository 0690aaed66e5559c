//! How far the checker has come with its week. It is the one row of `tally_expiry`, which all hosts share.

use super::tables::STATE;
use super::week::Week;
use crate::db::{Db, cells};
use crate::error::{Error, Failure, Result};
use crate::time::{LocalTime, Seconds, UnixTime};
use crate::values;
use std::iter;

const LEASE_LENGTH: Seconds = Seconds::minutes(2);

/// The numbers are those of the column `phase`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Rechecking = 0,
    Rechecked = 1,
    Mailed = 2,
}

impl Phase {
    fn numbered(number: i64) -> Self {
        match number {
            0 => Self::Rechecking,
            1 => Self::Rechecked,
            _ => Self::Mailed,
        }
    }
}

/// The host that is rechecking, and until when the others leave that to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lease {
    host: i64,
    until: UnixTime,
}

impl Lease {
    const NONE: Self = Self {
        host: 0,
        until: UnixTime::EPOCH,
    };

    pub fn taken_by(host: i64, now: UnixTime) -> Self {
        Self {
            host,
            until: now + LEASE_LENGTH,
        }
    }

    /// Whether `host` must leave the recheck to the lease's holder. Its own lease never stops it, since holding the job
    /// lock shows that its last run is over. Nor does a lease that ends so far ahead that a wrong clock must have set
    /// it.
    pub fn keeps_out(self, host: i64, now: UnixTime) -> bool {
        let believable_ends = now..=now + LEASE_LENGTH * 2;
        self.host != host && believable_ends.contains(&self.until)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct State {
    /// The last week whose move has been made.
    pub week: Week,
    pub phase: Phase,
    pub lease: Lease,
}

impl State {
    /// Nothing is left to do in this week.
    pub fn finished(week: Week) -> Self {
        Self {
            week,
            phase: Phase::Mailed,
            lease: Lease::NONE,
        }
    }

    /// The state of a site that has none yet. A site that starts after Monday waits for the next Sunday.
    pub fn first(now: LocalTime) -> Self {
        let this_week = Week::of(now);
        let tuesday = this_week.monday() + Seconds::DAY;
        if now < tuesday {
            Self::finished(this_week.previous())
        } else {
            Self::finished(this_week)
        }
    }

    pub fn read(db: &mut Db) -> Result<Option<Self>> {
        let table = db.name(STATE);
        let sql = format!("SELECT `week`, `phase`, `host`, `lease` FROM `{table}`");
        let Some(row) = db.query(&sql, Vec::new())?.into_iter().next() else {
            return Ok(None);
        };
        let [week, phase, host, lease] = cells(row);
        Ok(Some(Self {
            week: Week(week.int()),
            phase: Phase::numbered(phase.int()),
            lease: Lease {
                host: host.int(),
                until: UnixTime(lease.int()),
            },
        }))
    }

    /// Locks the state's row. Every transaction on the checker's tables starts here, which serialises them across
    /// hosts.
    pub fn lock(db: &mut Db, if_missing: Self) -> Result<Self> {
        let table = db.name(STATE);
        let columns = ["id", "week", "phase", "host", "lease", "version"];
        let row = values![1, if_missing.week.0, if_missing.phase as i64, 0, 0, 0];
        let keeping_existing = db.dialect().keeping_existing_row("id");
        db.insert(&table, &columns, iter::once(row), &keeping_existing)?;

        // The row is really changed, since Galera would not notice a lock alone.
        let sql = format!("UPDATE `{table}` SET `version` = `version` + 1");
        db.execute(&sql, Vec::new())?;

        Self::read(db)?.ok_or_else(|| {
            Error::database(
                Failure::Conflict,
                "the expiry checker's state was deleted while in use",
            )
        })
    }

    pub fn save(self, db: &mut Db) -> Result<()> {
        let table = db.name(STATE);
        let sql = format!("UPDATE `{table}` SET `week` = ?, `phase` = ?, `host` = ?, `lease` = ?");
        let parameters = values![
            self.week.0,
            self.phase as i64,
            self.lease.host,
            self.lease.until.0
        ];
        db.execute(&sql, parameters)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_site_begins_at_once_until_the_end_of_monday() {
        let week = Week(2945);
        let tuesday = week.monday() + Seconds::DAY;
        assert_eq!(State::first(week.start()).week, week.previous());
        assert_eq!(State::first(tuesday - Seconds(1)).week, week.previous());
        assert_eq!(State::first(tuesday).week, week);
    }

    #[test]
    fn a_lease_keeps_other_hosts_out_until_it_ends_unless_a_wrong_clock_set_it() {
        let start = UnixTime(1_000_000);
        let lease = Lease::taken_by(1, start);
        assert!(!lease.keeps_out(1, start));
        assert!(lease.keeps_out(2, start + Seconds(120)));
        assert!(!lease.keeps_out(2, start + Seconds(121)));
        assert!(lease.keeps_out(2, start - Seconds(120)));
        assert!(!lease.keeps_out(2, start - Seconds(121)));
    }
}
