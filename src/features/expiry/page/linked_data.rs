//! `expires` in JSON-LD. Only the page's own counts, not that of a video on it or of a page that it lists.
//!
//! Templates write this JSON by hand, so the parser takes comments, trailing commas and raw line breaks.

use super::found::{DatePlace, Found};
use serde_json::{Map, Value};

const EXPIRES_NAMES: [&str; 4] = [
    "expires",
    "schema:expires",
    "http://schema.org/expires",
    "https://schema.org/expires",
];

/// Things that a page shows or mentions. Their dates count only if one is the page's main entity.
const PARTS: [&str; 13] = [
    "AudioObject",
    "Certification",
    "Clip",
    "Comment",
    "DataDownload",
    "EducationalOccupationalCredential",
    "ImageObject",
    "MediaObject",
    "MusicVideoObject",
    "Offer",
    "Review",
    "VideoObject",
    "WebSite",
];

/// Markers that hide a script's text from parsers of XHTML or of early HTML.
const WRAPPERS: [&str; 4] = ["<![CDATA[", "]]>", "<!--", "-->"];

/// Whether a node was reached as the `mainEntity` of the page.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    MainEntity,
    Other,
}

pub fn search(script: &str, found: &mut Found) {
    if !script.contains("expires") {
        return;
    }
    let mut json = script.to_owned();
    for wrapper in WRAPPERS {
        json = json.replace(wrapper, "");
    }
    let json = json.trim().trim_end_matches(';');
    match jsonc_parser::parse_to_serde_value::<Value>(json, &Default::default()) {
        Ok(value) => search_value(&value, Role::Other, found),
        Err(cause) => found.note_unclear(format!("its JSON-LD is unreadable: {cause}")),
    }
}

fn search_value(value: &Value, role: Role, found: &mut Found) {
    match value {
        Value::Array(items) => {
            for item in items {
                search_value(item, role, found);
            }
        }
        Value::Object(node) => search_node(node, role, found),
        _ => {}
    }
}

fn search_node(node: &Map<String, Value>, role: Role, found: &mut Found) {
    if let Some(graph) = node.get("@graph") {
        search_value(graph, Role::Other, found);
    }
    let is_main = role == Role::MainEntity || node.contains_key("mainEntityOfPage");
    if !is_main && is_part(node) {
        return;
    }
    let dates = expiry_dates(node);
    let pages = named_pages(node);
    let is_own = pages.is_empty() || pages.iter().any(|page| found.is_this_page(page));
    if is_own || role == Role::MainEntity {
        for date in dates {
            found.note_date(DatePlace::LinkedData, &date);
        }
        if let Some(entity) = node.get("mainEntity") {
            search_value(entity, Role::MainEntity, found);
        }
    } else if !dates.is_empty() {
        let other = &pages[0];
        found.note_unclear(format!("the date in its JSON-LD is that of {other:?}"));
    }
}

fn expiry_dates(node: &Map<String, Value>) -> Vec<String> {
    let mut dates = Vec::new();
    for name in EXPIRES_NAMES {
        dates.extend(texts(node.get(name)));
    }
    dates
}

/// The addresses of the pages that a node says it is about.
fn named_pages(node: &Map<String, Value>) -> Vec<String> {
    let mut pages = texts(node.get("mainEntityOfPage").or(node.get("url")));
    // Templates also put `true` or a bare type there, which names no page.
    pages.retain(|page| page.starts_with("http") || page.starts_with('/'));
    pages
}

fn is_part(node: &Map<String, Value>) -> bool {
    let types = texts(node.get("@type"));
    !types.is_empty() && types.iter().all(|name| PARTS.contains(&bare_type(name)))
}

/// `Offer` for `schema:Offer` or `https://schema.org/Offer`.
fn bare_type(name: &str) -> &str {
    name.rsplit(['/', ':']).next().unwrap_or(name)
}

/// A property's values. Each may be given alone, in a list, or in an object under `@value` or `@id`.
fn texts(property: Option<&Value>) -> Vec<String> {
    match property {
        None | Some(Value::Null | Value::Bool(false)) => Vec::new(),
        Some(Value::String(text)) => vec![text.clone()],
        Some(Value::Array(items)) => items.iter().flat_map(|item| texts(Some(item))).collect(),
        Some(value) => match value.get("@value").or(value.get("@id")) {
            Some(inner) => texts(Some(inner)),
            None => vec![value.to_string()],
        },
    }
}
