//! Whom a message is for: mail addresses, and webhooks as `@name`.

use super::addresses::mailboxes;
use super::reader::Reader;
use super::values::Parsed;
use super::webhooks::{self, MAX_WEBHOOKS, Webhooks};
use lettre::message::Mailbox;
use std::fmt;

/// A webhook's name follows this, in settings, calls and the outbox. No address begins with it.
pub const WEBHOOK_SIGN: char = '@';

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Recipient {
    Address(Mailbox),
    /// Its name in `tally.webhooks`.
    Webhook(String),
}

impl Recipient {
    pub fn is_address(&self) -> bool {
        matches!(self, Self::Address(_))
    }

    /// Fails for a webhook that the site does not have.
    fn require_known(&self, webhooks: &Webhooks) -> Parsed<()> {
        if let Self::Webhook(name) = self {
            webhooks.require(name)?;
        }
        Ok(())
    }
}

impl fmt::Display for Recipient {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Address(mailbox) => write!(out, "{mailbox}"),
            Self::Webhook(name) => write!(out, "{WEBHOOK_SIGN}{name}"),
        }
    }
}

/// For a call or a command: at least one, and no webhook that the site does not have.
pub fn known_recipients(text: &str, webhooks: &Webhooks) -> Parsed<Vec<Recipient>> {
    let recipients = recipients(text)?;
    if recipients.is_empty() {
        return Err("must name an address".into());
    }
    for recipient in &recipients {
        recipient.require_known(webhooks)?;
    }
    Ok(recipients)
}

/// For a setting. An unknown webhook is reported but kept: its messages wait, and the other recipients are alerted.
pub(super) fn read(reader: &mut Reader, setting: &str, webhooks: &Webhooks) -> Vec<Recipient> {
    let recipients = reader.read_hiding_urls(setting, recipients);
    for recipient in &recipients {
        if let Err(why) = recipient.require_known(webhooks) {
            let problem = format!("tally.{setting} {why}; its messages wait");
            reader.problems.push(problem);
        }
    }
    recipients
}

/// The addresses come first. One that is repeated counts once.
fn recipients(text: &str) -> Parsed<Vec<Recipient>> {
    let (addresses, names) = take_out_names(text);
    let addresses = mailboxes(&addresses).map_err(|why| {
        if text.contains("://") {
            return "must not be a URL; name that in tally.webhooks, and write @NAME here".into();
        }
        why
    })?;
    let mut recipients: Vec<_> = addresses.into_iter().map(Recipient::Address).collect();
    if names.len() > MAX_WEBHOOKS {
        return Err(format!("must name at most {MAX_WEBHOOKS} webhooks"));
    }
    for name in names {
        let webhook = Recipient::Webhook(name);
        if !recipients.contains(&webhook) {
            recipients.push(webhook);
        }
    }
    Ok(recipients)
}

/// Returns the text without its `@name`s, and those names. In `Ann @work <ann@example.org>` there is none.
fn take_out_names(text: &str) -> (String, Vec<String>) {
    let is_between_words = |c: char| c == ',' || c == ';' || c.is_whitespace();
    let mut addresses = String::with_capacity(text.len());
    let mut names = Vec::new();
    let mut rest = text;
    for word in text.split_inclusive(is_between_words) {
        let bare = word.trim_end_matches(is_between_words);
        rest = &rest[word.len()..];
        let separator = &word[bare.len()..];
        match bare.strip_prefix(WEBHOOK_SIGN).and_then(webhooks::name) {
            Some(name) if !is_enclosed(&addresses) && !is_part_of_a_name(separator, rest) => {
                names.push(name);
                addresses += separator;
            }
            _ => addresses += word,
        }
    }
    (addresses, names)
}

/// Whether `before` ends inside quotes, a comment or angle brackets.
fn is_enclosed(before: &str) -> bool {
    let mut closing = None;
    for c in before.chars() {
        closing = match (closing, c) {
            (None, '"') => Some('"'),
            (None, '(') => Some(')'),
            (None, '<') => Some('>'),
            (Some(awaited), _) if awaited == c => None,
            _ => closing,
        };
    }
    closing.is_some()
}

/// Whether an address in angle brackets comes before the next comma or semicolon.
fn is_part_of_a_name(separator: &str, rest: &str) -> bool {
    let mut following = separator.chars().chain(rest.chars());
    following.find(|c| [',', ';', '<'].contains(c)) == Some('<')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{Raw, Settings};

    fn read(text: &str) -> Vec<String> {
        let recipients = recipients(text).unwrap_or_else(|why| panic!("{text}: {why}"));
        recipients.iter().map(Recipient::to_string).collect()
    }

    #[test]
    fn webhooks_stand_beside_addresses_as_people_write_lists() {
        for text in [
            "a@example.org, @ops, @phone",
            "@ops,a@example.org;@phone;",
            "@Ops a@example.org @PHONE @ops\n",
            " @ops , <a@example.org> @phone",
        ] {
            assert_eq!(read(text), ["a@example.org", "@ops", "@phone"], "{text}");
        }
        assert_eq!(read("@ops"), ["@ops"]);
    }

    #[test]
    fn an_at_sign_in_a_persons_name_is_no_webhook() {
        for text in [
            "Ann @work <a@example.org>",
            "\"Lee, @ann, ops\" <a@example.org>",
            "a@example.org (Ann, @ann on chat)",
        ] {
            let expected = mailboxes(text).unwrap();
            assert_eq!(read(text), [expected[0].to_string()], "{text}");
            assert!(!read(text)[0].starts_with(WEBHOOK_SIGN), "{text}");
        }
    }

    #[test]
    fn a_call_can_give_no_url_and_no_unknown_name() {
        for (text, cause) in [
            ("@ops", "not in tally.webhooks"),
            ("https://a.example/x", "must not be a URL"),
            ("@json+https://a.example/x", "must not be a URL"),
            ("@", "must be mail addresses"),
            ("@ops\r\nBcc: b@example.org", "line break"),
        ] {
            let why = known_recipients(text, &Webhooks::default()).unwrap_err();
            assert!(why.contains(cause), "{text}: {why}");
        }
    }

    #[test]
    fn an_unknown_name_in_a_setting_costs_no_other_recipient() {
        let settings = Settings::new(Raw::default().with("alert_email", "a@example.org, @ops"));
        assert_eq!(settings.alert_email.len(), 2);
        assert_eq!(
            settings.problems,
            ["tally.alert_email names @ops, which is not in tally.webhooks; its messages wait"]
        );
    }

    #[test]
    fn a_url_in_place_of_a_recipient_stays_a_secret() {
        let raw = Raw::default().with("admin_email", "slack+https://a.example/s3cret");
        let settings = Settings::new(raw);
        assert!(settings.problems[0].contains("must not be a URL"));
        let all_that_shows = format!("{:?} {:?}", settings.problems, settings.shown());
        assert!(!all_that_shows.contains("s3cret"), "{all_that_shows}");
    }
}
