//! Named, typed fields over the words of a record's value.
//!
//! A record's layout is a list of constants, such as `const SEEN: Field<UnixTime> = Field::at(1)`. They cost nothing
//! at run time. The numbers are part of the file format, so a new field goes at the end, where it reads as 0 in the
//! records of earlier releases.

use super::words::words_of;
use crate::time::{Day, LocalTime, Millis, Seconds, UnixMillis, UnixTime};
use std::marker::PhantomData;
use std::ops::Deref;

/// A type that the store keeps in one word. Any word must read as some value, since it may be damaged.
pub trait FitsWord: Copy {
    fn from_word(word: u64) -> Self;
    fn to_word(self) -> u64;
}

macro_rules! fits_word {
    ($($type:ty: |$word:ident| $read:expr, |$value:ident| $write:expr;)*) => {$(
        impl FitsWord for $type {
            #[inline(always)]
            fn from_word($word: u64) -> Self {
                $read
            }

            #[inline(always)]
            fn to_word(self) -> u64 {
                let $value = self;
                $write
            }
        }
    )*};
}

fits_word! {
    u64: |word| word, |number| number;
    i64: |word| word as i64, |number| number as u64;
    f64: |word| f64::from_bits(word), |number| number.to_bits();
    bool: |word| word != 0, |flag| flag.into();
    Day: |word| Day(word as i32), |day| day.0 as u64;
    Seconds: |word| Seconds(word as i64), |period| period.0 as u64;
    Millis: |word| Millis(word as i64), |period| period.0 as u64;
    UnixTime: |word| UnixTime(word as i64), |time| time.0 as u64;
    UnixMillis: |word| UnixMillis(word as i64), |time| time.0 as u64;
    LocalTime: |word| LocalTime(word as i64), |time| time.0 as u64;
    Option<UnixTime>: |word| UnixTime::from_word(word).if_set(), |time| time.unwrap_or_default().to_word();
}

/// One word of a record's value.
#[derive(Clone, Copy)]
pub struct Field<T> {
    pub(super) index: usize,
    holds: PhantomData<T>,
}

impl<T> Field<T> {
    pub const fn at(index: usize) -> Self {
        Self {
            index,
            holds: PhantomData,
        }
    }

    /// For a field that begins an array: the element at `position`.
    #[inline(always)]
    pub const fn nth(self, position: usize) -> Self {
        Self::at(self.index + position)
    }
}

/// Bytes that end a record's value: their length in one word, and then the bytes.
#[derive(Clone, Copy)]
pub struct Tail {
    index: usize,
}

impl Tail {
    pub const fn at(index: usize) -> Self {
        Self { index }
    }

    /// The length of a whole value whose tail has this many bytes.
    #[inline(always)]
    pub const fn value_words(self, bytes: usize) -> usize {
        self.index + 1 + bytes.div_ceil(8)
    }
}

/// A record's value, in the store or outside it.
pub trait HasFields {
    /// In words.
    fn length(&self) -> usize;

    /// Past the end of the value, 0.
    fn word(&self, index: usize) -> u64;

    #[inline(always)]
    fn get<T: FitsWord>(&self, field: Field<T>) -> T {
        T::from_word(self.word(field.index))
    }

    fn tail(&self, tail: Tail) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.append_tail(tail, &mut bytes);
        bytes
    }

    fn append_tail(&self, tail: Tail, into: &mut Vec<u8>) {
        let end = into.len().saturating_add(self.word(tail.index) as usize);
        into.reserve(8 * self.length());
        for index in tail.index + 1..self.length() {
            into.extend_from_slice(&self.word(index).to_le_bytes());
        }
        into.truncate(end);
    }
}

/// The value of a new record, of `WORDS` words. Fields that are not given are 0.
#[derive(Clone, Copy)]
pub struct Fields<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> Fields<WORDS> {
    pub const ZEROES: Self = Self([0; WORDS]);

    #[inline(always)]
    pub fn with<T: FitsWord>(mut self, field: Field<T>, value: T) -> Self {
        self.0[field.index] = value.to_word();
        self
    }

    /// The whole value: these fields, and then `bytes`.
    pub fn with_tail(self, tail: Tail, bytes: &[u8]) -> Vec<u64> {
        assert_eq!(tail.index, WORDS, "a tail follows the last field");
        let mut words = self.0.to_vec();
        words.push(bytes.len() as u64);
        words.extend(words_of(bytes));
        words
    }
}

impl<const WORDS: usize> Deref for Fields<WORDS> {
    type Target = [u64];

    #[inline(always)]
    fn deref(&self) -> &[u64] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::RecordCopy;

    const BALANCE: Field<i64> = Field::at(0);
    const SEEN: Field<Option<UnixTime>> = Field::at(1);
    const NAME: Tail = Tail::at(2);

    #[test]
    fn fields_and_a_tail_of_any_length_read_back() {
        for length in 0..20 {
            let name = vec![b'n'; length];
            let value = Fields::<2>::ZEROES.with(BALANCE, -7).with_tail(NAME, &name);
            assert_eq!(value.len(), NAME.value_words(length));

            let copy = RecordCopy::new(Vec::new(), 0, value);
            assert_eq!(copy.get(BALANCE), -7);
            assert_eq!(copy.get(SEEN), None);
            assert_eq!(copy.tail(NAME), name);
        }
    }

    #[test]
    fn a_value_that_is_too_short_or_claims_too_much_reads_as_far_as_it_goes() {
        let short = RecordCopy::new(Vec::new(), 0, vec![5]);
        assert_eq!(short.get(SEEN), None);
        assert_eq!(short.tail(NAME), b"");

        let boastful = RecordCopy::new(
            Vec::new(),
            0,
            vec![0, 0, u64::MAX, u64::from_le_bytes(*b"12345678")],
        );
        assert_eq!(boastful.tail(NAME), b"12345678");
    }
}
