//! The records that one key can have. The numbers are part of the file format.

use crate::time::Seconds;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tag {
    /// Older items of a log. Its key is the log's, with a suffix.
    Segment,
    /// The sliding log of this period.
    Log(Seconds),
    /// The cached verdict of a limit without a name, for this period. It is always a refusal.
    CachedRefusal(Seconds),
    /// The count of mail that a notification has held back.
    Suppressed,
    Bucket,
    /// How often a named limit has refused the key, and its ban.
    Offender,
    /// What the key has used of a named limit that is too large for a log.
    TimeBuckets,
    /// The cached verdict of a named limit: a refusal by the cluster, or a lease from it.
    CachedVerdict,
    /// A fixed window.
    Fixed,
}

const SEGMENT: u32 = 0;
/// The period is added to this. A log's number is its period alone, and no period is this long.
const REFUSALS: u32 = 1 << 31;
const FIXED: u32 = u32::MAX - 5;
const CACHED_VERDICT: u32 = u32::MAX - 4;
const TIME_BUCKETS: u32 = u32::MAX - 3;
const OFFENDER: u32 = u32::MAX - 2;
const SUPPRESSED: u32 = u32::MAX - 1;
const BUCKET: u32 = u32::MAX;

impl Tag {
    pub fn numbered(number: u32) -> Self {
        match number {
            SEGMENT => Self::Segment,
            SUPPRESSED => Self::Suppressed,
            BUCKET => Self::Bucket,
            OFFENDER => Self::Offender,
            TIME_BUCKETS => Self::TimeBuckets,
            CACHED_VERDICT => Self::CachedVerdict,
            FIXED => Self::Fixed,
            REFUSALS.. => Self::CachedRefusal(Seconds((number - REFUSALS).into())),
            period => Self::Log(Seconds(period.into())),
        }
    }

    #[inline(always)]
    pub fn number(self) -> u32 {
        match self {
            Self::Segment => SEGMENT,
            Self::Log(period) => period.0 as u32,
            Self::CachedRefusal(period) => REFUSALS + period.0 as u32,
            Self::Suppressed => SUPPRESSED,
            Self::Bucket => BUCKET,
            Self::Offender => OFFENDER,
            Self::TimeBuckets => TIME_BUCKETS,
            Self::CachedVerdict => CACHED_VERDICT,
            Self::Fixed => FIXED,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tag_has_the_number_that_it_was_released_with() {
        let fifty_years = Seconds(1_577_880_000);
        for (tag, number) in [
            (Tag::Segment, 0),
            (Tag::Log(Seconds(1)), 1),
            (Tag::Log(fifty_years), 1_577_880_000),
            (Tag::CachedRefusal(Seconds(1)), 0x8000_0001),
            (Tag::CachedRefusal(fifty_years), 3_725_363_648),
            (Tag::Fixed, 0xffff_fffa),
            (Tag::CachedVerdict, 0xffff_fffb),
            (Tag::TimeBuckets, 0xffff_fffc),
            (Tag::Offender, 0xffff_fffd),
            (Tag::Suppressed, 0xffff_fffe),
            (Tag::Bucket, 0xffff_ffff),
        ] {
            assert_eq!(tag.number(), number);
            assert_eq!(Tag::numbered(number), tag);
        }
    }
}
