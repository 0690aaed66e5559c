//! What a page turns out to be when it is fetched.

use super::address::{as_seen, permit, usable_owner};
use super::date::Expiry;
use super::fetch::{Fetched, Fetcher, MOST_PAGE_BYTES};
use super::page;
use super::tables::Page;
use crate::data;
use crate::data::Data;
use crate::site::Site;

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
}

impl Checked {
    pub fn fetch(site: &Site, fetcher: &Fetcher, hint: Page) -> Self {
        let url = as_seen(&hint.url).ok_or("it is no web address");
        match url.and_then(|url| permit(&site.settings.expiry, &url).map(|()| url)) {
            Ok(url) => Self::judge(site, hint, fetcher.fetch(&url, MOST_PAGE_BYTES)),
            Err(why) => Self {
                page: hint,
                verdict: Verdict::Dropped,
                reason: why.into(),
            },
        }
    }

    pub fn judge(site: &Site, hint: Page, fetched: Result<Fetched, String>) -> Self {
        let unread = |page, verdict, reason: &str| Self {
            page,
            verdict,
            reason: super::tidy(reason, 500),
        };
        let declared = match fetched {
            Ok(Fetched::Body(html)) => page::read(&html),
            Ok(Fetched::Gone) => return unread(hint, Verdict::Dropped, "it is gone"),
            Ok(Fetched::NoPage) => return unread(hint, Verdict::Dropped, "it is not a page"),
            Err(why) => return unread(hint, Verdict::Carried, &why),
        };
        let (verdict, date, reason) = match declared.expiry {
            Expiry::On(date) if date < site.today() => {
                (Verdict::Expired, date.to_string(), String::new())
            }
            Expiry::On(date) => (Verdict::Updated, date.to_string(), String::new()),
            Expiry::Never if declared.written.is_empty() => (
                Verdict::Dropped,
                String::new(),
                "it declares no expiry".into(),
            ),
            Expiry::Never => (Verdict::Updated, String::new(), String::new()),
            Expiry::Unreadable => (
                Verdict::Unreadable,
                String::new(),
                format!("its date {:?} is unreadable", declared.written),
            ),
        };
        let usable = declared
            .owners
            .iter()
            .find_map(|owner| usable_owner(&site.settings.expiry, owner));
        let owner = usable
            .map(|owner| owner.to_string())
            .or(declared.owners.first().cloned())
            .unwrap_or_default();
        Self {
            page: Page {
                url: hint.url,
                owner,
                date,
                message: declared.message,
            },
            verdict,
            reason,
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
