//! What the unit tests share: seeded randomness, and a site in a folder of its own.

use crate::settings::{Raw, Settings};
use crate::site::{IfMissing, Runtime, Site};
use crate::time::Seconds;
use fastrand::Rng;
use std::cell::RefCell;
use std::ops::Deref;
use std::sync::Arc;

/// Runs `property` for `cases` seeds in a row, starting with `TALLY_SEED` or 1. A failure names its seed.
pub fn for_seeds(cases: u64, mut property: impl FnMut(&mut Rng)) {
    let first = match std::env::var("TALLY_SEED") {
        Ok(seed) => seed.parse().expect("TALLY_SEED is a whole number"),
        Err(_) => 1,
    };
    for seed in first..first + cases {
        let _named = NamedOnFailure(seed);
        property(&mut Rng::with_seed(seed));
    }
}

struct NamedOnFailure(u64);

impl Drop for NamedOnFailure {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("TALLY_SEED={} repeats this", self.0);
        }
    }
}

thread_local! {
    /// The `sendmail_path` of the test that runs on this thread.
    pub static SENDMAIL: RefCell<String> = RefCell::default();
}

/// A site in UTC, with a real store and its embedded SQLite database. Both are deleted with it.
pub struct TestSite {
    site: Site,
    _folder: tempfile::TempDir,
}

impl TestSite {
    /// `settings` are named without their `tally.`.
    pub fn new(settings: &[(&str, &str)]) -> Self {
        Self::with_runtime(false, settings)
    }

    /// With `is_web`, the site is opened as by a web worker.
    pub fn with_runtime(is_web: bool, settings: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut raw = Raw::default().with("dir", folder.path().display());
        for (name, value) in settings {
            raw = raw.with(name, value);
        }
        let runtime = Runtime {
            kinds: crate::operate::FEATURES.kinds(),
            log: |line| eprintln!("{line}"),
            is_log_heard: || true,
            utc_offset: |_| Seconds::ZERO,
            sendmail: || SENDMAIL.with_borrow(String::clone),
            is_web,
        };
        Self {
            site: Site::open(Arc::new(Settings::new(raw)), runtime, IfMissing::Create).unwrap(),
            _folder: folder,
        }
    }

    /// The same store and database, as another process would have them open.
    pub fn neighbour(&self) -> Site {
        Site::open(self.settings.clone(), self.runtime, IfMissing::Fail).unwrap()
    }
}

impl Deref for TestSite {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}
