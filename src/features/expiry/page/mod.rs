//! What a page says of its own expiry: in its checker image or, failing that, in its tags and headers.
//!
//! A date counts only if it is the page's own. A page that has none, but has something that may be one, is *unclear*,
//! and is reported.

mod attribute;
mod found;
mod image;
mod linked_data;
mod markup;
mod meta;
mod query;
mod refresh;
mod robots;
#[cfg(test)]
mod tests;

pub use found::{Declaration, Declared, MAX_MESSAGE_CHARS, MAX_OWNER_CHARS};
pub use refresh::Refresh;

use super::document::{Document, Format};
use found::Found;
use url::Url;

pub fn read(document: &Document, asked: &Url) -> Declaration {
    let mut found = Found::new(document, asked);
    for rules in &document.robots {
        found.note_robots(rules);
    }
    if document.format == Format::Markup {
        markup::search(&document.text, &mut found);
    }
    found.declaration()
}
