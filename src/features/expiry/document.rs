//! An HTTP response as a browser reads it: decompressed, decoded to text, and with the headers that matter.

use super::charset;
use data_url::mime::Mime;
use encoding_rs::Encoding;
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use std::io::Read;
use ureq::http::HeaderMap;
use url::Url;

const GZIP_SIGNATURE: [u8; 2] = [0x1f, 0x8b];
const MEBIBYTE: u64 = 1 << 20;

/// Prefixes of the media types whose bodies are not read.
const BINARY_TYPES: [&str; 11] = [
    "image/",
    "audio/",
    "video/",
    "font/",
    "application/pdf",
    "application/zip",
    "application/epub",
    "application/msword",
    "application/vnd.ms-",
    "application/vnd.oasis.",
    "application/vnd.openxmlformats-",
];

const PLAIN_TEXT_TYPES: [&str; 3] = ["text/plain", "text/markdown", "application/json"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Markup,
    /// A browser shows any tags in it as text, so they declare nothing.
    PlainText,
    /// An image, a PDF or the like. Only its headers can declare anything.
    Binary,
}

pub struct Document {
    /// Where it was found, after any redirects.
    pub url: Url,
    pub format: Format,
    pub text: String,
    pub encoding: &'static Encoding,
    /// Each `X-Robots-Tag` header.
    pub robots: Vec<String>,
    /// The `Refresh` header.
    pub refresh: Option<String>,
}

impl Document {
    pub fn read(
        url: Url,
        headers: &HeaderMap,
        body: impl Read,
        max_bytes: u64,
    ) -> Result<Self, String> {
        let content_type = values(headers, "content-type").pop().unwrap_or_default();
        let format = format_of(&content_type.to_ascii_lowercase());
        let bytes = match format {
            Format::Binary => Vec::new(),
            _ => unpack(headers, body, max_bytes)?,
        };
        let media_type = content_type.parse::<Mime>().ok();
        let label = media_type
            .as_ref()
            .and_then(|media_type| media_type.get_parameter("charset"));
        let (text, encoding) = charset::decode(&bytes, label, &url);
        Ok(Self {
            url,
            format,
            text,
            encoding,
            robots: values(headers, "x-robots-tag"),
            refresh: values(headers, "refresh").pop(),
        })
    }

    /// Markup that came with no headers.
    pub fn of_markup(url: Url, bytes: &[u8]) -> Self {
        let (text, encoding) = charset::decode(bytes, None, &url);
        Self {
            url,
            format: Format::Markup,
            text,
            encoding,
            robots: Vec::new(),
            refresh: None,
        }
    }
}

fn values(headers: &HeaderMap, name: &str) -> Vec<String> {
    let all = headers.get_all(name).iter();
    all.map(|value| super::text(value.as_bytes())).collect()
}

fn format_of(content_type: &str) -> Format {
    let is_among = |types: &[&str]| types.iter().any(|start| content_type.starts_with(start));
    if is_among(&BINARY_TYPES) {
        Format::Binary
    } else if is_among(&PLAIN_TEXT_TYPES) {
        Format::PlainText
    } else {
        Format::Markup
    }
}

/// The HTTP client asks only for `gzip`, and decompresses that. Some servers send other encodings anyway.
fn unpack(headers: &HeaderMap, body: impl Read, max: u64) -> Result<Vec<u8>, String> {
    let mut bytes = read_at_most(body, max)?;
    let codings = values(headers, "content-encoding").join(",").to_lowercase();
    // They are listed in the order in which they were applied.
    for coding in codings.rsplit(',').map(str::trim) {
        bytes = match coding {
            "gzip" | "x-gzip" => read_at_most(MultiGzDecoder::new(&bytes[..]), max)?,
            // Servers disagree on whether this has zlib's wrapper.
            "deflate" => read_at_most(ZlibDecoder::new(&bytes[..]), max)
                .or_else(|_| read_at_most(DeflateDecoder::new(&bytes[..]), max))?,
            "br" | "zstd" | "compress" | "x-compress" => {
                return Err(format!(
                    "it is compressed with {coding}, which was not asked for; have the server heed Accept-Encoding"
                ));
            }
            // Browsers ignore an unknown encoding, such as `none` or `UTF-8`.
            _ => bytes,
        };
    }
    // A sitemap may be a compressed file in its own right.
    if bytes.starts_with(&GZIP_SIGNATURE) {
        return read_at_most(MultiGzDecoder::new(&bytes[..]), max);
    }
    Ok(bytes)
}

fn read_at_most(reader: impl Read, max: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    reader
        .take(max + 1)
        .read_to_end(&mut bytes)
        .map_err(|cause| cause.to_string())?;
    if bytes.len() as u64 > max {
        Err(format!("it is larger than {} MiB", max / MEBIBYTE))
    } else {
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_headers_charset_wins_however_a_server_spells_it() {
        for content_type in [
            "text/html ; charset=ISO-8859-2",
            "text/html;\tcharset=\"latin2\"",
            "text/html;; CHARSET=ISO-8859-2",
            "text/html; charset=ISO-8859-2; foo",
        ] {
            let mut headers = HeaderMap::new();
            headers.insert("content-type", content_type.parse().unwrap());
            let url = "http://example.org/".parse().unwrap();
            let document = Document::read(url, &headers, &b"\xb3"[..], 9).unwrap();
            assert_eq!(document.text, "ł", "{content_type}");
        }
    }
}
