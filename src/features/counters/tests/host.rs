//! A host whose requests a test plays, on a database that it may share.

use crate::cache::refresh;
use crate::db::{Db, Row, WaitBudget};
use crate::declaration::Keys;
use crate::error::Result;
use crate::features::counters::deltas::{HIT_DELTAS, SITE_HIT_DELTAS};
use crate::features::counters::{self, Days};
use crate::operate::{self, FEATURES};
use crate::site::Site;
use crate::sys::clock::Clock;
use crate::testing::TestSite;
use crate::time::{Seconds, UnixTime};
use tempfile::TempDir;

pub const INTERVAL: Seconds = Seconds(60);

pub struct Host {
    pub site: TestSite,
}

pub fn database() -> TempDir {
    tempfile::tempdir().unwrap()
}

impl Host {
    pub fn of_pages(database: &TempDir, settings: &[(&str, &str)]) -> Self {
        Self::new(true, database, settings)
    }

    pub fn new(is_web: bool, database: &TempDir, settings: &[(&str, &str)]) -> Self {
        let url = format!("sqlite:{}/site.sqlite", database.path().display());
        let settings = [settings, &[("database", &url)]].concat();
        let host = Self {
            site: TestSite::with_runtime(is_web, &settings),
        };
        host.set_time(Clock::REAL.now());
        host.on_database(|db| {
            let mut tables = HIT_DELTAS.all_tables(&host.site.settings);
            tables.extend(SITE_HIT_DELTAS.all_tables(&host.site.settings));
            tables.iter().try_for_each(|table| db.create(table))
        });
        host
    }

    pub fn set_time(&self, time: UnixTime) {
        self.site.set_clock(Clock::frozen_at(time));
    }

    pub fn wait(&self, period: Seconds) {
        self.set_time(self.site.now() + period);
    }

    pub fn hit(&self, key: &str, by: u64) {
        counters::hit(&self.site, key.as_bytes(), by).unwrap();
    }

    pub fn hits(&self, key: &str) -> i64 {
        counters::hits(&self.site, key.as_bytes(), Days::ALL).unwrap()
    }

    pub fn top(&self, length: i64, days: Days) -> Vec<(String, i64)> {
        let leaders = counters::top(&self.site, WaitBudget::Page, length, days, b"").unwrap();
        let pair =
            |leader: counters::top::Leader| (String::from_utf8(leader.key).unwrap(), leader.hits);
        leaders.into_iter().map(pair).collect()
    }

    pub fn flush(&self) {
        operate::flush(&self.site, &FEATURES).unwrap();
    }

    pub fn forget(&self, key: &[u8]) {
        FEATURES.forget(&self.site, Keys::Only(key)).unwrap();
    }

    /// Does the reads that were left for after the response. Returns whether the request was degraded.
    pub fn end_request(&self) -> bool {
        let site: &Site = &self.site;
        refresh::run_postponed(site, WaitBudget::Housekeeping).unwrap();
        site.restart_waiting();
        site.forget_request();
        site.is_degraded.replace(false)
    }

    pub fn on_database<T>(&self, work: impl FnMut(&mut Db) -> Result<T>) -> T {
        self.site.database(WaitBudget::Full, work).unwrap()
    }

    pub fn sql(&self, sql: &str) -> Vec<Row> {
        self.on_database(|db| db.query(sql, Vec::new()))
    }

    /// Runs `reads` while `tally_hits` and `site_hits` are out of reach, so that a query would give no rows.
    pub fn without_the_rows<T>(&self, reads: impl FnOnce() -> T) -> T {
        for table in ["tally_hits", "site_hits"] {
            self.sql(&format!(
                "CREATE TABLE `saved_{table}` AS SELECT * FROM `{table}`"
            ));
            self.sql(&format!("DELETE FROM `{table}`"));
        }
        let value = reads();
        for table in ["tally_hits", "site_hits"] {
            self.sql(&format!(
                "INSERT INTO `{table}` SELECT * FROM `saved_{table}`"
            ));
            self.sql(&format!("DROP TABLE `saved_{table}`"));
        }
        value
    }

    /// Adds rows as a person would: `keys` keys named `k1` and on, each with its number of hits on each of `days` days.
    pub fn load(&self, keys: i64, days: i64) {
        self.sql(&format!(
            "WITH RECURSIVE k(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM k WHERE n < {keys}), \
             d(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM d WHERE n < {days}) \
             INSERT INTO tally_hits SELECT CAST('k' || k.n AS BLOB), date('now', -d.n || ' days'), k.n FROM k, d"
        ));
    }
}
