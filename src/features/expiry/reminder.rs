//! Monday's mails: one for each owner, and one for the webmaster.

use super::address::usable_owner;
use super::spellings;
use super::tables::Page;
use crate::day::Day;
use crate::error::{Error, Result};
use crate::outbox::{MOST_BODY_BYTES, Mail};
use crate::site::Site;
use chrono::Months;
use lettre::message::Mailbox;
use std::collections::HashSet;

const MOST_TEMPLATE_BYTES: usize = 16 << 10;

/// The pages of one mail. Past what a mail can hold they are only counted.
#[derive(Default)]
struct Listing {
    text: String,
    count: usize,
    left_out: usize,
}

impl Listing {
    fn add(&mut self, page: &Page, remark: &str) {
        let lines = [
            &format!("{}\n  expired on {}", page.url, page.date),
            &page.message,
            remark,
        ];
        let item = lines
            .into_iter()
            .filter(|line| !line.is_empty())
            .collect::<Vec<_>>()
            .join("\n  ");
        self.count += 1;
        if self.text.len() + item.len() < MOST_BODY_BYTES - 2 * MOST_TEMPLATE_BYTES {
            self.text += &format!("{item}\n\n");
        } else {
            self.left_out += 1;
        }
    }
}

pub struct Reminders<'a> {
    site: &'a Site,
    template: String,
    escalated: Listing,
}

impl<'a> Reminders<'a> {
    pub fn new(site: &'a Site) -> Result<Self> {
        let template = match &site.settings.expiry.template {
            Some(path) => super::text(&std::fs::read(path).map_err(|cause| {
                Error::file("read tally.expiry_template,", path, cause).outside_the_store()
            })?),
            None => include_str!("reminder.txt").into(),
        };
        let template = template.trim_start().replace("\r\n", "\n");
        let has_subject = template
            .get(..8)
            .is_some_and(|start| start.eq_ignore_ascii_case("subject:"));
        if !has_subject
            || template.matches("{pages}").count() != 1
            || template.len() > MOST_TEMPLATE_BYTES
        {
            let rule = "must start with a Subject: line, hold {pages} once, and be at most 16 KiB";
            return Err(Error::Setting(format!("tally.expiry_template {rule}")));
        }
        Ok(Self {
            site,
            template,
            escalated: Listing::default(),
        })
    }

    /// Takes all of one owner's pages. None if that owner may not be mailed.
    pub fn for_owner(&mut self, pages: &[Page]) -> Option<Mail> {
        let owner = usable_owner(&self.site.settings.expiry, &pages.first()?.owner);
        let mut listing = Listing::default();
        let mut named = HashSet::new();
        for page in pages {
            // A folder and its index file that declare the same are one page.
            let address = spellings::listed(page.clone()).url;
            if !named.insert((address, &page.date, &page.message)) {
                continue;
            }
            listing.add(page, "");
            let month_later = Day::parse(page.date.as_bytes())
                .and_then(|day| day.date().checked_add_months(Months::new(1)));
            match &owner {
                None if page.owner.is_empty() => self.escalated.add(page, "it names no owner"),
                None => self.escalated.add(
                    page,
                    &format!("its owner, {}, may not be mailed", page.owner),
                ),
                Some(owner)
                    if month_later.is_some_and(|day| Day::from(day) < self.site.today()) =>
                {
                    self.escalated
                        .add(page, &format!("over a month overdue; its owner is {owner}"));
                }
                Some(_) => {}
            }
        }
        Some(self.mail(
            &[owner?],
            "These pages name you as their owner, and have passed their expiry date.",
            &listing,
        ))
    }

    pub fn for_webmaster(&self) -> Option<Mail> {
        let (to, count) = (&self.site.settings.expiry.webmaster, self.escalated.count);
        if count > 0 && to.is_empty() {
            self.site.fault(&Error::Loss(format!(
                "{count} expired pages are overdue or ownerless; set tally.expiry_webmaster to hear of them"
            )));
        }
        let reason = "These pages are over a month past their expiry date, or have no owner who can be told.";
        (count > 0 && !to.is_empty()).then(|| self.mail(to, reason, &self.escalated))
    }

    fn mail(&self, to: &[Mailbox], reason: &str, listing: &Listing) -> Mail {
        let more = format!(
            "{}…and {} more, which `tally expiry list` shows.",
            listing.text, listing.left_out
        );
        let pages = if listing.left_out > 0 {
            &more
        } else {
            listing.text.trim_end()
        };
        let fill = |text: &str| {
            text.replace("{count}", &listing.count.to_string())
                .replace("{reason}", reason)
                .replace("{owner}", to[0].email.as_ref())
        };
        let (subject, body) = self.template[8..].split_once('\n').unwrap_or_default();
        // The pages go in last, so that nothing in them is taken for a placeholder.
        let body = body
            .trim_start_matches('\n')
            .split("{pages}")
            .map(fill)
            .collect::<Vec<_>>()
            .join(pages);
        Mail::new(self.site, to, fill(subject).as_bytes(), body.as_bytes())
    }
}
