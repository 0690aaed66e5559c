//! Tells whose fault a reply of 5xx is.
//!
//! Servers put off their verdict on the client and the sender until RCPT or DATA, and then answer 550 or 554 as they
//! would for an unknown mailbox. Only the enhanced status code (RFC 3463) and the wording tell the two apart.

/// What the server was answering.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Recipient,
    Text,
}

/// No such mailbox, bad syntax, moved away, and a domain that takes no mail.
const NO_MAILBOX_CODES: [&str; 4] = ["5.1.1", "5.1.3", "5.1.6", "5.1.10"];
/// For servers that give no enhanced code, or a vague one.
const NO_MAILBOX_WORDS: [&str; 10] = [
    "no such user",
    "no such recipient",
    "no such mailbox",
    "no mailbox here",
    "user unknown",
    "unknown user",
    "recipient unknown",
    "unknown recipient",
    "user not found",
    "mailbox not found",
];
/// The same codes and words are used of the sender's own address.
const SENDER_WORDS: [&str; 3] = ["sender", "mail from", "from address"];
/// Longer than the mailbox or the system takes.
const TOO_LARGE_CODES: [&str; 2] = ["5.2.3", "5.3.4"];
/// How the enhanced codes start that fault a mail's content.
const CONTENT_CODES: &str = "5.6.";
/// How those start that are a matter of the server's policy.
const POLICY_CODES: &str = "5.7.";
/// The plain code for a mail that is too large, and also for a mailbox that is full.
const NO_ROOM_CODE: u16 = 552;
const FULL_MAILBOX_WORDS: [&str; 2] = ["quota", "full"];

/// Whether the same mail to the same recipient would be refused again, whatever the site corrects.
pub fn is_the_mails_own(stage: Stage, code: u16, text: &str) -> bool {
    let text = text.to_lowercase();
    if says_any(&text, &SENDER_WORDS) {
        return false;
    }
    match stage {
        Stage::Recipient => denies_the_mailbox(&text),
        Stage::Text => faults_the_text(code, &text),
    }
}

fn denies_the_mailbox(text: &str) -> bool {
    match enhanced_status(text) {
        Some(status) if NO_MAILBOX_CODES.contains(&status) => true,
        Some(status) if status.starts_with(POLICY_CODES) => false,
        _ => says_any(text, &NO_MAILBOX_WORDS),
    }
}

fn faults_the_text(code: u16, text: &str) -> bool {
    match enhanced_status(text) {
        Some(status) => TOO_LARGE_CODES.contains(&status) || status.starts_with(CONTENT_CODES),
        None => code == NO_ROOM_CODE && !says_any(text, &FULL_MAILBOX_WORDS),
    }
}

fn says_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

/// The first code such as `5.1.1`. Most servers put it first, and qmail last, as `(#5.1.1)`.
fn enhanced_status(text: &str) -> Option<&str> {
    let mut words = text.split([' ', '#', '(', ')']);
    words.find(|word| is_enhanced_status(word))
}

fn is_enhanced_status(word: &str) -> bool {
    let numbers = word.split('.').filter(|part| part.parse::<u16>().is_ok());
    word.starts_with("5.") && numbers.count() == 3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_mailbox_or_a_text_that_cannot_be_taken_is_the_mails_own_fault() {
        for text in [
            "5.1.1 <a@example.org>: Recipient address rejected: User unknown in relay recipient table",
            "5.1.10 RESOLVER.ADR.RecipientNotFound",
            "sorry, no mailbox here by that name. (#5.1.1)",
            "No Such User Here",
        ] {
            assert!(is_the_mails_own(Stage::Recipient, 550, text), "{text}");
        }
        for text in [
            "5.3.4 Error: message file too big",
            "Too much mail data",
            "5.6.0 Bad content",
        ] {
            assert!(is_the_mails_own(Stage::Text, 552, text), "{text}");
        }
    }

    #[test]
    fn the_site_the_sender_the_name_service_and_a_full_mailbox_are_not() {
        for text in [
            "5.5.2 <web1>: Helo command rejected: need fully-qualified hostname",
            "5.7.1 <a@example.org>: Relay access denied",
            "5.1.0 <www@web1>: Sender address rejected: User unknown in local recipient table",
            "5.1.8 <www@web1>: Sender address rejected: Domain not found",
            "5.1.2 <a@example.org>: Recipient address rejected: Domain not found",
            "5.7.1 Client host [192.0.2.7] blocked",
            "5.2.2 Mailbox full",
            "Sender verify failed",
            "relay not permitted",
            "Too many recipients",
        ] {
            assert!(!is_the_mails_own(Stage::Recipient, 550, text), "{text}");
        }
        for text in [
            "5.7.26 Unauthenticated email is not accepted",
            "5.4.5 Daily sending quota exceeded",
            "Over quota",
        ] {
            assert!(!is_the_mails_own(Stage::Text, 552, text), "{text}");
        }
    }
}
