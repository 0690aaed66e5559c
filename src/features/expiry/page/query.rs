//! The query of the checker image, as `expirychecker.php` reads it.

use crate::features::expiry::text;
use encoding_rs::{Encoding, UTF_8};
use percent_encoding::{percent_decode, percent_decode_str};
use std::collections::HashMap;

pub const SCRIPT_NAME: &str = "expirychecker";

#[derive(Debug, Default)]
pub struct Query {
    pub date: String,
    pub owner: String,
    pub message: String,
    /// The value of `url=`: the page that the image is for. Empty if it names none.
    pub url: String,
}

impl Query {
    /// None unless the address is that of the checker image.
    pub fn parse(address: &str, encoding: &'static Encoding) -> Option<Self> {
        // A browser sends neither the line breaks in an address nor its fragment.
        let address = address.replace(['\t', '\r', '\n'], "");
        let sent = address.split('#').next()?;
        let (path, query) = sent.split_once('?')?;
        let values = Values::of(query, encoding);
        let mut date = values.text("expiry");
        if date.is_empty() {
            date = values.text("expirydate");
        }
        let owner = values.mail_address("owner");

        // A site may serve the script under another name.
        let has_its_query = !date.is_empty() && owner.contains('@');
        if !names_script(path) && !has_its_query {
            return None;
        }
        Some(Self {
            date,
            owner,
            message: values.text("message"),
            url: values.text("url"),
        })
    }
}

/// Whether any segment of the path is the script's name, with or without an ending.
fn names_script(path: &str) -> bool {
    path.split('/')
        .filter_map(|segment| segment.split('.').next())
        .any(|stem| stem.trim().eq_ignore_ascii_case(SCRIPT_NAME))
}

/// A query's values by name. One that is missing reads as empty.
struct Values<'a> {
    escaped: HashMap<String, &'a str>,
    /// That of the page.
    encoding: &'static Encoding,
}

impl<'a> Values<'a> {
    fn of(query: &'a str, encoding: &'static Encoding) -> Self {
        let mut escaped = HashMap::new();
        for pair in query.split('&') {
            if let Some((name, value)) = pair.split_once('=') {
                // As in PHP, the last value of a name counts.
                escaped.insert(plain_name(name), value);
            }
        }
        Self { escaped, encoding }
    }

    fn text(&self, name: &str) -> String {
        decoded(&self.escaped(name).replace('+', " "), self.encoding)
    }

    /// Inside a mail address a plus is more likely itself than a space.
    fn mail_address(&self, name: &str) -> String {
        decoded(self.escaped(name).trim_matches('+'), self.encoding)
    }

    fn escaped(&self, name: &str) -> &'a str {
        self.escaped.get(name).copied().unwrap_or_default()
    }
}

/// A page that escaped its ampersands more than once sends `amp;owner`.
fn plain_name(name: &str) -> String {
    let name = percent_decode_str(name).decode_utf8_lossy().to_lowercase();
    name.trim().trim_start_matches("amp;").into()
}

/// No charset is declared for escaped bytes. Programs write UTF-8 there, and older ones the page's encoding.
fn decoded(value: &str, encoding: &'static Encoding) -> String {
    // Text in ISO-2022-JP is valid UTF-8 too, and is told by its escape character.
    if let Ok(value) = percent_decode_str(value).decode_utf8()
        && !value.contains('\u{1b}')
    {
        return value.trim().into();
    }
    let (sent, encoding, _) = encoding.encode(value);
    let bytes: Vec<u8> = percent_decode(&sent).collect();
    if encoding == UTF_8 {
        // The bytes are not UTF-8, so their charset has to be guessed.
        return text(&bytes).trim().into();
    }
    let (value, _, _) = encoding.decode(&bytes);
    value.trim().into()
}
