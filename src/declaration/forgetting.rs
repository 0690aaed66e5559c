//! Erasing what every feature has counted of some keys, with no trace of them left in Tally's files.

use super::{Features, Keys};
use crate::db::{Db, WaitBudget};
use crate::error::{Error, Result};
use crate::settings::Database;
use crate::site::Site;

const UPGRADE_UNFINISHED: &str = "nothing is erased, since the upgrade from Tally 0.1.0 has not finished and some \
     hits would come back; end its processes, run `tally flush`, and try again";

impl Features {
    /// Returns how many rows it has deleted. If it is killed part-way, it can be run again.
    pub fn forget(&self, site: &Site, keys: Keys) -> Result<u64> {
        if site.store.is_split(&site.folder) {
            return Err(Error::File(UPGRADE_UNFINISHED.into()));
        }
        let mut rows = 0;
        for feature in self.iter() {
            rows += (feature.forget)(site, keys)?;
        }
        match keys {
            Keys::Only([]) => {}
            Keys::Only(key) => site.forget_in_messages(key),
            Keys::Each(keys) => keys.iter().for_each(|key| site.forget_in_messages(key)),
            Keys::BeginningWith(prefix) => site.forget_prefix_in_messages(prefix),
        }
        site.store.erase_free_room()?;
        site.store.sync()?;
        // The write-ahead log of an application's own SQLite is left to the application.
        if matches!(site.settings.database, Ok(Database::Embedded)) {
            site.database(WaitBudget::Full, Db::empty_the_log)?;
        }
        Ok(rows)
    }
}
