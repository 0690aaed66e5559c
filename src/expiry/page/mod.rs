//! What a page says of its own expiry: in its checker image or, failing that, in its tags.

use super::date::{self, Expiry};
use super::{text, tidy};
use lol_html::html_content::Element;
use lol_html::{RewriteStrSettings, element, rewrite_str, text as on_text};
use percent_encoding::percent_decode_str;
use std::cell::RefCell;
use std::collections::HashMap;

pub const MOST_OWNER_CHARS: usize = 255;
pub const MOST_MESSAGE_CHARS: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Declaration {
    pub expiry: Expiry,
    /// The date as the page has it.
    pub written: String,
    /// Best first. Some are placeholders.
    pub owners: Vec<String>,
    pub message: String,
}

/// Where a date may stand, best first. `http-equiv="expires"` is about caching, and `name="expires"` is noise.
const DATES: [&str; 7] = [
    "expiry",
    "expirydate",
    "article:expiration_time",
    "robots",
    "json-ld",
    "egms.disposal.review",
    "dcterms.valid",
];
const OWNERS: [&str; 3] = ["owner", "made", "reply-to"];

/// The first value found in each place.
#[derive(Default)]
struct Found(RefCell<HashMap<String, String>>);

impl Found {
    fn note(&self, place: &str, value: Option<&str>) {
        if let Some(value) = value.map(str::trim).filter(|value| !value.is_empty()) {
            self.0
                .borrow_mut()
                .entry(place.into())
                .or_insert_with(|| value.into());
        }
    }

    fn image(&self, source: &str) {
        let (path, query) = source.split_once('?').unwrap_or((source, ""));
        if !path
            .trim()
            .rsplit('/')
            .next()
            .is_some_and(|file| file.to_ascii_lowercase().starts_with("expirychecker."))
        {
            return;
        }
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            let name = name.trim().to_ascii_lowercase();
            // In an address a plus is more likely itself than a space.
            let value = if name == "owner" {
                value.trim_matches('+').into()
            } else {
                value.replace('+', " ")
            };
            if ["expiry", "expirydate", "owner", "message"].contains(&name.as_str()) {
                self.note(
                    &name,
                    Some(&text(&percent_decode_str(&value).collect::<Vec<_>>())),
                );
            }
        }
    }

    fn meta(&self, name: &str, content: &str) {
        let lower = content.to_lowercase();
        match name.trim().to_ascii_lowercase().as_str() {
            "robots" | "googlebot" => {
                let rest = lower
                    .split_once("unavailable_after")
                    .map(|(_, rest)| rest.trim_start_matches([' ', ':']));
                // A date may hold commas, so it ends at the first part that is another directive.
                let parts = rest.unwrap_or_default().split(',').enumerate();
                let date: Vec<_> = parts
                    .take_while(|(n, part)| *n == 0 || part.trim().starts_with(char::is_numeric))
                    .map(|p| p.1)
                    .collect();
                self.note("robots", Some(&date.join(",")));
            }
            "dcterms.valid" | "dc.date.valid" => {
                let period_end = lower
                    .split_once("end=")
                    .and_then(|(_, rest)| rest.split(';').next());
                let range_end = lower
                    .split_once('/')
                    .map(|(_, end)| end)
                    .filter(|end| !end.contains('/') && *end != "..");
                self.note("dcterms.valid", period_end.or(range_end));
            }
            name @ ("article:expiration_time" | "egms.disposal.review" | "reply-to") => {
                self.note(name, Some(content))
            }
            _ => {}
        }
    }

    /// Only the page's own `expires` counts, not that of an offer or a video inside it.
    fn linked_data(&self, value: &serde_json::Value) {
        match value {
            serde_json::Value::Array(items) => items.iter().for_each(|item| self.linked_data(item)),
            serde_json::Value::Object(item) => {
                self.note(
                    "json-ld",
                    item.get("expires").and_then(|date| date.as_str()),
                );
                ["@graph", "mainEntity"]
                    .iter()
                    .filter_map(|name| item.get(*name))
                    .for_each(|inner| self.linked_data(inner));
            }
            _ => {}
        }
    }

    fn first(&self, places: &[&str], most: usize) -> String {
        places
            .iter()
            .find_map(|place| self.0.borrow().get(*place).map(|value| tidy(value, most)))
            .unwrap_or_default()
    }
}

fn attribute(element: &Element, name: &str) -> String {
    htmlize::unescape_attribute(element.get_attribute(name).unwrap_or_default()).into_owned()
}

pub fn read(html: &[u8]) -> Declaration {
    let found = Found::default();
    let fallback = search(&text(html), &found);
    search(&fallback, &found);
    let written = found.first(&DATES, 200);
    let owners = OWNERS
        .iter()
        .map(|place| address(&found.first(&[place], MOST_OWNER_CHARS)))
        .filter(|owner| !owner.is_empty());
    let message = found.first(&["message"], MOST_MESSAGE_CHARS);
    Declaration {
        expiry: date::parse(&written),
        written,
        owners: owners.collect(),
        message,
    }
}

/// Returns what stands in `noscript`, which a parser takes for text.
fn search(html: &str, found: &Found) -> String {
    let (mut script, mut fallback) = (String::new(), String::new());
    let settings = RewriteStrSettings::new()
        .with_strict(false)
        .append_element_content_handler(on_text!("noscript", |chunk| {
            fallback.push_str(chunk.as_str());
            Ok(())
        }))
        .append_element_content_handler(element!("img[src]", |image| {
            found.image(&attribute(image, "src"));
            Ok(())
        }))
        .append_element_content_handler(element!("meta[content]", |meta| {
            let names = ["name", "property", "http-equiv"].map(|name| attribute(meta, name));
            names
                .iter()
                .for_each(|name| found.meta(name, &attribute(meta, "content")));
            Ok(())
        }))
        .append_element_content_handler(element!("link[rev~=made i]", |link| {
            found.note(
                "made",
                Some(&percent_decode_str(&attribute(link, "href")).decode_utf8_lossy())
                    .map(|href| &**href)
                    .filter(|href| href.contains('@')),
            );
            Ok(())
        }))
        .append_element_content_handler(on_text!("script[type*='ld+json' i]", |chunk| {
            script.push_str(chunk.as_str());
            if chunk.last_in_text_node() {
                found.linked_data(
                    &serde_json::from_str(&std::mem::take(&mut script)).unwrap_or_default(),
                );
            }
            Ok(())
        }));
    let _ = rewrite_str(html, settings); // Only handlers and limits can fail it, and there are none that do.
    fallback
}

fn address(owner: &str) -> String {
    let scheme = owner
        .split_once(':')
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("mailto"));
    scheme
        .map_or(owner, |(_, rest)| rest)
        .split('?')
        .next()
        .unwrap_or_default()
        .trim()
        .into()
}
