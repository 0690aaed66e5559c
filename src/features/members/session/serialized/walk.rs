//! Steps over whole values, and numbers them as PHP does, so that references can be followed afterwards.
//!
//! PHP numbers values from 1 in the order in which they start, all but keys and `R:` references. That includes the
//! values which a `Serializable` object passes to `serialize`. If such an object disguises them, say in base64, nobody
//! can tell how many numbers they took, and the numbers of all later values are uncertain.

use super::{Cursor, Element, Located, MALFORMED, Parsed, Scalar};

/// It bounds the recursion, and so the stack.
const MAX_DEPTH: usize = 1024;
const OUTERMOST: usize = 1;
/// A shorter payload in the alphabet of base64 is more likely a plain word.
const MIN_BASE64_BYTES: usize = 12;

pub struct Walk<'a> {
    pub cursor: Cursor<'a>,
    /// Where each numbered value starts. PHP's number for it is one more than its index here.
    starts: Vec<u32>,
    /// The index in `starts` from which PHP's numbers may be higher, if a payload has hidden values.
    first_uncertain: Option<usize>,
}

impl<'a> Walk<'a> {
    pub fn new(cursor: Cursor<'a>) -> Self {
        Self {
            cursor,
            starts: Vec::new(),
            first_uncertain: None,
        }
    }

    /// Passes the head of an array, and returns its length.
    pub fn open_array(&mut self) -> Parsed<usize> {
        self.starts.push(self.cursor.position() as u32);
        self.cursor.expect(b"a:")?;
        self.cursor.open_braces()
    }

    /// Steps over the elements of an array that has just been opened.
    pub fn elements(&mut self, length: usize) -> Parsed<Vec<Element<'a>>> {
        // The length is untrusted, so no room is reserved for it.
        let mut elements = Vec::new();
        for _ in 0..length {
            let key = self.cursor.key()?;
            elements.push(self.element(key)?);
        }
        Ok(elements)
    }

    /// Steps over the value of a key that has just been read.
    pub fn element(&mut self, key: &'a [u8]) -> Parsed<Element<'a>> {
        let start = self.cursor.position();
        self.skip_value(OUTERMOST)?;
        Ok(Element { key, start })
    }

    fn skip_value(&mut self, depth: usize) -> Parsed<()> {
        if depth > MAX_DEPTH {
            return Err("it is nested more than 1024 deep");
        }
        let start = self.cursor.position();
        let prefix = self.cursor.prefix()?;
        if prefix != b"R:" {
            self.starts.push(start as u32);
        }
        match prefix {
            b"R:" | b"r:" => {
                let _target: usize = self.cursor.number(b';')?;
            }
            b"E:" => {
                let _case = self.cursor.string(b';')?;
            }
            b"a:" => self.skip_elements(depth)?,
            b"O:" => {
                let _class = self.cursor.string(b':')?;
                self.skip_elements(depth)?;
            }
            b"C:" => {
                let _class = self.cursor.string(b':')?;
                self.skip_payload(depth)?;
            }
            _ => {
                if self.cursor.scalar(prefix)? == Scalar::Other {
                    return Err(MALFORMED);
                }
            }
        }
        Ok(())
    }

    fn skip_elements(&mut self, depth: usize) -> Parsed<()> {
        let length = self.cursor.open_braces()?;
        for _ in 0..length {
            self.cursor.key()?;
            self.skip_value(depth + 1)?;
        }
        self.cursor.expect(b"}")
    }

    /// Steps over what a `Serializable` object wrote of itself, and numbers the values in it if it can.
    fn skip_payload(&mut self, depth: usize) -> Parsed<()> {
        let length = self.cursor.open_braces()?;
        let payload = self.cursor.take_part(length)?;
        let mut inner = Self::new(payload);
        if inner.skip_to_end(depth + 1).is_ok() {
            if let Some(index) = inner.first_uncertain {
                self.note_uncertain_from(self.starts.len() + index);
            }
            self.starts.extend(inner.starts);
        } else if may_hide_values(payload.rest()) {
            self.note_uncertain_from(self.starts.len());
        }
        self.cursor.expect(b"}")
    }

    fn skip_to_end(&mut self, depth: usize) -> Parsed<()> {
        while !self.cursor.is_at_end() {
            self.skip_value(depth)?;
        }
        Ok(())
    }

    fn note_uncertain_from(&mut self, index: usize) {
        self.first_uncertain.get_or_insert(index);
    }

    /// The value that this walk has passed at `start`, following a reference.
    pub fn value_at(&self, start: usize) -> Parsed<Located<'a>> {
        let mut cursor = self.cursor.back_at(start);
        if cursor.prefix()? != b"R:" {
            return self.written_at(start);
        }
        let number = cursor.number(b';')?;
        match self.target(number, start) {
            Some(target) => self.written_at(target),
            None => Err("it has a reference that cannot be followed"),
        }
    }

    /// The elements of the array at `start`. None for any other value.
    pub fn elements_at(&self, start: usize) -> Parsed<Option<Vec<Element<'a>>>> {
        let mut walk = Self::new(self.cursor.back_at(start));
        match walk.open_array() {
            Ok(length) => Ok(Some(walk.elements(length)?)),
            Err(_) => Ok(None),
        }
    }

    fn written_at(&self, start: usize) -> Parsed<Located<'a>> {
        let mut cursor = self.cursor.back_at(start);
        let prefix = cursor.prefix()?;
        let value = cursor.scalar(prefix)?;
        Ok(Located {
            value,
            span: start..cursor.position(),
        })
    }

    /// Where the value starts that is meant by `R:number;` at the position `reference`.
    fn target(&self, number: usize, reference: usize) -> Option<usize> {
        // PHP never writes 0, which becomes an index past all values.
        let index = number.wrapping_sub(1);
        match self.first_uncertain {
            Some(first) if index >= first => self.only_candidate(first, index, reference),
            _ => {
                let start = *self.starts.get(index)? as usize;
                (start < reference).then_some(start)
            }
        }
    }

    /// Hidden values make a number too high by an unknown amount, so any index from `first` to `last` may be meant.
    /// That is no matter if only one of those values is an integer or a string.
    fn only_candidate(&self, first: usize, last: usize, reference: usize) -> Option<usize> {
        let mut found = None;
        for &start in self.starts.iter().take(last.saturating_add(1)).skip(first) {
            let start = start as usize;
            if start >= reference || !self.is_integer_or_string(start) {
                continue;
            }
            if found.is_some() {
                return None;
            }
            found = Some(start);
        }
        found
    }

    fn is_integer_or_string(&self, start: usize) -> bool {
        let value = self.written_at(start).map(|located| located.value);
        matches!(value, Ok(Scalar::Int(_) | Scalar::Text(_)))
    }
}

/// Whether a payload could be `serialize`'s output in a wrapping: among other text, compressed or in base64.
fn may_hide_values(payload: &[u8]) -> bool {
    let has_serialized_part = payload
        .windows(3)
        .any(|part| matches!(part, [b'0'..=b'9', b':', b'{' | b'"']));
    let is_binary = str::from_utf8(payload).is_err();
    has_serialized_part || is_binary || looks_like_base64(payload)
}

fn looks_like_base64(payload: &[u8]) -> bool {
    let is_in_alphabet = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    payload.len() >= MIN_BASE64_BYTES
        && payload.len().is_multiple_of(4)
        && payload.iter().all(is_in_alphabet)
}
