//! How an operator finds shared windows, whose keys are hashes.

use super::operation::{OnWindow, window_in};
use super::{Counter, Label, ShortDigest, digest, label};
use crate::cluster::BackEnd;
use crate::cluster::value::Entry;
use crate::db::WaitBudget;
use crate::error::Result;
use crate::features::limits::kind::FIXED;
use crate::site::Site;

/// Search terms, as hashes. A value has those of its window, and a search finds the values that have all of its own.
pub struct Terms(pub(super) Vec<ShortDigest>);

impl Terms {
    pub(super) fn of_window(counter: &Counter, label: Label) -> Self {
        let [application, _] = counter.id;
        let mut terms = vec![application, name_term(label.name())];
        terms.extend(label::values(&label::as_stored(label.key)).map(digest));
        Self(terms)
    }

    pub(super) fn of_application(application: ShortDigest) -> Self {
        Self(vec![application])
    }

    /// `value` is as a label stores it.
    pub fn of_value(name: Option<&[u8]>, value: &[u8]) -> Self {
        Self(
            name.map(name_term)
                .into_iter()
                .chain([digest(value)])
                .collect(),
        )
    }

    /// The counts of the open windows that they find.
    pub fn counts(&self, site: &Site, back_end: BackEnd) -> Result<Vec<i64>> {
        let count = |entry: Entry| {
            let window = window_in(&entry.value);
            window.is_open(entry.now).then_some(window.count)
        };
        Ok(self
            .find(site, back_end)?
            .into_iter()
            .filter_map(count)
            .collect())
    }

    pub fn erase(&self, site: &Site, back_end: BackEnd) -> Result<()> {
        let names = Vec::from_iter(self.find(site, back_end)?.iter().map(|entry| entry.name));
        back_end.delete(site, WaitBudget::Housekeeping, &names)
    }

    fn find(&self, site: &Site, back_end: BackEnd) -> Result<Vec<Entry>> {
        let parts = Vec::from_iter(self.0.iter().map(|term| &term[..]));
        back_end.search::<OnWindow>(site, FIXED, &parts)
    }
}

/// A name must not pass for a value.
fn name_term(name: &[u8]) -> ShortDigest {
    digest(name).map(|byte| !byte)
}
