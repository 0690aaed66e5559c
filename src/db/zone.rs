//! The time zone of a MySQL session. It stays the server's, since the application's triggers and values rely on that.

use super::Db;
use crate::error::Result;

impl Db {
    /// Runs `work` under UTC, in which no hour repeats.
    pub fn in_utc<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let zone = self.first_cell("SELECT @@session.time_zone", Vec::new())?;
        let zone = zone.map(|zone| zone.text()).unwrap_or_default();
        let outcome = self.set_zone("+00:00").and_then(|()| work(self));
        let restored = self.set_zone(&zone);
        if restored.is_err() {
            self.disconnect(); // Its next user would write dates in the wrong zone.
        }

        let value = outcome?;
        restored?;
        Ok(value)
    }

    fn set_zone(&mut self, zone: &str) -> Result<()> {
        self.command(&format!("SET time_zone = '{zone}'"))
    }
}
