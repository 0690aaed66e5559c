//! The layout of a member's deltas. The key of each is the member's id.
//!
//! | Delta | Tag | Value |
//! | --- | --- | --- |
//! | Visits | [`visits_tag`] | [`HITS`], [`SEEN`] |
//! | A field | [`field_tag`] | [`FIELD_BYTES`] |

use super::id::Id;
use crate::store::{Field, Fields, RecordCopy, Tail};
use crate::time::UnixTime;

pub const HITS: Field<i64> = Field::at(0);
/// It may be [`NEVER`](super::seen::NEVER).
pub const SEEN: Field<UnixTime> = Field::at(1);
pub const VISITS_WORDS: usize = 2;

/// A [`MemberField`](super::MemberField), encoded.
pub const FIELD_BYTES: Tail = Tail::at(0);

// The two lowest bits of a tag. The rest of a field's tag is a hash of its column.
const IS_NAME: u32 = 1;
const IS_FIELD: u32 = 2;
const COLUMN_SHIFT: u32 = 2;

pub fn visits_value(hits: i64, seen: UnixTime) -> Fields<VISITS_WORDS> {
    Fields::ZEROES.with(HITS, hits).with(SEEN, seen)
}

/// It tells a name of eight bytes from the number that has the same key.
#[inline(always)]
pub fn visits_tag(id: &Id) -> u32 {
    match id {
        Id::Number(_) => 0,
        Id::Name(_) => IS_NAME,
    }
}

pub fn field_tag(id: &Id, column_hash: u64) -> u32 {
    (column_hash as u32) << COLUMN_SHIFT | IS_FIELD | visits_tag(id)
}

pub fn is_field(delta: &RecordCopy) -> bool {
    is_tag_of_a_field(delta.tag)
}

pub fn is_tag_of_a_field(tag: u32) -> bool {
    tag & IS_FIELD != 0
}

/// The member whose delta this is.
pub fn member_of(delta: &RecordCopy) -> Id<'_> {
    member_with(&delta.key, delta.tag)
}

/// The member whose deltas have this key, and this tag among others.
pub fn member_with(key: &[u8], tag: u32) -> Id<'_> {
    match key.try_into() {
        Ok(number) if tag & IS_NAME == 0 => Id::Number(number),
        _ => Id::Name(key.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_tells_fields_from_visits_and_a_name_from_the_number_with_its_bytes() {
        let name = Id::parse(b"eight by").unwrap();
        let number = Id::Number(*b"eight by");
        for id in [name, number] {
            let delta = |tag| RecordCopy::new(id.key().into(), tag, Vec::new());
            let visits = delta(visits_tag(&id));
            let field = delta(field_tag(&id, u64::MAX));
            assert!(!is_field(&visits) && is_field(&field));
            assert_eq!(member_of(&visits), id);
            assert_eq!(member_of(&field), id);
        }
    }

    #[test]
    fn the_tags_are_those_of_format_1() {
        assert_eq!(field_tag(&Id::number(1), 5), 0b10110);
        assert_eq!(field_tag(&Id::parse(b"a").unwrap(), 5), 0b10111);
    }
}
