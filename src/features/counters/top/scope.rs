//! Which hits a list is about.

use crate::features::counters::days::Days;
use crate::features::counters::key_range::KeyRange;
use crate::features::counters::search::Search;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Scope {
    pub days: Days,
    /// Only keys that begin so.
    pub prefix: Vec<u8>,
    pub search: Search,
}

impl Scope {
    /// All keys that a search finds.
    pub fn of_search(days: Days, search: Search) -> Self {
        Self {
            days,
            prefix: Vec::new(),
            search,
        }
    }

    /// Whether the key can be on the list.
    #[inline]
    pub fn covers(&self, key: &[u8]) -> bool {
        // Comparing with an empty slice is slow on some processors.
        let has_the_prefix = self.prefix.is_empty() || key.starts_with(&self.prefix);
        has_the_prefix && !key.is_empty() && self.search.finds(key)
    }

    pub fn keys(&self) -> KeyRange {
        KeyRange::beginning_with(&self.prefix)
    }
}
