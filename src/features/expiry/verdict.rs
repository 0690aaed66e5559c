//! What a page turns out to be when it is fetched.

use super::address::{as_seen, is_same_page, permit, usable_owner};
use super::date::Expiry;
use super::document::{Document, Format};
use super::fetch::{Fetched, Fetcher, MOST_PAGE_BYTES, Trip};
use super::page::{self, Declaration, Declared};
use super::tables::Page;
use crate::data;
use crate::data::Data;
use crate::site::Site;
use url::Url;

const MOST_REASON_CHARS: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Expired,
    Updated,
    /// Gone, declaring no expiry, or not the site's.
    Dropped,
    Unreadable,
    /// It could not be fetched, and waits for the next week.
    Carried,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Expired => "expired",
            Self::Updated => "updated",
            Self::Dropped => "dropped",
            Self::Unreadable => "unreadable",
            Self::Carried => "carried",
        }
    }
}

pub struct Checked {
    /// As the page itself has it, if it could be read; otherwise as it was hinted.
    pub page: Page,
    pub verdict: Verdict,
    pub reason: String,
    /// Where the page was found, after any redirects.
    found_at: Option<Url>,
}

impl Checked {
    /// The recheck. An expired page takes the address at which it was found, since the date is that page's.
    pub fn fetch(site: &Site, fetcher: &Fetcher, hint: Page) -> Self {
        let Some(url) = as_seen(&hint.url) else {
            return Self::unread(hint, Verdict::Dropped, "it is no web address");
        };
        if let Err(why) = permit(&site.settings.expiry, &url) {
            return Self::unread(hint, Verdict::Dropped, why);
        }
        let mut checked = Self::judge(site, fetcher, hint, fetcher.fetch(&url, MOST_PAGE_BYTES));
        if checked.verdict == Verdict::Expired
            && let Some(found_at) = &checked.found_at
        {
            checked.page.url = found_at.to_string();
        }
        checked
    }

    pub fn judge(
        site: &Site,
        fetcher: &Fetcher,
        hint: Page,
        fetched: Result<Fetched, String>,
    ) -> Self {
        let (document, trip) = match fetched {
            Ok(Fetched::Found(document, trip)) => (document, trip),
            Ok(Fetched::Gone) => return Self::unread(hint, Verdict::Dropped, "it is gone"),
            Err(why) => return Self::unread(hint, Verdict::Carried, &why),
        };
        let declaration = page::read(&document, &trip.start);
        if declaration.date == Declared::Nothing
            && let Some(target) = refresh_target(&declaration, &document)
        {
            let fetched = fetcher.follow(&document.url, target, trip);
            return Self::judge(site, fetcher, hint, fetched);
        }
        let (verdict, reason) = match &declaration.date {
            Declared::Date(Expiry::On(day), _) if *day < site.today() => {
                (Verdict::Expired, String::new())
            }
            Declared::Date(Expiry::On(_) | Expiry::Never, _) => (Verdict::Updated, String::new()),
            Declared::Date(Expiry::Unreadable, written) => (
                Verdict::Unreadable,
                format!("its date {written:?} is unreadable or ambiguous; write it as 2003-06-15"),
            ),
            Declared::Doubt(why) => (Verdict::Unreadable, why.clone()),
            Declared::Nothing => without_date(&document, &trip),
        };
        if verdict == Verdict::Carried {
            return Self::unread(hint, verdict, &reason);
        }
        Self {
            page: declared_page(site, hint.url, declaration),
            verdict,
            reason: super::tidy(&reason, MOST_REASON_CHARS),
            found_at: as_seen(document.url.as_str()),
        }
    }

    fn unread(hint: Page, verdict: Verdict, reason: &str) -> Self {
        Self {
            page: hint,
            verdict,
            reason: super::tidy(reason, MOST_REASON_CHARS),
            found_at: None,
        }
    }

    pub fn is_problem(&self) -> bool {
        matches!(self.verdict, Verdict::Carried | Verdict::Unreadable)
    }

    pub fn data(&self) -> Data {
        self.page
            .data()
            .and(data! { "verdict" => self.verdict.name(), "reason" => &*self.reason })
    }
}

/// None unless the page sends its reader on to another address.
fn refresh_target<'a>(declaration: &'a Declaration, document: &Document) -> Option<&'a str> {
    let target = &declaration.refresh.as_ref()?.target;
    let url = document.url.join(target).ok()?;
    (as_seen(url.as_str())? != as_seen(document.url.as_str())?).then_some(target)
}

/// A document with no date is dropped, unless it may have stood in for the page.
fn without_date(document: &Document, trip: &Trip) -> (Verdict, String) {
    if document.format == Format::Binary {
        (Verdict::Dropped, "it is not a page".into())
    } else if document.text.trim().is_empty() {
        (Verdict::Carried, "the server sent an empty page".into())
    } else if trip.is_detour && !is_same_page(&trip.start, &document.url) {
        let other = &document.url;
        let why =
            format!("it redirects for now to {other}, which declares no expiry and may be a login");
        (Verdict::Unreadable, why)
    } else {
        (Verdict::Dropped, "it declares no expiry".into())
    }
}

fn declared_page(site: &Site, url: String, declaration: Declaration) -> Page {
    let usable = declaration
        .owners
        .iter()
        .find_map(|owner| usable_owner(&site.settings.expiry, owner));
    let owner = usable
        .map(|owner| owner.to_string())
        .or(declaration.owners.into_iter().next());
    let date = match declaration.date {
        Declared::Date(Expiry::On(day), _) => day.to_string(),
        _ => String::new(),
    };
    Page {
        url,
        owner: owner.unwrap_or_default(),
        date,
        message: declaration.message,
    }
}
