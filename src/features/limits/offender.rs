//! The record of a key that a named limit has refused: how often, and its last ban.

use super::bans::Ban;
use super::kind::NAMED;
use super::limit::Subject;
use super::overflow::{self, Group};
use super::tag::Tag;
use crate::error::{Error, Result};
use crate::store::{Field, Fields, HasFields, Lifetime, Record, Step};
use crate::time::{Seconds, UnixMillis};

pub const REFUSALS: Field<u64> = Field::at(0);
const BAN_NUMBER: Field<u64> = Field::at(1);
const BAN_BEGAN_AT: Field<UnixMillis> = Field::at(2);
/// It is written last, so that a power cut leaves the old ban or the new.
pub const BAN_ENDS_AT: Field<UnixMillis> = Field::at(3);
const WORDS: usize = 4;

/// How long the record is kept after the key's last refusal, unless its ban has to be remembered for longer.
pub const KEPT_FOR: Seconds = Seconds::DAY;

/// A key of a limit without a name never has one.
#[inline(always)]
pub(super) fn find<'a>(subject: Subject, step: &Step<'a>) -> Result<Option<Record<'a>>> {
    if subject.limit.name.is_none() {
        return Ok(None);
    }
    step.find(NAMED, subject.key, Tag::Offender.number())
}

#[inline(always)]
pub(super) fn ban_in(record: Option<impl HasFields>) -> Ban {
    record.map_or_else(Ban::default, |record| Ban {
        began_at: record.get(BAN_BEGAN_AT),
        ends_at: record.get(BAN_ENDS_AT),
        number: record.get(BAN_NUMBER),
    })
}

/// None if offenders have no room.
pub(super) fn insert<'a>(
    subject: Subject<'a>,
    step: &mut Step<'a>,
    now: UnixMillis,
) -> Result<Option<Record<'a>>> {
    let group = Group::of_offenders(subject);
    let lifetime = Lifetime::Expires(now.second() + KEPT_FOR);
    let inserted = overflow::within_share(subject.site, step, group, |step, share| {
        let insert = || {
            step.insert(
                NAMED,
                subject.key,
                Tag::Offender.number(),
                lifetime,
                &Fields::<WORDS>::ZEROES,
            )
        };
        share.has_room().then(insert).transpose()
    });
    match inserted {
        Err(Error::Full(_) | Error::File(_)) => Ok(None),
        outcome => outcome,
    }
}

#[inline(always)]
pub(super) fn count_refusal(step: &mut Step, record: Record, now: UnixMillis) {
    let has_expired = record.lifetime().has_expired(now.second());
    let earlier = if has_expired { 0 } else { record.get(REFUSALS) };
    step.set(record, REFUSALS, earlier.saturating_add(1));
    step.extend(record, now.second() + KEPT_FOR);
}

pub(super) fn set_ban(subject: Subject, step: &mut Step, record: Record, ban: Ban) {
    step.extend(
        record,
        ban.forgotten_at(subject.limit.bans).second_rounded_up(),
    );
    step.set(record, BAN_NUMBER, ban.number);
    step.set(record, BAN_BEGAN_AT, ban.began_at);
    step.set(record, BAN_ENDS_AT, ban.ends_at);
}
