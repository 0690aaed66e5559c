//! The keys that share one part of the room.

use crate::error::quoted;
use crate::features::limits::algorithms::{bucket, log};
use crate::features::limits::kind;
use crate::features::limits::named::NamedKey;
use crate::features::limits::tag::Tag;
use crate::site::Site;
use crate::store::{Kind, Record};
use crate::time::Seconds;

#[derive(Clone, Copy)]
pub struct Group<'a> {
    pub members: Members<'a>,
    pub period: Seconds,
}

#[derive(Clone, Copy)]
pub enum Members<'a> {
    /// The logs of `tally_allow` and `tally_limit`.
    Logs,
    /// The buckets that take the period to fill.
    Buckets,
    /// What the keys of a named limit have used.
    Named(&'a NamedKey),
    /// Those of its keys that have been refused. They are apart, so that a flood of newcomers prevents no ban.
    Offenders(&'a NamedKey),
}

impl Group<'_> {
    pub fn kind(self) -> Kind {
        match self.members {
            Members::Logs | Members::Buckets => kind::LIMIT,
            Members::Named(_) | Members::Offenders(_) => kind::NAMED,
        }
    }

    /// Whether a verdict needs its records. A key with no record as an offender still keeps to its limit.
    pub fn decides(self) -> bool {
        !matches!(self.members, Members::Offenders(_))
    }

    /// It begins the keys of the group's own records, which are shorter than that of any real segment.
    pub fn id(self, site: &Site) -> [u8; 4] {
        let period = self.period.0 as u32;
        let hash_of = |key: &NamedKey| site.store.fingerprint(key.name_and_period()) as u32;
        let number = match self.members {
            Members::Logs => period,
            Members::Buckets => !period,
            Members::Named(key) => hash_of(key),
            Members::Offenders(key) => !hash_of(key),
        };
        number.to_le_bytes()
    }

    /// For a record of the group's kind. `key` is room to read its key into.
    pub fn has(self, record: Record, key: &mut Vec<u8>) -> bool {
        let mut is_of = |named: &NamedKey| {
            record.read_key(key);
            key.starts_with(named.name_and_period())
        };
        match (self.members, Tag::numbered(record.tag())) {
            (Members::Logs, Tag::Log(period) | Tag::Refusal(period)) => period == self.period,
            (Members::Logs, Tag::Segment) => {
                record.read_key(key);
                log::period_of_segment(key) == Some(self.period)
            }
            (Members::Buckets, Tag::Bucket) => bucket::time_to_fill(&record) == Some(self.period),
            (Members::Offenders(named), Tag::Offender) => is_of(named),
            (Members::Named(named), tag) => tag != Tag::Offender && is_of(named),
            _ => false,
        }
    }

    /// For a message.
    pub fn description(self) -> String {
        match self.members {
            Members::Logs => format!("limits with a period of {} s", self.period),
            Members::Buckets => format!("buckets that fill in {} s", self.period),
            Members::Named(key) | Members::Offenders(key) => {
                format!("the limit {}", quoted(key.name()))
            }
        }
    }
}
