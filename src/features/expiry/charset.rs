//! Decodes a page's bytes to text. As in a browser, the encoding is taken from the first of: the byte order mark, the
//! `Content-Type` header, a `meta` tag, the XML declaration.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use lol_html::html_content::Element;
use lol_html::{RewriteStrSettings, element, rewrite_str};
use quick_xml::events::Event;
use url::Url;

/// The text, and the encoding that it was in. `label` is the charset of the `Content-Type` header.
pub fn decode(bytes: &[u8], label: Option<&str>, url: &Url) -> (String, &'static Encoding) {
    let in_header = label.and_then(|label| Encoding::for_label(label.as_bytes()));
    let top_level_domain = url.domain().and_then(|domain| domain.rsplit('.').next());
    let encoding = in_header
        .or_else(|| in_markup(bytes))
        .unwrap_or_else(|| guess(bytes, top_level_domain));
    // This lets a byte order mark overrule the encoding.
    let (text, encoding, _) = encoding.decode(bytes);
    (text.into_owned(), encoding)
}

/// Firefox's guess, for bytes that declare nothing. The domain is in lower case.
pub fn guess(bytes: &[u8], top_level_domain: Option<&str>) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(bytes, true);
    let domain = top_level_domain.map(str::as_bytes);
    let encoding = detector.guess(domain, Utf8Detection::Allow);
    if encoding.is_single_byte() && !EncodingDetector::tld_may_affect_guess(domain) {
        // Several alphabets fit a text such as "£5". This domain leans the guess towards Latin-1.
        return detector.guess(Some(b"uk"), Utf8Detection::Allow);
    }
    encoding
}

fn in_markup(bytes: &[u8]) -> Option<&'static Encoding> {
    let declared = in_a_meta_tag(bytes).or_else(|| in_xml_declaration(bytes))?;
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Some(declared.output_encoding())
}

fn in_a_meta_tag(bytes: &[u8]) -> Option<&'static Encoding> {
    let mut first = None;
    let settings = RewriteStrSettings::new()
        .with_strict(false)
        .append_element_content_handler(element!("meta", |meta| {
            first = first.or_else(|| Encoding::for_label(label_in(meta)?.as_bytes()));
            Ok(())
        }));
    // What was found before any failure still counts.
    let _ = rewrite_str(&String::from_utf8_lossy(bytes), settings);
    first
}

/// A browser looks only for `charset=` in the content, which need not be a well-formed media type.
fn label_in(meta: &Element) -> Option<String> {
    if let Some(label) = meta.get_attribute("charset") {
        return Some(label);
    }
    let header = meta.get_attribute("http-equiv")?;
    if !header.eq_ignore_ascii_case("content-type") {
        return None;
    }
    let content = meta.get_attribute("content")?.to_ascii_lowercase();
    let (_, rest) = content.split_once("charset")?;
    let value = rest.trim_start().strip_prefix('=')?;
    let mut words = value.split([' ', ';', '"', '\'']);
    words.find(|word| !word.is_empty()).map(String::from)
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
            let (text, _) = decode(bytes, label, &"http://example.org".parse().unwrap());
            assert!(text.ends_with(ending), "{text}");
        }
    }

    #[test]
    fn a_few_words_that_declare_nothing_are_read_by_their_look_and_their_country() {
        use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1252};
        for (words, encoding, url) in [
            ("テスト", SHIFT_JIS, "http://example.org"),
            ("50%引き", SHIFT_JIS, "http://192.0.2.1"),
            ("料金", SHIFT_JIS, "http://EXAMPLE.CO.JP"),
            ("价格", GBK, "http://example.cn"),
            ("Fees £5", WINDOWS_1252, "http://example.org"),
            ("naïve – ok", WINDOWS_1252, "http://intranet."),
        ] {
            let (bytes, _, _) = encoding.encode(words);
            assert_eq!(decode(&bytes, None, &url.parse().unwrap()).0, words);
        }
    }
}
