//! Monday's mails: one for each owner, and one for the webmaster.

use super::address::usable_owner;
use super::spellings;
use super::tables::Page;
use super::template::{MAX_TEMPLATE_BYTES, Placeholders, Template};
use crate::error::{Error, Result};
use crate::outbox::{MAX_BODY_BYTES, Message};
use crate::settings::Recipient;
use crate::site::Site;
use crate::time::Day;
use chrono::Months;
use lettre::message::Mailbox;
use std::collections::HashSet;

/// Leaves room in the mail for the template, which grows as it is filled in.
const MAX_LISTING_BYTES: usize = MAX_BODY_BYTES - 2 * MAX_TEMPLATE_BYTES;

const OWNERS_REASON: &str =
    "These pages name you as their owner, and have passed their expiry date.";
const WEBMASTERS_REASON: &str =
    "These pages are over a month past their expiry date, or have no owner who can be told.";

/// The list of pages in one mail. Those that do not fit are only counted.
#[derive(Default)]
struct Listing {
    items: String,
    count: usize,
    left_out: usize,
}

impl Listing {
    fn add(&mut self, page: &Page, remark: &str) {
        let mut item = format!("{}\n  expired on {}", page.url, page.date);
        for line in [&page.message, remark] {
            if !line.is_empty() {
                item += "\n  ";
                item += line;
            }
        }
        self.count += 1;
        if self.items.len() + item.len() < MAX_LISTING_BYTES {
            self.items += &item;
            self.items += "\n\n";
        } else {
            self.left_out += 1;
        }
    }

    fn text(&self) -> String {
        if self.left_out == 0 {
            return self.items.trim_end().into();
        }
        format!(
            "{}…and {} more, which `tally expiry list` shows.",
            self.items, self.left_out
        )
    }
}

/// Ask for every owner's mail first, since the webmaster's gathers pages from all of them.
pub struct Reminders<'a> {
    site: &'a Site,
    template: Template,
    /// The pages for the webmaster.
    escalated: Listing,
}

impl<'a> Reminders<'a> {
    pub fn new(site: &'a Site) -> Result<Self> {
        Ok(Self {
            site,
            template: Template::load(&site.settings.expiry)?,
            escalated: Listing::default(),
        })
    }

    /// Takes all of one owner's pages. None if that owner may not be mailed.
    pub fn for_owner(&mut self, pages: &[Page]) -> Option<Message> {
        let owner = usable_owner(&self.site.settings.expiry, &pages.first()?.owner);
        let mut listing = Listing::default();
        let mut listed = HashSet::new();
        for page in pages {
            // A folder and its index file that declare the same are one page.
            let address = spellings::listed_address(&page.url);
            if !listed.insert((address, &page.date, &page.message)) {
                continue;
            }
            listing.add(page, "");
            if let Some(why) = why_escalated(page, owner.as_ref(), self.site.today()) {
                self.escalated.add(page, &why);
            }
        }
        Some(self.mail(&[Recipient::Address(owner?)], OWNERS_REASON, &listing))
    }

    pub fn for_webmaster(&self) -> Option<Message> {
        let count = self.escalated.count;
        if count == 0 {
            return None;
        }
        let webmasters = &self.site.settings.expiry.webmaster;
        if webmasters.is_empty() {
            self.site.fault(&Error::Loss(format!(
                "{count} expired pages are overdue or ownerless; set tally.expiry_webmaster to hear of them"
            )));
            return None;
        }
        Some(self.mail(webmasters, WEBMASTERS_REASON, &self.escalated))
    }

    /// `to` is not empty.
    fn mail(&self, to: &[Recipient], reason: &str, listing: &Listing) -> Message {
        let owner = match &to[0] {
            Recipient::Address(mailbox) => mailbox.email.to_string(),
            Recipient::Webhook(name) => name.clone(),
        };
        let placeholders = Placeholders {
            count: listing.count,
            reason,
            owner: &owner,
            pages: &listing.text(),
        };
        let subject = self.template.subject(&placeholders);
        let body = self.template.body(&placeholders);
        Message::new(self.site, to, subject.as_bytes(), body.as_bytes()).under_key(b"expiry")
    }
}

/// Why the webmaster hears of a page. None if it is enough to tell its owner.
fn why_escalated(page: &Page, usable_owner: Option<&Mailbox>, today: Day) -> Option<String> {
    match usable_owner {
        None if page.owner.is_empty() => Some("it names no owner".into()),
        None => Some(format!("its owner, {}, may not be mailed", page.owner)),
        Some(owner) if is_a_month_overdue(page, today) => {
            Some(format!("over a month overdue; its owner is {owner}"))
        }
        Some(_) => None,
    }
}

fn is_a_month_overdue(page: &Page, today: Day) -> bool {
    let Some(expired_on) = Day::parse(page.date.as_bytes()) else {
        return false;
    };
    let month_later = expired_on.date().checked_add_months(Months::new(1));
    month_later.is_some_and(|date| Day::from(date) < today)
}
