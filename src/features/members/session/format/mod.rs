//! A session as PHP stores it: read in place, and changed with as few edits as will do.

mod layout;
#[cfg(test)]
mod tests;

use super::RECEIPT_KEY;
use super::path::{Entries, Node, SessionResult, Shape, find};
use super::serialized::{Cursor, Element, Located, Parsed, Scalar, Walk};
use layout::Layout;
use std::cmp::Reverse;
use std::ops::Range;

pub struct Session<'a> {
    bytes: &'a [u8],
    layout: Layout,
    /// It has stepped over the whole session, and so can follow references.
    walk: Walk<'a>,
    elements: Vec<Element<'a>>,
}

impl<'a> Session<'a> {
    pub fn parse(bytes: &'a [u8]) -> Parsed<Self> {
        let layout = Layout::of(bytes)?;
        let mut walk = Walk::new(Cursor::new(bytes));
        let elements = match layout {
            Layout::PhpSerialize => read_one_array(&mut walk)?,
            Layout::Php | Layout::PhpBinary => read_to_end(&mut walk, layout)?,
        };
        Ok(Self {
            bytes,
            layout,
            walk,
            elements,
        })
    }

    pub fn entries(&self) -> Entries<'a, Place<'_, 'a>> {
        self.places(&self.elements)
    }

    fn places(&self, elements: &[Element<'a>]) -> Entries<'a, Place<'_, 'a>> {
        let mut places = Vec::with_capacity(elements.len());
        for element in elements {
            let place = Place {
                session: self,
                start: element.start,
            };
            places.push((element.key.into(), place));
        }
        places
    }

    /// The session with its hits at 0 and a new receipt. It is never shorter, so one write replaces it whole.
    pub fn zeroed(&self, hits_key: &str, receipt: i64) -> Vec<u8> {
        let hits = self.span_of_number(hits_key);
        let mut edits = match self.span_of_number(RECEIPT_KEY) {
            // If a reference makes the two one value, the receipt needs a place of its own.
            Some(span) if Some(&span) != hits.as_ref() => vec![Edit::overwriting(span, receipt)],
            _ => self.appending(RECEIPT_KEY, receipt),
        };
        if let Some(span) = hits {
            edits.push(Edit::overwriting(span, 0));
        }
        // The last goes first, so that no edit moves the span of one that is still to come.
        edits.sort_by_key(|edit| Reverse(edit.span.start));
        let mut bytes = self.bytes.to_vec();
        for edit in edits {
            bytes.splice(edit.span, edit.text.bytes());
        }
        bytes
    }

    /// Where the value at `path` is written out. None if there is none, or it is no number.
    fn span_of_number(&self, path: &str) -> Option<Range<usize>> {
        let Ok(Some(found)) = find(&self.entries(), path) else {
            return None;
        };
        let located = found.node.located().ok()?;
        located.value.whole().is_some().then_some(located.span)
    }

    /// The edits that give the session one more key, after all the others.
    fn appending(&self, key: &str, number: i64) -> Vec<Edit> {
        let end = self.bytes.len();
        let length = key.len();
        match self.layout {
            Layout::Php => vec![Edit::inserting(end, format!("{key}|i:{number};"))],
            Layout::PhpBinary => {
                let length = char::from(length as u8);
                vec![Edit::inserting(end, format!("{length}{key}i:{number};"))]
            }
            Layout::PhpSerialize => {
                let closing_brace = end - 1;
                let element = format!("s:{length}:\"{key}\";i:{number};");
                vec![
                    self.lengthening_array(),
                    Edit::inserting(closing_brace, element),
                ]
            }
        }
    }

    /// Adds one to the length in the `a:LENGTH:{` with which `php_serialize` starts.
    fn lengthening_array(&self) -> Edit {
        let start = "a:".len();
        let rest = &self.bytes[start..];
        let width = rest.iter().take_while(|&&byte| byte != b':').count();
        let length = self.elements.len() + 1;
        Edit {
            span: start..start + width,
            text: format!("{length:0width$}"),
        }
    }
}

fn read_one_array<'a>(walk: &mut Walk<'a>) -> Parsed<Vec<Element<'a>>> {
    let length = walk.open_array()?;
    let elements = walk.elements(length)?;
    walk.cursor.expect(b"}")?;
    if !walk.cursor.is_at_end() {
        return Err("it goes on past its end");
    }
    Ok(elements)
}

fn read_to_end<'a>(walk: &mut Walk<'a>, layout: Layout) -> Parsed<Vec<Element<'a>>> {
    let mut elements = Vec::new();
    while !walk.cursor.is_at_end() {
        let key = layout.key(&mut walk.cursor)?;
        elements.push(walk.element(key)?);
    }
    Ok(elements)
}

/// A stretch of the session's bytes, and what takes its place.
struct Edit {
    span: Range<usize>,
    text: String,
}

impl Edit {
    fn inserting(position: usize, text: String) -> Self {
        Self {
            span: position..position,
            text,
        }
    }

    /// Leading zeros fill the room of the old value.
    fn overwriting(span: Range<usize>, number: i64) -> Self {
        let width = span.len().saturating_sub("i:;".len());
        let text = format!("i:{number:0width$};");
        Self { span, text }
    }
}

/// A value in a stored session.
#[derive(Clone, Copy)]
pub struct Place<'s, 'a> {
    session: &'s Session<'a>,
    start: usize,
}

impl<'a> Place<'_, 'a> {
    fn located(self) -> Parsed<Located<'a>> {
        self.session.walk.value_at(self.start)
    }
}

impl<'a> Node<'a> for Place<'_, 'a> {
    fn shape(self) -> SessionResult<Shape<'a, Self>> {
        let located = self.located()?;
        if located.value != Scalar::Other {
            return Ok(Shape::Scalar(located.value));
        }
        match self.session.walk.elements_at(located.span.start)? {
            Some(elements) => Ok(Shape::Array(self.session.places(&elements))),
            None => Ok(Shape::Object),
        }
    }
}
