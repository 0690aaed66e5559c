//! Health checks of the account's rights: whether a write would work, without making it.

use super::{Findings, Topic};
use crate::db::Db;
use crate::error::{Error, Failure, Result};

fn needs_a_person(error: &Error) -> bool {
    matches!(error.failure(), Some(Failure::Schema | Failure::Content))
}

/// Fails if the database would refuse `sql`. `rights` completes "this account must be able to … its rows".
pub fn require_right(db: &mut Db, sql: &str, rights: &str) -> Result<()> {
    match db.dry_run(sql) {
        Err(error) if error.failure() == Some(Failure::MissingTable) => Ok(()),
        Err(error) if needs_a_person(&error) => Err(Error::database(
            Failure::Schema,
            format!("{error}; this account must be able to {rights} its rows"),
        )),
        outcome => outcome,
    }
}

impl Findings {
    /// Reports an error that a person has to fix as a critical finding. Any other, such as an outage, is returned.
    pub fn critical_if_refused(&mut self, topic: Topic, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error) if needs_a_person(&error) => {
                self.critical(topic, error);
                Ok(())
            }
            outcome => outcome,
        }
    }
}
