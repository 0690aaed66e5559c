//! A page's bytes as text. Libraries read the declarations, and they rank as in a browser: the byte order mark,
//! the `Content-Type` header, a `meta` tag, the XML declaration.

use encoding_rs::Encoding;
use lol_html::{AsciiCompatibleEncoding, HtmlRewriter, OutputSink, Settings};
use quick_xml::events::Event;

/// The text, and the encoding that it was in. `label` is the charset of the `Content-Type` header.
pub fn decode(bytes: &[u8], label: Option<&str>) -> (String, &'static Encoding) {
    let in_header = label.and_then(|label| Encoding::for_label(label.as_bytes()));
    let encoding = in_header.unwrap_or_else(|| in_markup(bytes));
    // This lets a byte order mark overrule the encoding.
    let (text, encoding, _) = encoding.decode(bytes);
    (text.into_owned(), encoding)
}

/// Firefox's guess, for bytes that declare nothing.
pub fn guess(bytes: &[u8]) -> &'static Encoding {
    let mut detector = chardetng::EncodingDetector::new(chardetng::Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // The domain only leans a doubtful guess towards Latin-1.
    detector.guess(Some(b"uk"), chardetng::Utf8Detection::Allow)
}

/// The encoding that the HTML parser ends with, since it changes over at a `meta` tag.
fn in_markup(bytes: &[u8]) -> &'static Encoding {
    let assumed = in_xml_declaration(bytes).unwrap_or_else(|| guess(bytes));
    let first = AsciiCompatibleEncoding::new(assumed).unwrap_or(AsciiCompatibleEncoding::utf_8());
    let settings = Settings::new()
        .with_strict(false)
        .with_encoding(first)
        .with_adjust_charset_on_meta_tag(true);
    let mut last = assumed;
    let watcher = EncodingWatcher { last: &mut last };
    // Only handlers and limits can fail it, and there are none.
    let _ = HtmlRewriter::new(settings, watcher).write(bytes);
    last
}

fn in_xml_declaration(bytes: &[u8]) -> Option<&'static Encoding> {
    let mut buffer = Vec::new();
    match quick_xml::Reader::from_reader(bytes).read_event_into(&mut buffer) {
        Ok(Event::Decl(declaration)) => {
            let label = declaration.encoding()?.ok()?;
            Encoding::for_label(label.as_bytes())
        }
        _ => None,
    }
}

/// Takes the parser's output, and keeps only which encoding it was last in.
struct EncodingWatcher<'a> {
    last: &'a mut &'static Encoding,
}

impl OutputSink for EncodingWatcher<'_> {
    fn handle_chunk(&mut self, _: &[u8]) {}

    fn set_encoding(&mut self, encoding: AsciiCompatibleEncoding) {
        *self.last = encoding.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_rank_as_in_a_browser() {
        let cases: [(&[u8], Option<&str>, &str); 10] = [
            (b"\xb3", Some("ISO-8859-2"), "ł"),
            (b"<meta charset=iso-8859-2>\xb3", None, "ł"),
            (b"<meta charset=iso-8859-2>\xb3", Some("nonsense"), "ł"),
            (b"<meta charset=utf-8>\xb3", Some("latin2"), "ł"),
            (
                b"<?xml version='1.0' encoding='ISO-8859-2'?>\xb3",
                None,
                "ł",
            ),
            (b"\xef\xbb\xbf\xc5\x82", Some("latin1"), "ł"),
            (b"<meta charset=utf-8>\xc3 \xc5\x82", None, "\u{fffd} ł"),
            (b"<!-- <meta charset=koi8-r> -->Caf\xc3\xa9", None, "Café"),
            (
                b"<?xml version='1.0' encoding='UTF-16'?>\xc5\x82",
                None,
                "ł",
            ),
            (b"Caf\xe9 prices", None, "Café prices"),
        ];
        for (bytes, label, ending) in cases {
            let (text, _) = decode(bytes, label);
            assert!(text.ends_with(ending), "{text}");
        }
    }
}
