//! What a health finding is about. A feature declares topics of its own beside these.

use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// Findings are kept in notes, each with its whole topic, so that any release can show them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Topic {
    /// Among findings of one level, the lowest rank heads the list.
    pub rank: u8,
    /// The second column of `tally check`.
    pub subject: Cow<'static, str>,
    /// A few words, for a badge.
    pub headline: Cow<'static, str>,
}

impl Topic {
    pub const INI: Self = Self::new(0, "ini", "Check the settings");
    pub const FOLDER: Self = Self::new(10, "folder", "Check the folder");
    pub const NO_STORE: Self = Self::new(20, "store", "No store");
    pub const DATABASE_AWAY: Self = Self::new(30, "database", "Database away");
    pub const CLUSTER_STORE: Self = Self::new(35, "valkey", "Valkey away");
    pub const DATABASE_LOCKED: Self = Self::new(40, "database", "Database locked");
    pub const FLUSH_FAILING: Self = Self::new(50, "flush", "Flushes failing");
    pub const NOT_FLUSHING: Self = Self::new(60, "flush", "Not flushing");
    pub const QUIET: Self = Self::new(65, "flush", "Waiting for a flush");
    pub const STORE_FULL: Self = Self::new(70, "store", "Store nearly full");
    pub const REFUSALS: Self = Self::new(80, "store", "Calls refused");
    pub const STORE_FAULT: Self = Self::new(90, "store", "Check the store");
    pub const LOSS: Self = Self::new(100, "store", "Something was left out");
    pub const TABLES: Self = Self::new(110, "tables", "Check the tables");
    pub const SET_ASIDE: Self = Self::new(130, "tables", "Rows set aside");
    pub const SLOW_READS: Self = Self::new(140, "database", "Reads too slow");
    pub const MAIL_NOT_LEAVING: Self = Self::new(150, "mail", "Mail not delivered");
    pub const MAIL_NOT_DELIVERED: Self = Self::new(160, "mail", "Mail not delivered");
    /// A delay that may end by itself.
    pub const WEBHOOK_WAITING: Self = Self::new(166, "webhooks", "Webhook messages wait");
    pub const WEBHOOK_FAILING: Self = Self::new(163, "webhooks", "Webhook failing");
    pub const CLOCK: Self = Self::new(170, "clock", "Check the clock");
    pub const MOVE: Self = Self::new(180, "database", "Ready to move");
    pub const WRONG_DATABASE: Self = Self::new(190, "database", "Check the settings");
    pub const SETTINGS: Self = Self::new(200, "settings", "Check the settings");

    pub const fn new(rank: u8, subject: &'static str, headline: &'static str) -> Self {
        Self {
            rank,
            subject: Cow::Borrowed(subject),
            headline: Cow::Borrowed(headline),
        }
    }
}
