//! What a page turns out to be when it is fetched.

use super::address::{as_seen, is_same_page, permit, usable_owner};
use super::date::Expiry;
use super::document::{Document, Format};
use super::fetch::{Fetched, Fetcher, MAX_PAGE_BYTES, RedirectChain};
use super::page::{self, Declaration, Declared};
use super::tables::Page;
use super::text::tidy;
use crate::data;
use crate::data::Data;
use crate::site::Site;
use crate::time::Day;
use url::Url;

const MAX_REASON_CHARS: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Expired,
    /// Its date has not passed, or it never expires.
    Updated,
    /// Gone, declaring no expiry, or not the site's.
    Dropped,
    /// It was fetched, but does not say clearly when it expires.
    Unreadable,
    /// It could not be fetched, and waits for the next week.
    Carried,
}

impl Verdict {
    pub const ALL: [Self; 5] = [
        Self::Expired,
        Self::Updated,
        Self::Dropped,
        Self::Unreadable,
        Self::Carried,
    ];

    fn because(self, reason: impl Into<String>) -> Judgement {
        Judgement {
            verdict: self,
            reason: reason.into(),
        }
    }

    /// As the queue table and reports have it.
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

struct Judgement {
    verdict: Verdict,
    reason: String,
}

/// A page with its verdict.
pub struct Checked {
    /// What the page itself declares, if it could be read; otherwise what the hit said of it.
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
        let fetched = fetcher.fetch(&url, MAX_PAGE_BYTES);
        let mut checked = Self::judge(site, fetcher, hint, fetched);
        if checked.verdict == Verdict::Expired
            && let Some(found_at) = &checked.found_at
        {
            checked.page.url = found_at.to_string();
        }
        checked
    }

    /// Judges the result of a fetch. A page that has no date and refreshes to another address is followed there.
    pub fn judge(
        site: &Site,
        fetcher: &Fetcher,
        hint: Page,
        fetched: Result<Fetched, String>,
    ) -> Self {
        let (document, chain) = match fetched {
            Ok(Fetched::Found(document, chain)) => (document, chain),
            Ok(Fetched::Gone) => return Self::unread(hint, Verdict::Dropped, "it is gone"),
            Err(why) => return Self::unread(hint, Verdict::Carried, &why),
        };
        let declaration = page::read(&document, &chain.start);
        if declaration.date == Declared::Nothing
            && let Some(target) = refresh_target(&declaration, &document)
        {
            let fetched = fetcher.follow(&document.url, target, chain);
            return Self::judge(site, fetcher, hint, fetched);
        }
        let Judgement { verdict, reason } =
            judge_date(&declaration.date, &document, &chain, site.today());
        if verdict == Verdict::Carried {
            return Self::unread(hint, verdict, &reason);
        }
        Self {
            page: declared_page(site, hint.url, declaration),
            verdict,
            reason: tidy(&reason, MAX_REASON_CHARS),
            found_at: as_seen(document.url.as_str()),
        }
    }

    /// For a page that could not be read. It keeps `hint`, which is what the hit said of it.
    fn unread(hint: Page, verdict: Verdict, reason: &str) -> Self {
        Self {
            page: hint,
            verdict,
            reason: tidy(reason, MAX_REASON_CHARS),
            found_at: None,
        }
    }

    pub fn is_problem(&self) -> bool {
        matches!(self.verdict, Verdict::Carried | Verdict::Unreadable)
    }

    pub fn data(&self) -> Data {
        let judgement = data! { "verdict" => self.verdict.name(), "reason" => &*self.reason };
        self.page.data().and(judgement)
    }
}

/// None unless the page sends its reader on to another address.
fn refresh_target<'a>(declaration: &'a Declaration, document: &Document) -> Option<&'a str> {
    let target = &declaration.refresh.as_ref()?.target;
    let url = document.url.join(target).ok()?;
    if as_seen(url.as_str())? == as_seen(document.url.as_str())? {
        return None;
    }
    Some(target)
}

fn judge_date(
    date: &Declared,
    document: &Document,
    chain: &RedirectChain,
    today: Day,
) -> Judgement {
    match date {
        Declared::Date(Expiry::On(day), _) if *day < today => Verdict::Expired.because(""),
        Declared::Date(Expiry::On(_) | Expiry::Never, _) => Verdict::Updated.because(""),
        Declared::Date(Expiry::Unreadable, written) => Verdict::Unreadable.because(format!(
            "its date {written:?} is unreadable or ambiguous; write it as 2003-06-15"
        )),
        Declared::Unclear(why) => Verdict::Unreadable.because(why),
        Declared::Nothing => judge_without_date(document, chain),
    }
}

/// A document with no date is dropped, unless the server may have sent it in place of the real page.
fn judge_without_date(document: &Document, chain: &RedirectChain) -> Judgement {
    if document.format == Format::Binary {
        Verdict::Dropped.because("it is not a page")
    } else if document.text.trim().is_empty() {
        Verdict::Carried.because("the server sent an empty page")
    } else if chain.has_temporary_redirect && !is_same_page(&chain.start, &document.url) {
        Verdict::Unreadable.because(format!(
            "it redirects for now to {}, which declares no expiry and may be a login",
            document.url
        ))
    } else {
        Verdict::Dropped.because("it declares no expiry")
    }
}

/// The first owner who may be mailed, or else the first of all. Empty if there is none.
fn chosen_owner(site: &Site, owners: &[String]) -> String {
    for owner in owners {
        if let Some(usable) = usable_owner(&site.settings.expiry, owner) {
            return usable.to_string();
        }
    }
    owners.first().cloned().unwrap_or_default()
}

fn declared_page(site: &Site, url: String, declaration: Declaration) -> Page {
    let date = match declaration.date {
        Declared::Date(Expiry::On(day), _) => day.to_string(),
        _ => String::new(),
    };
    Page {
        url,
        owner: chosen_owner(site, &declaration.owners),
        date,
        message: declaration.message,
    }
}
