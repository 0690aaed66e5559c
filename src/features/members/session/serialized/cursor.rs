//! The small pieces of the format: numbers, strings, keys and scalars.

use super::{MALFORMED, Parsed, Scalar};
use std::str::FromStr;

/// A position in serialized bytes. Each read moves it past what was read.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// A cursor on the same bytes, at a position that this one has passed.
    pub fn back_at(&self, position: usize) -> Self {
        Self { position, ..*self }
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    pub fn is_at_end(&self) -> bool {
        self.position == self.bytes.len()
    }

    /// Whether what follows begins as a value does. A reference does not count, since none can come first.
    pub fn is_at_first_value(&self) -> bool {
        match self.rest() {
            [b'N', b';', ..] => true,
            [letter, b':', ..] => b"abdisCEO".contains(letter),
            _ => false,
        }
    }

    pub fn take(&mut self, count: usize) -> Parsed<&'a [u8]> {
        let taken = self.rest().get(..count).ok_or(MALFORMED)?;
        self.position += count;
        Ok(taken)
    }

    /// Passes `count` bytes, and returns a cursor at their start that ends with them.
    pub fn take_part(&mut self, count: usize) -> Parsed<Self> {
        let start = self.position;
        self.take(count)?;
        Ok(Self {
            bytes: &self.bytes[..self.position],
            position: start,
        })
    }

    pub fn expect(&mut self, text: &[u8]) -> Parsed<()> {
        if self.take(text.len())? == text {
            Ok(())
        } else {
            Err(MALFORMED)
        }
    }

    /// What comes before `end`, which is passed too.
    pub fn until(&mut self, end: u8) -> Parsed<&'a [u8]> {
        let length = self.rest().iter().position(|&byte| byte == end);
        let text = self.take(length.ok_or(MALFORMED)?)?;
        self.position += 1;
        Ok(text)
    }

    /// The two bytes that give a value's type, such as `i:`.
    pub fn prefix(&mut self) -> Parsed<&'a [u8]> {
        self.take(2)
    }

    /// A number, then `end`.
    pub fn number<T: FromStr>(&mut self, end: u8) -> Parsed<T> {
        let text = str::from_utf8(self.until(end)?).map_err(|_| MALFORMED)?;
        text.parse().map_err(|_| MALFORMED)
    }

    /// `LENGTH:"…"`, then `end`.
    pub fn string(&mut self, end: u8) -> Parsed<&'a [u8]> {
        let length = self.number(b':')?;
        self.expect(b"\"")?;
        let text = self.take(length)?;
        self.expect(&[b'"', end])?;
        Ok(text)
    }

    /// `COUNT:{`, which opens the elements of an array or an object, or the bytes of a payload.
    pub fn open_braces(&mut self) -> Parsed<usize> {
        let count = self.number(b':')?;
        self.expect(b"{")?;
        Ok(count)
    }

    /// The key of an element. An integer is given as its digits.
    pub fn key(&mut self) -> Parsed<&'a [u8]> {
        match self.prefix()? {
            b"s:" => self.string(b';'),
            b"i:" => self.until(b';'),
            _ => Err(MALFORMED),
        }
    }

    /// The value whose prefix has just been read. If it is no scalar, nothing more is read.
    pub fn scalar(&mut self, prefix: &[u8]) -> Parsed<Scalar<'a>> {
        Ok(match prefix {
            b"N;" => Scalar::Nothing,
            b"b:" => Scalar::Bool(self.number::<u8>(b';')? != 0),
            b"i:" => Scalar::Int(self.number(b';')?),
            b"d:" => Scalar::Float(self.number(b';')?),
            b"s:" => Scalar::Text(self.string(b';')?),
            _ => Scalar::Other,
        })
    }
}
