//! The keys that share one part of the room.

use crate::features::limits::tag::Tag;
use crate::features::limits::{bucket, kind, log};
use crate::site::Site;
use crate::store::{Kind, Record};
use crate::time::Seconds;

#[derive(Clone, Copy)]
pub struct Group {
    pub members: Members,
    pub period: Seconds,
}

#[derive(Clone, Copy)]
pub enum Members {
    /// The logs of `tally_allow` and `tally_limit`.
    Logs,
    /// The buckets that take the period to fill.
    Buckets,
}

impl Group {
    pub fn kind(self) -> Kind {
        match self.members {
            Members::Logs | Members::Buckets => kind::LIMIT,
        }
    }

    /// It begins the keys of the group's own records, which are shorter than that of any real segment.
    pub fn id(self, _: &Site) -> [u8; 4] {
        let period = self.period.0 as u32;
        let number = match self.members {
            Members::Logs => period,
            Members::Buckets => !period,
        };
        number.to_le_bytes()
    }

    /// For a record of the group's kind. `key` is room to read its key into.
    pub fn has(self, record: Record, key: &mut Vec<u8>) -> bool {
        match (self.members, Tag::numbered(record.tag())) {
            (Members::Logs, Tag::Log(period) | Tag::Refusal(period)) => period == self.period,
            (Members::Logs, Tag::Segment) => {
                record.read_key(key);
                log::period_of_segment(key) == Some(self.period)
            }
            (Members::Buckets, Tag::Bucket) => bucket::time_to_fill(&record) == Some(self.period),
            _ => false,
        }
    }

    /// For a message.
    pub fn description(self) -> String {
        match self.members {
            Members::Logs => format!("limits with a period of {} s", self.period),
            Members::Buckets => format!("buckets that fill in {} s", self.period),
        }
    }
}
