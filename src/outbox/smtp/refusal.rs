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

/// Whether the same mail to the same recipient would be refused again, whatever the site mends.
pub fn is_the_mails_own(stage: Stage, code: u16, text: &str) -> bool {
    let text = text.to_lowercase();
    let status = enhanced_status(&text);
    let says = |words: &[&str]| words.iter().any(|word| text.contains(word));
    if says(&SENDER_WORDS) {
        return false;
    }
    match (stage, status) {
        (Stage::Recipient, Some(status)) if NO_MAILBOX_CODES.contains(&status) => true,
        (Stage::Recipient, Some(status)) if status.starts_with("5.7.") => false, // A matter of policy.
        (Stage::Recipient, _) => says(&NO_MAILBOX_WORDS),
        (Stage::Text, Some(status)) => {
            TOO_LARGE_CODES.contains(&status) || status.starts_with("5.6.")
        }
        (Stage::Text, None) => code == 552 && !says(&["quota", "full"]),
    }
}

fn enhanced_status(text: &str) -> Option<&str> {
    let is_status = |word: &&str| {
        word.starts_with("5.")
            && word
                .split('.')
                .filter(|part| part.parse::<u16>().is_ok())
                .count()
                == 3
    };
    text.split([' ', '#', '(', ')']).find(is_status)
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
