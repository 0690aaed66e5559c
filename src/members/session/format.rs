//! The three layouts in which PHP stores a session.

use super::RECEIPT_KEY;
use super::serialized::{Located, Parsed, Reader, Scalar};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Php,
    PhpBinary,
    PhpSerialize,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::PhpSerialize, Self::PhpBinary, Self::Php];

    /// From `session.serialize_handler`.
    pub fn named(name: &str) -> Option<Self> {
        ["php_serialize", "php_binary", "php"]
            .iter()
            .position(|known| *known == name)
            .map(|position| Self::ALL[position])
    }
}

pub struct Session<'a> {
    bytes: &'a [u8],
    format: Format,
    entries: usize,
    /// Member, last seen, hits and receipt.
    values: [Option<Located<'a>>; 4],
}

impl<'a> Session<'a> {
    /// Cron's ini may name another serializer than the site's, so the others are tried too. Some bytes can be read
    /// in two formats, as one long key in the wrong one, so a reading that finds Tally's keys comes first.
    pub fn parse(bytes: &'a [u8], keys: &[String; 3], expected: Option<Format>) -> Parsed<Self> {
        let formats = expected.into_iter().chain(
            Format::ALL
                .into_iter()
                .filter(|&format| Some(format) != expected),
        );
        let rank = |attempt: &Parsed<Self>| {
            attempt.as_ref().map_or(usize::MAX, |session| {
                session
                    .values
                    .iter()
                    .filter(|value| value.is_none())
                    .count()
            })
        };
        formats
            .map(|format| Self::parse_as(bytes, keys, format))
            .min_by_key(rank)
            .unwrap_or(Err(""))
    }

    fn parse_as(bytes: &'a [u8], keys: &[String; 3], format: Format) -> Parsed<Self> {
        let (mut reader, mut entries, mut values) = (Reader::new(bytes), 0, [const { None }; 4]);
        let length = if format == Format::PhpSerialize && !bytes.is_empty() {
            Some(reader.open_array()?)
        } else {
            None
        };
        while length.map_or(!reader.is_at_end(), |length| entries < length) {
            let key = match format {
                Format::Php => reader.until(b'|')?,
                Format::PhpBinary => reader
                    .take(1)
                    .and_then(|length| reader.take(usize::from(length[0] & 0x7f)))?,
                Format::PhpSerialize => reader.key()?,
            };
            let start = reader.skip(1)?;
            if let Some(position) = keys
                .iter()
                .map(String::as_str)
                .chain([RECEIPT_KEY])
                .position(|wanted| wanted.as_bytes() == key)
            {
                values[position] = Some(reader.value_at(start)?);
            }
            entries += 1;
        }
        if length.is_some() {
            reader.expect(b"}")?;
        }
        if reader.is_at_end() {
            Ok(Self {
                bytes,
                format,
                entries,
                values,
            })
        } else {
            Err("it goes on past its end")
        }
    }

    pub fn values(&self) -> [Scalar<'a>; 4] {
        self.values.each_ref().map(|located| {
            located
                .as_ref()
                .map_or(Scalar::Nothing, |located| located.value)
        })
    }

    /// The session with its hits at 0 and a new receipt. It is never shorter, so one write replaces it whole.
    pub fn zeroed(&self, receipt: i64) -> Vec<u8> {
        let (end, name, value) = (self.bytes.len(), RECEIPT_KEY, format!("i:{receipt};"));
        let padded = |located: &Located, number: i64| {
            (
                located.span.clone(),
                format!(
                    "i:{number:0width$};",
                    width = located.span.len().saturating_sub(3)
                ),
            )
        };
        let scalar = |position: usize| {
            self.values[position]
                .as_ref()
                .filter(|located| located.value != Scalar::Other)
        };
        let mut edits: Vec<_> = scalar(2).map(|hits| padded(hits, 0)).into_iter().collect();
        match (
            scalar(3).filter(|old| edits.iter().all(|edit| edit.0 != old.span)),
            self.format,
        ) {
            (Some(old), _) => edits.push(padded(old, receipt)),
            (None, Format::Php) => edits.push((end..end, format!("{name}|{value}"))),
            (None, Format::PhpBinary) => edits.push((
                end..end,
                format!("{}{name}{value}", char::from(name.len() as u8)),
            )),
            (None, Format::PhpSerialize) => {
                let digits = self
                    .bytes
                    .iter()
                    .skip(2)
                    .position(|&byte| byte == b':')
                    .unwrap_or(0);
                edits.push((2..2 + digits, format!("{:0digits$}", self.entries + 1)));
                edits.push((
                    end - 1..end - 1,
                    format!("s:{}:\"{name}\";{value}", name.len()),
                ));
            }
        }
        edits.sort_by_key(|edit| std::cmp::Reverse(edit.0.start));
        let mut bytes = self.bytes.to_vec();
        edits
            .into_iter()
            .for_each(|(span, text)| _ = bytes.splice(span, text.bytes()));
        bytes
    }
}
