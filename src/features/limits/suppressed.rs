//! The count of mail that a notification has held back on this host, which waits for the next mail to report it.

use super::kind::NOTIFICATION;
use super::tag::Tag;
use crate::error::Result;
use crate::store::{Field, Fields, HasFields, Key, Lifetime, Step};
use crate::time::UnixTime;

pub(super) const COUNT: Field<u64> = Field::at(0);
const WORDS: usize = 1;

pub fn add(step: &mut Step, key: Key, count: u64, expires_at: UnixTime) -> Result<()> {
    let tag = Tag::Suppressed.number();
    let earlier = match step.find(NOTIFICATION, key, tag)? {
        Some(record) => record.get(COUNT),
        None => 0,
    };
    let value = Fields::<WORDS>::ZEROES.with(COUNT, earlier.saturating_add(count));
    step.replace(
        NOTIFICATION,
        key,
        tag,
        Lifetime::Expires(expires_at),
        &value,
    )?;
    Ok(())
}

/// Returns the count, and removes it.
pub fn take(step: &mut Step, key: Key) -> Result<u64> {
    let Some(record) = step.find(NOTIFICATION, key, Tag::Suppressed.number())? else {
        return Ok(0);
    };
    let count = record.get(COUNT);
    step.remove(record);
    Ok(count)
}
