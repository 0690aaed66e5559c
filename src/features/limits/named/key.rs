//! The key of a named limit's records: the name's length, the name, the period, and the caller's key.

use crate::features::limits::key::{SHORTENED_BYTES, stored_key};
use crate::time::Seconds;

pub const MAX_NAME_BYTES: usize = 100;
const PERIOD_BYTES: usize = size_of::<u32>();

/// It is put together on the stack, since that is done for each attempt.
pub struct NamedKey {
    buffer: [u8; 1 + MAX_NAME_BYTES + PERIOD_BYTES + SHORTENED_BYTES],
    length: usize,
}

/// A record's key, taken apart.
pub struct Parts<'a> {
    pub name: &'a [u8],
    pub period: Seconds,
    pub key: &'a [u8],
}

impl NamedKey {
    pub const EMPTY: Self = Self {
        buffer: [0; _],
        length: 0,
    };

    /// The name is of an allowed length.
    pub fn new(name: &[u8], period: Seconds, key: &[u8]) -> Self {
        let mut named = Self::EMPTY;
        named.fill(name, period, key);
        named
    }

    /// For an empty one. It spares the copy that `new` makes, which is a seventh of an attempt.
    #[inline(always)]
    pub fn fill(&mut self, name: &[u8], period: Seconds, key: &[u8]) {
        self.push(&[name.len() as u8]);
        self.push(name);
        self.push(&(period.0 as u32).to_le_bytes());
        self.push(&stored_key(key));
    }

    #[inline(always)]
    fn push(&mut self, bytes: &[u8]) {
        self.buffer[self.length..][..bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len();
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    pub fn name(&self) -> &[u8] {
        &self.buffer[1..][..self.buffer[0].into()]
    }

    /// What the keys of one limit begin with.
    pub fn name_and_period(&self) -> &[u8] {
        &self.buffer[..1 + self.name().len() + PERIOD_BYTES]
    }

    /// The caller's, as it is stored.
    pub fn key(&self) -> &[u8] {
        &self.bytes()[self.name_and_period().len()..]
    }
}

impl<'a> Parts<'a> {
    pub fn of(bytes: &'a [u8]) -> Option<Self> {
        let (&name_length, rest) = bytes.split_first()?;
        let (name, rest) = rest.split_at_checked(name_length.into())?;
        let (&period, key) = rest.split_first_chunk()?;
        Some(Self {
            name,
            period: Seconds(u32::from_le_bytes(period).max(1).into()),
            key,
        })
    }
}
