//! Mail addresses, as `mail()` and mail programs take them.

use super::values::{Parsed, items};
use lettre::Address;
use lettre::message::Mailbox;
use mail_parser::parsers::MessageStream;
use std::collections::HashSet;

const MAX_RECIPIENTS: usize = 32;
const MAX_BYTES: usize = 4000;
const MAX_NAME_CHARS: usize = 200;
const NOT_ADDRESSES: &str =
    "must be mail addresses with commas between them; write a local user as NAME@localhost";
/// The users whom every machine has. Any other bare word is more likely a mistake.
const LOCAL_USERS: [&str; 2] = ["root", "postmaster"];

/// Parses a list of addresses, with or without names and comments, between commas or semicolons. Repeats are dropped.
pub fn mailboxes(text: &str) -> Parsed<Vec<Mailbox>> {
    let text = &text.replace("\r\n ", " ").replace("\r\n\t", " "); // A header may be folded.
    if text.trim_end().contains(['\r', '\n', '\0']) {
        return Err("must not contain a line break".into());
    }
    if text.len() > MAX_BYTES {
        return Err(NOT_ADDRESSES.into());
    }
    let mut mailboxes = each_mailbox(text).ok_or(NOT_ADDRESSES)?;
    let mut seen = HashSet::new();
    mailboxes.retain(|mailbox| seen.insert(mailbox.email.clone()));
    if mailboxes.len() > MAX_RECIPIENTS {
        return Err(format!("must be at most {MAX_RECIPIENTS} addresses"));
    }
    Ok(mailboxes)
}

/// Parses `tally.mail_from`. The default is `tally` at this host.
pub fn sender(text: &str) -> Parsed<Mailbox> {
    const NOT_ONE: &str = "must be one mail address";
    let given = match text {
        "" => own_address(),
        _ => mailboxes(text),
    };
    let given = given.map_err(|_| NOT_ONE)?;
    let [sender] = given.try_into().map_err(|_| NOT_ONE)?;
    Ok(sender)
}

/// Falls back on `localhost` if the host's name is not valid in an address.
fn own_address() -> Parsed<Vec<Mailbox>> {
    let at_this_host = format!("tally@{}", crate::sys::host_name());
    mailboxes(&at_this_host).or_else(|_| mailboxes("tally@localhost"))
}

/// None if any part is no address, so that no recipient is silently dropped.
fn each_mailbox(text: &str) -> Option<Vec<Mailbox>> {
    let header = format!("{}\n", with_commas(text));
    let parsed = MessageStream::new(header.as_bytes()).parse_address();
    let Some(parsed) = parsed.into_address() else {
        return Some(Vec::new());
    };
    let mut mailboxes = Vec::new();
    // In `Lee, Ann <ann@example.org>` the first word reads as an item of its own, with no address.
    let mut surname = None;
    for group in parsed.into_group() {
        // An address before a colon reads as the name of a group.
        if group.name.is_some_and(|name| name.contains('@')) {
            return None;
        }
        for item in group.addresses {
            let name = match surname.take() {
                Some(surname) => Some(format!("{surname}, {}", item.name()?)),
                None => item.name().map(String::from),
            };
            if let Some(address) = item.address() {
                mailboxes.push(mailbox(name, address)?);
                continue;
            }
            let word = name?;
            if LOCAL_USERS.contains(&word.as_str()) {
                mailboxes.push(mailbox(None, &format!("{word}@localhost"))?);
            } else {
                surname = Some(word);
            }
        }
    }
    if surname.is_some() {
        return None; // No address followed that word.
    }
    Some(mailboxes)
}

/// Bare addresses may also be separated by spaces, or follow `mailto:`.
fn with_commas(text: &str) -> String {
    let text = text.trim().replace("mailto:", "");
    let is_bare = |word: &str| {
        word.contains('@') && !word.starts_with('@') && !word.contains(['<', '"', '(', ')'])
    };
    if items(&text).all(is_bare) {
        return items(&text).collect::<Vec<_>>().join(",");
    }
    text
}

