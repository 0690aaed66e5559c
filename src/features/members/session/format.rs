//! A session as PHP stores it, in one of three layouts.

use super::RECEIPT_KEY;
use super::path::{Entries, Looked, Node, Shape, find};
use super::serialized::{Located, Parsed, Reader, Scalar, Starts};
use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Format {
    Php,
    PhpBinary,
    PhpSerialize,
}

impl Format {
    /// Cron's ini may name another serializer than the site's, so the bytes have to tell. Only the first key and the
    /// head of its value are looked at: the application chose that key, while all that follows may be a visitor's text.
    fn of(bytes: &[u8]) -> Parsed<Self> {
        if bytes.is_empty() {
            return Ok(Self::Php);
        }
        if Reader::new(bytes).open_array().is_ok() {
            return Ok(Self::PhpSerialize);
        }
        let first_value = |format: Self| {
            let mut reader = Reader::new(bytes);
            let key = format.key(&mut reader).ok()?;
            let is_text = format != Self::PhpBinary || bytes[0].is_ascii();
            (is_text && is_name(key) && reader.is_at_value()).then_some((reader.position, format))
        };
        // A long first key of one layout can reach into the values of the other.
        [Self::Php, Self::PhpBinary]
            .into_iter()
            .filter_map(first_value)
            .min_by_key(|(position, _)| *position)
            .map(|(_, format)| format)
            .ok_or("it is in none of the formats php, php_binary and php_serialize")
    }

    fn key<'a>(self, reader: &mut Reader<'a>) -> Parsed<&'a [u8]> {
        match self {
            Self::Php => reader.until(b'|'),
            Self::PhpBinary => {
                let length = reader.take(1)?[0] & 0x7f;
                reader.take(length.into())
            }
            Self::PhpSerialize => reader.key(),
        }
    }
}

/// JSON, igbinary and msgpack all begin with something that no application would call a key.
fn is_name(key: &[u8]) -> bool {
    let first_piece = key.utf8_chunks().next();
    first_piece.is_none_or(|piece| !piece.valid().is_empty())
        && !key
            .iter()
            .any(|&byte| byte.is_ascii_control() || byte == b'"')
}

pub struct Session<'a> {
    bytes: &'a [u8],
    format: Format,
    /// It has walked the whole session, and so can follow references.
    reader: Reader<'a>,
    starts: Starts<'a>,
}

/// A stretch of the session's bytes, and what takes its place.
type Edit = (Range<usize>, String);

impl<'a> Session<'a> {
    pub fn parse(bytes: &'a [u8]) -> Parsed<Self> {
        let format = Format::of(bytes)?;
        let mut reader = Reader::new(bytes);
        let mut starts = Vec::new();
        if format == Format::PhpSerialize {
            for _ in 0..reader.open_array()? {
                starts.push((reader.key()?, reader.skip(1)?));
            }
            reader.expect(b"}")?;
            if !reader.is_at_end() {
                return Err("it goes on past its end");
            }
        }
        while !reader.is_at_end() {
            starts.push((format.key(&mut reader)?, reader.skip(1)?));
        }
        Ok(Self {
            bytes,
            format,
            reader,
            starts,
        })
    }

    pub fn entries(&self) -> Entries<'a, Place<'_, 'a>> {
        self.places(&self.starts)
    }

    fn places(&self, starts: &Starts<'a>) -> Entries<'a, Place<'_, 'a>> {
        let place = |start| Place {
            session: self,
            start,
        };
        starts
            .iter()
            .map(|&(key, start)| (key.into(), place(start)))
            .collect()
    }

    /// The session with its hits at 0 and a new receipt. It is never shorter, so one write replaces it whole.
    pub fn zeroed(&self, hits_key: &str, receipt: i64) -> Vec<u8> {
        let hits = self.number_at(hits_key);
        let old_receipt = self
            .number_at(RECEIPT_KEY)
            .filter(|span| Some(span) != hits.as_ref());
        let mut edits = match old_receipt {
            Some(span) => vec![overwriting(span, receipt)],
            None => self.appending(RECEIPT_KEY, receipt),
        };
        edits.extend(hits.map(|span| overwriting(span, 0)));
        edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        let mut bytes = self.bytes.to_vec();
        for (span, text) in edits {
            bytes.splice(span, text.bytes());
        }
        bytes
    }

    /// Where the number under a key is written out.
    fn number_at(&self, path: &str) -> Option<Range<usize>> {
        let found = find(&self.entries(), path).ok()??;
        let located = found.node.located().ok()?;
        located.value.whole().map(|_| located.span)
    }

    fn appending(&self, key: &str, number: i64) -> Vec<Edit> {
        let end = self.bytes.len();
        let length = key.len();
        match self.format {
            Format::Php => vec![(end..end, format!("{key}|i:{number};"))],
            Format::PhpBinary => {
                let length = char::from(length as u8);
                vec![(end..end, format!("{length}{key}i:{number};"))]
            }
            Format::PhpSerialize => {
                let after_kind = &self.bytes[2..];
                let digits = after_kind.iter().take_while(|&&byte| byte != b':').count();
                vec![
                    (2..2 + digits, format!("{:0digits$}", self.starts.len() + 1)),
                    (
                        end - 1..end - 1,
                        format!("s:{length}:\"{key}\";i:{number};"),
                    ),
                ]
            }
        }
    }
}

/// Leading zeros fill the room of the old value.
fn overwriting(span: Range<usize>, number: i64) -> Edit {
    let width = span.len().saturating_sub("i:;".len());
    (span, format!("i:{number:0width$};"))
}

/// A value in a stored session.
#[derive(Clone, Copy)]
pub struct Place<'s, 'a> {
    session: &'s Session<'a>,
    start: usize,
}

impl<'a> Place<'_, 'a> {
    fn located(self) -> Parsed<Located<'a>> {
        self.session.reader.value_at(self.start)
    }
}

impl<'a> Node<'a> for Place<'_, 'a> {
    fn shape(self) -> Looked<Shape<'a, Self>> {
        let located = self.located()?;
        if located.value != Scalar::Other {
            return Ok(Shape::Scalar(located.value));
        }
        let starts = self.session.reader.entries_at(located.span.start)?;
        Ok(starts.map_or(Shape::Object, |starts| {
            Shape::Array(self.session.places(&starts))
        }))
    }
}
