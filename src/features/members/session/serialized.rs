//! Walks what PHP's `serialize` wrote. It builds nothing: objects and arrays are only stepped over.

use std::ops::Range;

pub const MOST_DEPTH: usize = 1024;

pub type Parsed<T> = Result<T, &'static str>;
/// Each key of an array, and where its value starts.
pub type Starts<'a> = Vec<(&'a [u8], usize)>;
const MALFORMED: &str = "it is cut short or in an unknown format";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scalar<'a> {
    /// Missing or null.
    Nothing,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a [u8]),
    Other,
}

impl Scalar<'_> {
    /// The value as an integer, however it was stored. A fraction, as from `microtime`, is cut off.
    pub fn whole(self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(number),
            Self::Float(number) if number.abs() < 9e15 => Some(number as i64),
            Self::Text(text) => str::from_utf8(text).ok()?.trim().parse().ok(),
            _ => None,
        }
    }
}

/// A value, and where it is written out. For a reference, that is where its target is.
#[derive(Debug, Clone)]
pub struct Located<'a> {
    pub value: Scalar<'a>,
    pub span: Range<usize>,
}

pub struct Reader<'a> {
    bytes: &'a [u8],
    pub position: usize,
    /// Where each value starts, in the order in which references count them.
    slots: Vec<u32>,
    /// How many slots come before the first `Serializable` object that hides how many it took.
    countable: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            position: 0,
            slots: Vec::new(),
            countable: usize::MAX,
        }
    }

    pub fn is_at_end(&self) -> bool {
        self.position == self.bytes.len()
    }

    /// Whether what follows begins as a value does.
    pub fn is_at_value(&self) -> bool {
        match self.bytes[self.position..] {
            [b'N', b';', ..] => true,
            [kind, b':', ..] => b"abdisCEO".contains(&kind),
            _ => false,
        }
    }

    pub fn take(&mut self, count: usize) -> Parsed<&'a [u8]> {
        let taken = self.bytes[self.position..].get(..count).ok_or(MALFORMED)?;
        self.position += count;
        Ok(taken)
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
        let length = self.bytes[self.position..]
            .iter()
            .position(|&byte| byte == end)
            .ok_or(MALFORMED)?;
        Ok(&self.take(length + 1)?[..length])
    }

    fn number<T: std::str::FromStr>(&mut self, end: u8) -> Parsed<T> {
        str::from_utf8(self.until(end)?)
            .ok()
            .and_then(|text| text.parse().ok())
            .ok_or(MALFORMED)
    }

    /// `LENGTH:"…"`, then `end`.
    fn string(&mut self, end: u8) -> Parsed<&'a [u8]> {
        let length = self.number(b':')?;
        self.expect(b"\"")?;
        let text = self.take(length)?;
        self.expect(&[b'"', end]).map(|()| text)
    }

    /// The head of an array. Returns its length.
    pub fn open_array(&mut self) -> Parsed<usize> {
        self.slots.push(self.position as u32);
        self.expect(b"a:")?;
        self.count()
    }

    fn count(&mut self) -> Parsed<usize> {
        let count = self.number(b':')?;
        self.expect(b"{").map(|()| count)
    }

    pub fn key(&mut self) -> Parsed<&'a [u8]> {
        match self.take(2)? {
            b"s:" => self.string(b';'),
            b"i:" => self.until(b';'),
            _ => Err(MALFORMED),
        }
    }

    /// Steps over a value, and returns where it started.
    pub fn skip(&mut self, depth: usize) -> Parsed<usize> {
        if depth > MOST_DEPTH {
            return Err("it is nested more than 1024 deep");
        }
        let start = self.position;
        let kind = self.take(2)?;
        if kind != b"R:" {
            self.slots.push(start as u32);
        }
        match kind {
            b"R:" | b"r:" => _ = self.number::<usize>(b';')?,
            b"E:" => _ = self.string(b';')?,
            b"a:" | b"O:" => {
                if kind == b"O:" {
                    self.string(b':')?;
                }
                for _ in 0..self.count()? {
                    self.key()?;
                    self.skip(depth + 1)?;
                }
                self.expect(b"}")?;
            }
            b"C:" => {
                self.string(b':')?;
                let length = self.count()?;
                self.skip_payload(length, depth)?;
                self.expect(b"}")?;
            }
            _ => _ = self.scalar(kind)?.ok_or(MALFORMED)?,
        }
        Ok(start)
    }

    /// What a `Serializable` object wrote of itself. Values that it passed to `serialize` took slots too.
    fn skip_payload(&mut self, length: usize, depth: usize) -> Parsed<()> {
        let start = self.position;
        let payload = self.take(length)?;
        let mut inner = Self {
            position: start,
            ..Self::new(&self.bytes[..self.position])
        };
        let mut is_serialized = true;
        while is_serialized && !inner.is_at_end() {
            is_serialized = inner.skip(depth + 1).is_ok();
        }
        if is_serialized {
            let countable = self.slots.len().saturating_add(inner.countable);
            self.countable = self.countable.min(countable);
            self.slots.extend(inner.slots);
        } else if may_hide_values(payload) {
            self.countable = self.countable.min(self.slots.len());
        }
        Ok(())
    }

    fn scalar(&mut self, kind: &[u8]) -> Parsed<Option<Scalar<'a>>> {
        Ok(Some(match kind {
            b"N;" => Scalar::Nothing,
            b"b:" => Scalar::Bool(self.number::<u8>(b';')? != 0),
            b"i:" => Scalar::Int(self.number(b';')?),
            b"d:" => Scalar::Float(self.number(b';')?),
            b"s:" => Scalar::Text(self.string(b';')?),
            _ => return Ok(None),
        }))
    }

    fn at(&self, position: usize) -> Self {
        Self {
            position,
            ..Self::new(self.bytes)
        }
    }

    /// The value that `skip` found at `start`, following a reference.
    pub fn value_at(&self, start: usize) -> Parsed<Located<'a>> {
        let mut reader = self.at(start);
        if reader.take(2)? == b"R:" {
            let slot = reader.number::<usize>(b';')?.wrapping_sub(1);
            let target = self.target(slot, start);
            self.located(target.ok_or("it has a reference that cannot be followed")?)
        } else {
            self.located(start)
        }
    }

    /// Those of the array at `start`. None for any other value.
    pub fn entries_at(&self, start: usize) -> Parsed<Option<Starts<'a>>> {
        let mut reader = self.at(start);
        let Ok(length) = reader.open_array() else {
            return Ok(None);
        };
        let entries = (0..length).map(|_| Ok((reader.key()?, reader.skip(1)?)));
        entries.collect::<Parsed<_>>().map(Some)
    }

    fn located(&self, start: usize) -> Parsed<Located<'a>> {
        let mut reader = self.at(start);
        let kind = reader.take(2)?;
        let value = reader.scalar(kind)?.unwrap_or(Scalar::Other);
        Ok(Located {
            value,
            span: start..reader.position,
        })
    }

    /// Where the value starts that a reference at `reference` means.
    fn target(&self, slot: usize, reference: usize) -> Option<usize> {
        let mut starts = self.slots.iter().map(|&start| start as usize);
        if slot < self.countable {
            return starts.nth(slot).filter(|&start| start < reference);
        }
        // Hidden slots make the number too high by an unknown amount. That is no matter if only one value could be meant.
        let could_be_meant = |&start: &usize| {
            let value = self.located(start).map(|located| located.value);
            start < reference && matches!(value, Ok(Scalar::Int(_) | Scalar::Text(_)))
        };
        let mut candidates = starts
            .take(slot.saturating_add(1))
            .skip(self.countable)
            .filter(could_be_meant);
        candidates.next().filter(|_| candidates.next().is_none())
    }
}

/// Whether a payload could be `serialize`'s output in a wrapping: among other text, compressed or in base64.
fn may_hide_values(payload: &[u8]) -> bool {
    let has_serialized_part = payload
        .windows(3)
        .any(|part| matches!(part, [b'0'..=b'9', b':', b'{' | b'"']));
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    has_serialized_part
        || str::from_utf8(payload).is_err()
        || (payload.len() >= 12 && payload.len().is_multiple_of(4) && payload.iter().all(is_base64))
}
