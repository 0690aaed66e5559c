//! What `meta` and `link` tags say of a page's expiry and its owner.

use super::attribute::attribute;
use super::found::{DatePlace, Found, OwnerPlace};
use super::refresh::Refresh;
use super::robots;
use lol_html::html_content::Element;
use percent_encoding::percent_decode_str;

const RANGE_SEPARATORS: [&str; 4] = [" to ", " - ", " \u{2013} ", "/"];
/// How ISO 8601 writes the end of a range that has none.
const OPEN_END: &str = "..";

pub fn search_meta(element: &Element, found: &mut Found) {
    let content = attribute(element, "content");
    for key in ["name", "property", "http-equiv"] {
        let name = attribute(element, key).trim().to_ascii_lowercase();
        match name.as_str() {
            "article:expiration_time" => found.note_date(DatePlace::Article, &content),
            "egms.disposal.review" => found.note_date(DatePlace::Review, &content),
            "dcterms.valid" | "dc.date.valid" => {
                if let Some(end) = end_of_validity(&content.to_lowercase()) {
                    found.note_date(DatePlace::Validity, end);
                }
            }
            "reply-to" => found.note_owner(OwnerPlace::ReplyTo, &content),
            "refresh" if key == "http-equiv" && found.refresh.is_none() => {
                found.refresh = Refresh::parse(&content);
            }
            name if robots::is_heeded(name) => found.note_robots(&content),
            _ => {}
        }
    }
}

/// A date alone gives nothing, since it may be either end.
fn end_of_validity(validity: &str) -> Option<&str> {
    end_of_period(validity).or_else(|| end_of_range(validity))
}

/// Reads a Dublin Core period, such as `start=2003-01-01; end=2004-01-01`.
fn end_of_period(period: &str) -> Option<&str> {
    for part in period.split(';') {
        if let Some((name, date)) = part.split_once('=')
            && name.trim_end().ends_with("end")
        {
            return Some(date);
        }
    }
    None
}

/// Reads a range of two dates. A separator that comes more than once is part of a date, as in `1/6/03`.
fn end_of_range(range: &str) -> Option<&str> {
    for separator in RANGE_SEPARATORS {
        if let Some((_, end)) = range.split_once(separator)
            && !end.contains(separator)
        {
            return (end.trim() != OPEN_END).then_some(end);
        }
    }
    None
}

/// Notes the owner in `<link rev="made" href="mailto:…">`.
pub fn search_link(element: &Element, found: &mut Found) {
    let relations = attribute(element, "rev").to_ascii_lowercase();
    if !relations.split_whitespace().any(|name| name == "made") {
        return;
    }
    let href = attribute(element, "href");
    let owner = percent_decode_str(&href).decode_utf8_lossy();
    if owner.contains('@') {
        found.note_owner(OwnerPlace::Made, &owner);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_end_of_a_validity_is_an_expiry() {
        for (validity, end) in [
            ("start=2003-01-01; end=2004-01-01;", Some("2004-01-01")),
            ("2003-01-01/2004-01-01", Some("2004-01-01")),
            ("1/6/03 to 1/6/04", Some("1/6/04")),
            ("start=2003-01-01", None),
            ("2003-01-01/..", None),
            ("1/6/03", None),
        ] {
            assert_eq!(end_of_validity(validity), end, "{validity}");
        }
    }
}
