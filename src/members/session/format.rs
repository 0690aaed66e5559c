//! The three layouts in which PHP stores a session.

use super::RECEIPT_KEY;
use super::serialized::{Located, Parsed, Reader, Scalar};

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
    entries: usize,
    /// Member, last seen, hits and receipt.
    values: [Option<Located<'a>>; 4],
}

impl<'a> Session<'a> {
    pub fn parse(bytes: &'a [u8], keys: &[String; 3]) -> Parsed<Self> {
        let format = Format::of(bytes)?;
        let (mut reader, mut entries, mut values) = (Reader::new(bytes), 0, [const { None }; 4]);
        let length = if format == Format::PhpSerialize {
            Some(reader.open_array()?)
        } else {
            None
        };
        while length.map_or(!reader.is_at_end(), |length| entries < length) {
            let key = format.key(&mut reader)?;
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
