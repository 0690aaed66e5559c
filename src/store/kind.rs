//! Kinds of record. The store knows a kind by its number, and what it is for only as its owner has declared it.

use super::format::KINDS;

/// What a record is for. Each kind has its own pages and its own share of the room.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind(u8);

impl Kind {
    /// The number is part of the file format, and so is never given to another kind.
    pub const fn numbered(number: u8) -> Self {
        Self::from_number(number).expect("the store has no room for a kind of this number")
    }

    pub(super) const fn from_number(number: u8) -> Option<Self> {
        if 1 <= number && number <= KINDS {
            Some(Self(number))
        } else {
            None
        }
    }

    #[inline(always)]
    pub const fn number(self) -> u8 {
        self.0
    }

    /// Every kind that the format has room for, whether or not this release knows what it is for.
    pub(super) fn all() -> impl Iterator<Item = Self> {
        (1..=KINDS).map(Self)
    }
}

/// How a kind is treated when room is short.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// It may use a reserve that no flood of keys can reach.
    Vital,
    Ordinary,
    /// Pages can do without it, so health does not report that it runs out of room.
    Dispensable,
}

/// What the owner of a kind tells the store about it.
#[derive(Debug, Clone, Copy)]
pub struct KindInfo {
    pub kind: Kind,
    /// In the plural. It stands in messages and in the status.
    pub name: &'static str,
    /// What makes its records give their room back. It follows a sentence that names the kind.
    pub remedy: &'static str,
    pub priority: Priority,
    /// Its records wait for a flush, and so count as backlog.
    pub is_delta: bool,
}

impl KindInfo {
    pub const fn new(kind: Kind, name: &'static str, remedy: &'static str) -> Self {
        Self {
            kind,
            name,
            remedy,
            priority: Priority::Ordinary,
            is_delta: false,
        }
    }

    /// For a kind whose records wait for a flush.
    pub const fn of_deltas(kind: Kind, name: &'static str) -> Self {
        Self {
            is_delta: true,
            ..Self::new(kind, name, "run `tally flush`")
        }
    }

    pub const fn with_priority(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }

    /// For a kind that nobody in this release has declared.
    pub(super) const fn unknown(kind: Kind) -> Self {
        Self::new(kind, "records of a newer Tally", "upgrade Tally")
    }
}
