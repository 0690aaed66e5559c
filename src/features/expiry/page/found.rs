//! Gathers the dates and owners that are found in a page, and chooses among them.

use super::query::Query;
use super::refresh::Refresh;
use super::robots;
use crate::features::expiry::address::is_same_page;
use crate::features::expiry::date::{self, Expiry};
use crate::features::expiry::document::Document;
use crate::features::expiry::tidy;
use crate::time::Day;
use url::Url;

pub const MAX_OWNER_CHARS: usize = 255;
pub const MAX_MESSAGE_CHARS: usize = 1000;
const MAX_DATE_CHARS: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Declaration {
    pub date: Declared,
    /// Best first. Some may be a template's dummy text, and no address.
    pub owners: Vec<String>,
    pub message: String,
    pub refresh: Option<Refresh>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Declared {
    Nothing,
    /// The date, and how the page writes it.
    Date(Expiry, String),
    /// Why the page may have a date that could not be read.
    Unclear(String),
}

/// Where a date may be found, best first. `http-equiv="expires"` is about caching, and `name="expires"` is noise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DatePlace {
    Image,
    Article,
    Robots,
    LinkedData,
    Review,
    Validity,
}

/// Where an owner may be found, best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum OwnerPlace {
    Image,
    Made,
    ReplyTo,
}

/// All that has been found so far, in the page's order.
pub struct Found<'a> {
    pub document: &'a Document,
    /// The address that was asked for, before any redirects.
    asked: &'a Url,
    dates: Vec<(DatePlace, String)>,
    owners: Vec<(OwnerPlace, String)>,
    pub images: Vec<Query>,
    why_unclear: Option<String>,
    pub refresh: Option<Refresh>,
}

impl<'a> Found<'a> {
    pub fn new(document: &'a Document, asked: &'a Url) -> Self {
        Self {
            document,
            asked,
            dates: Vec::new(),
            owners: Vec::new(),
            images: Vec::new(),
            why_unclear: None,
            refresh: document.refresh.as_deref().and_then(Refresh::parse),
        }
    }

    pub fn note_date(&mut self, place: DatePlace, written: &str) {
        let written = tidy(written, MAX_DATE_CHARS);
        if !written.is_empty() {
            self.dates.push((place, written));
        }
    }

    pub fn note_robots(&mut self, rules: &str) {
        for written in robots::dates(rules) {
            self.note_date(DatePlace::Robots, &written);
        }
    }

    pub fn note_owner(&mut self, place: OwnerPlace, written: &str) {
        let owner = mail_address(&tidy(written, MAX_OWNER_CHARS));
        if !owner.is_empty() {
            self.owners.push((place, owner));
        }
    }

    pub fn note_unclear(&mut self, why: String) {
        self.why_unclear.get_or_insert(why);
    }

    pub fn is_this_page(&self, address: &str) -> bool {
        let Ok(named) = self.document.url.join(address) else {
            return true; // It names no other page.
        };
        is_same_page(&named, &self.document.url) || is_same_page(&named, self.asked)
    }

    pub fn declaration(mut self) -> Declaration {
        // The image whose date counts also gives the owner and the message.
        let images = std::mem::take(&mut self.images);
        let most_urgent = images.into_iter().min_by_key(|image| urgency(&image.date));
        let image = most_urgent.unwrap_or_default();
        self.note_date(DatePlace::Image, &image.date);
        self.note_owner(OwnerPlace::Image, &image.owner);

        Declaration {
            date: best_date(self.dates, self.why_unclear),
            owners: best_first(self.owners),
            message: tidy(&image.message, MAX_MESSAGE_CHARS),
            refresh: self.refresh,
        }
    }
}

/// The most urgent date in the best place. The page is unclear only if it has no date at all.
fn best_date(dates: Vec<(DatePlace, String)>, why_unclear: Option<String>) -> Declared {
    let best = dates
        .into_iter()
        .min_by_key(|(place, written)| (*place, urgency(written)));
    if let Some((_, written)) = best {
        return Declared::Date(date::parse(&written), written);
    }
    match why_unclear {
        Some(why) => Declared::Unclear(why),
        None => Declared::Nothing,
    }
}

fn best_first(mut owners: Vec<(OwnerPlace, String)>) -> Vec<String> {
    owners.sort_by_key(|(place, _)| *place);
    owners.into_iter().map(|(_, owner)| owner).collect()
}

/// Of several dates in one kind of place, the most urgent counts. That is the first in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    On(Day),
    Unreadable,
    Never,
    Blank,
}

fn urgency(written: &str) -> Urgency {
    match date::parse(written) {
        Expiry::On(day) => Urgency::On(day),
        Expiry::Unreadable => Urgency::Unreadable,
        Expiry::Never if written.is_empty() => Urgency::Blank,
        Expiry::Never => Urgency::Never,
    }
}

/// The address in `mailto:ann@example.org?subject=Hello`. A bare one stays as it is.
fn mail_address(owner: &str) -> String {
    let address = match owner.split_once(':') {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("mailto") => rest,
        _ => owner,
    };
    address.split('?').next().unwrap_or_default().trim().into()
}
