//! The wording of a reminder, which a site can replace through `tally.expiry_template`.

use super::text::text;
use crate::error::{Error, Result};
use crate::settings::Expiry;
use std::fs;

pub const MAX_TEMPLATE_BYTES: usize = 16 << 10;
const SUBJECT: &str = "subject:";
const PAGES: &str = "{pages}";

pub struct Template {
    subject: String,
    body: String,
}

/// The values of the placeholders in curly brackets.
pub struct Placeholders<'a> {
    pub count: usize,
    pub reason: &'a str,
    pub owner: &'a str,
    pub pages: &'a str,
}

impl Template {
    pub fn load(settings: &Expiry) -> Result<Self> {
        let Some(path) = &settings.template else {
            return Self::parse(include_str!("reminder.txt"));
        };
        let bytes = fs::read(path).map_err(|cause| {
            Error::file("read tally.expiry_template,", path, cause).outside_the_store()
        })?;
        Self::parse(&text(&bytes))
    }

    fn parse(source: &str) -> Result<Self> {
        let source = source.trim_start().replace("\r\n", "\n");
        let start = source.get(..SUBJECT.len()).unwrap_or_default();
        let is_valid = start.eq_ignore_ascii_case(SUBJECT)
            && source.matches(PAGES).count() == 1
            && source.len() <= MAX_TEMPLATE_BYTES;
        if !is_valid {
            let rule = "must start with a Subject: line, hold {pages} once, and be at most 16 KiB";
            return Err(Error::Setting(format!("tally.expiry_template {rule}")));
        }
        let (subject, body) = source[SUBJECT.len()..].split_once('\n').unwrap_or_default();
        Ok(Self {
            subject: subject.into(),
            body: body.trim_start_matches('\n').into(),
        })
    }

    pub fn subject(&self, placeholders: &Placeholders) -> String {
        fill_all_but_pages(&self.subject, placeholders)
    }

    /// The pages go in last, so that nothing in them is taken for a placeholder.
    pub fn body(&self, placeholders: &Placeholders) -> String {
        let mut parts = Vec::new();
        for part in self.body.split(PAGES) {
            parts.push(fill_all_but_pages(part, placeholders));
        }
        parts.join(placeholders.pages)
    }
}

fn fill_all_but_pages(text: &str, placeholders: &Placeholders) -> String {
    text.replace("{count}", &placeholders.count.to_string())
        .replace("{reason}", placeholders.reason)
        .replace("{owner}", placeholders.owner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_filled_in_everywhere_but_in_the_pages() {
        let template = Template::parse("\nSUBJECT:{count} pages\r\n\r\n{owner}: {pages} {reason}");
        let template = template.unwrap();
        let placeholders = Placeholders {
            count: 2,
            reason: "old",
            owner: "ann",
            pages: "/{count}",
        };
        assert_eq!(template.subject(&placeholders), "2 pages");
        assert_eq!(template.body(&placeholders), "ann: /{count} old");
    }

    #[test]
    fn a_template_needs_a_subject_and_one_place_for_the_pages() {
        for source in ["{pages}", "Subject: x\n", "Subject: x\n{pages}{pages}"] {
            assert!(Template::parse(source).is_err(), "{source}");
        }
    }
}
