//! Finds the checker image, wherever a page may load it.

use super::attribute::attribute;
use super::found::Found;
use super::query::{Query, SCRIPT_NAME};
use lol_html::html_content::Element;

/// Notes the checker image, if this element loads it.
pub fn search(element: &Element, found: &mut Found) {
    let tag = element.tag_name();
    for written in element.attributes() {
        let name = written.name();
        if !may_load(&tag, &name) {
            continue;
        }
        let value = attribute(element, &name);
        for address in addresses(&name, &value) {
            if let Some(query) = Query::parse(address, found.document.encoding) {
                note_image(query, found);
            }
        }
    }
}

fn note_image(query: Query, found: &mut Found) {
    if query.url.is_empty() || found.is_this_page(&query.url) {
        found.images.push(query);
    } else {
        let other = &query.url;
        found.note_unclear(format!(
            "its checker image speaks for {other:?}; correct the url= in it"
        ));
    }
}

/// A script or a style sheet may load the image, but only a browser can tell with what query.
pub fn search_code(code: &str, found: &mut Found) {
    if code.to_ascii_lowercase().contains(SCRIPT_NAME) {
        let why = "its checker image is in a script or a style sheet; put it in an img tag";
        found.note_unclear(why.into());
    }
}

/// Whether a browser or a lazy loader may load what this attribute names. Each loader has names of its own.
fn may_load(tag: &str, attribute: &str) -> bool {
    let is_image = ["img", "source"].contains(&tag);
    let names_source = ["src", "bg", "background", "lazy", "original"]
        .iter()
        .any(|word| attribute.contains(word));
    match attribute {
        "style" | "poster" => true,
        "data" => tag == "object",
        "srcdoc" => false,
        _ => names_source || (is_image && attribute.starts_with("data-")),
    }
}

/// The addresses in an attribute's value, which may be CSS, a list or just one.
fn addresses<'a>(attribute: &str, value: &'a str) -> Vec<&'a str> {
    if attribute == "style" || value.starts_with("url(") {
        value.split("url(").skip(1).filter_map(css_url).collect()
    } else if attribute.ends_with("set") {
        // In a `srcset` an address ends at a space, and a width such as `2x,` may cling to the next.
        let words = value.split_ascii_whitespace();
        words.map(|word| word.trim_end_matches(',')).collect()
    } else {
        vec![value]
    }
}

/// The address in what follows `url(`.
fn css_url(rest: &str) -> Option<&str> {
    let rest = rest.trim_start();
    match rest.chars().next()? {
        quote @ ('"' | '\'') => rest[1..].split(quote).next(),
        _ => rest.split(')').next(),
    }
}
