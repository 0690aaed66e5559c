//! The keys that share one part of the room.

use crate::error::quoted;
use crate::features::limits::algorithms::{bucket, log};
use crate::features::limits::key::Parts;
use crate::features::limits::kind;
use crate::features::limits::limit::Subject;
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
    /// What the keys of a named limit have used. It holds the prefix of their records' keys.
    Named(&'a [u8]),
    /// The keys of a named limit that have been refused. They are apart, so that a flood of newcomers prevents no ban.
    Offenders(&'a [u8]),
}

impl<'a> Group<'a> {
    /// The group of the record that holds what a key has used.
    #[inline]
    pub fn of(subject: Subject<'a>) -> Self {
        let members = match subject.limit.name {
            Some(_) => Members::Named(subject.key_prefix()),
            None => Members::Logs,
        };
        Self {
            members,
            period: subject.limit.period,
        }
    }

    pub fn of_offenders(subject: Subject<'a>) -> Self {
        Self {
            members: Members::Offenders(subject.key_prefix()),
            period: subject.limit.period,
        }
    }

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
        let hash_of = |prefix: &[u8]| site.store.fingerprint(prefix) as u32;
        let number = match self.members {
            Members::Logs => period,
            Members::Buckets => !period,
            Members::Named(prefix) => hash_of(prefix),
            Members::Offenders(prefix) => !hash_of(prefix),
        };
        number.to_le_bytes()
    }

    /// Whether a record of the group's kind belongs to it. `key` is a buffer to read the record's key into.
    pub fn has(self, record: Record, key: &mut Vec<u8>) -> bool {
        let mut is_of = |prefix: &[u8]| {
            record.read_key(key);
            key.starts_with(prefix)
        };
        match (self.members, Tag::numbered(record.tag())) {
            (Members::Logs, Tag::Log(period) | Tag::CachedRefusal(period)) => period == self.period,
            (Members::Logs, Tag::Segment) => {
                record.read_key(key);
                log::period_of_segment(key) == Some(self.period)
            }
            (Members::Buckets, Tag::Bucket) => bucket::time_to_fill(&record) == Some(self.period),
            (Members::Offenders(prefix), Tag::Offender) => is_of(prefix),
            (Members::Named(prefix), tag) => tag != Tag::Offender && is_of(prefix),
            _ => false,
        }
    }

    /// What a warning calls the group.
    pub fn description(self) -> String {
        match self.members {
            Members::Logs => format!("limits with a period of {} s", self.period),
            Members::Buckets => format!("buckets that fill in {} s", self.period),
            Members::Named(prefix) | Members::Offenders(prefix) => {
                let name = Parts::of(prefix).map_or(prefix, |parts| parts.name);
                format!("the limit {}", quoted(name))
            }
        }
    }
}