fn mailbox(mut name: Option<String>, address: &str) -> Option<Mailbox> {
    let (user, domain) = address.rsplit_once('@')?;
    let has_stray_dot = user.split('.').any(str::is_empty);
    let user = if user.is_empty() {
        // The parser takes the quoted part of `"ann lee"@example.org` for a name.
        format!("\"{}\"", name.take()?)
    } else if has_stray_dot && !user.starts_with('"') {
        // Some providers hand out names with a dot too many, which are valid only in quotes.
        format!("\"{user}\"")
    } else {
        user.to_owned()
    };
    let address = Address::new(user, ascii_domain(domain)?).ok()?;
    Some(Mailbox::new(name.as_deref().and_then(shown_name), address))
}

fn ascii_domain(domain: &str) -> Option<String> {
    let domain = domain.trim_end_matches('.');
    if domain.is_ascii() {
        return Some(domain.into());
    }
    let encoded = url::Host::parse(domain).ok()?;
    Some(encoded.to_string())
}

/// A name that is safe in a header: on one line, and short. None if nothing is left of it.
fn shown_name(name: &str) -> Option<String> {
    let one_line = name.replace(char::is_control, " ");
    match one_line.trim() {
        "" => None,
        name => Some(name.chars().take(MAX_NAME_CHARS).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<(String, String)> {
        let list = mailboxes(text).unwrap_or_else(|why| panic!("{text}: {why}"));
        list.into_iter()
            .map(|mailbox| (mailbox.name.unwrap_or_default(), mailbox.email.to_string()))
            .collect()
    }

    #[test]
    fn one_address_as_people_write_it() {
        for (text, name, address) in [
            (
                "Ann Lee (Ops) <ann@example.org>",
                "Ann Lee (Ops)",
                "ann@example.org",
            ),
            ("ann@example.org (Ann Lee)", "Ann Lee", "ann@example.org"),
            (
                "Dr. A. Lee <ann@example.org>",
                "Dr. A. Lee",
                "ann@example.org",
            ),
            ("Lee, Ann <ann@example.org>", "Lee, Ann", "ann@example.org"),
            (
                "\"Lee; Ann\" <ann@example.org>;",
                "Lee; Ann",
                "ann@example.org",
            ),
            (
                "=?UTF-8?B?SsO2cmc=?= <j@example.org>",
                "Jörg",
                "j@example.org",
            ),
            (
                "=?ISO-8859-1?Q?J=F6rg?= <j@example.org>",
                "Jörg",
                "j@example.org",
            ),
            (
                "=?UTF-8?Q?a=0D=0ABcc:b?= <j@example.org>",
                "a  Bcc:b",
                "j@example.org",
            ),
            (
                "ann@example.org <ann@example.org>",
                "ann@example.org",
                "ann@example.org",
            ),
            ("< ann+ops@example.org. >\n", "", "ann+ops@example.org"),
            ("mailto:o'lee@example.org", "", "o'lee@example.org"),
            ("\"ann lee\"@example.org", "", "\"ann lee\"@example.org"),
            ("ann@bücher.example", "", "ann@xn--bcher-kva.example"),
            ("root@localhost", "", "root@localhost"),
            ("root", "", "root@localhost"),
            ("a..b.@example.org", "", "\"a..b.\"@example.org"),
            ("Ann <a.@example.org>", "Ann", "\"a.\"@example.org"),
            ("root@[127.0.0.1]", "", "root@[127.0.0.1]"),
        ] {
            let expected = [(name.to_owned(), address.to_owned())];
            assert_eq!(read(text), expected, "{text}");
            // The outbox keeps it as text.
            assert_eq!(
                read(&mailboxes(text).unwrap()[0].to_string()),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn lists_as_people_write_them() {
        for text in [
            "a@example.org,,b@example.org",
            " a@example.org; b@example.org; a@example.org",
            "a@example.org b@example.org",
            "a@example.org,\r\n b@example.org",
            "Ann <a@example.org>; Bob <b@example.org>,",
            "Ops: a@example.org, b@example.org;",
        ] {
            let addresses: Vec<_> = read(text).into_iter().map(|(_, address)| address).collect();
            assert_eq!(addresses, ["a@example.org", "b@example.org"], "{text}");
        }
    }

    #[test]
    fn nobody_is_left_out_in_silence() {
        for text in [
            "nobody",
            "a@",
            "@example.org",
            "a@example.org, bob",
            "a@example.org\r\n Bcc: b@example.org",
            "bob, a@example.org",
            "a@example.org: b@example.org",
            "Ann <a@example.org> Bob <b@example.org>",
        ] {
            assert!(mailboxes(text).is_err(), "{text}");
        }
    }
}
