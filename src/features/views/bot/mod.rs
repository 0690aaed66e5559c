//! Telling programs from people by the user agent.
//!
//! A browser says which engine or device it is, in one of a few settled ways. So an agent is a person's if it has such a
//! sign, and none of the words by which programs that borrow a browser's agent give themselves away.

#[cfg(test)]
mod tests;
mod words;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// No browser's agent is longer, and this bounds the work on one that is.
const MAX_BYTES_READ: usize = 1024;

/// The verdicts on recent agents, each in the lowest bit of the agent's hash. A site sees the same few again and again.
static REMEMBERED: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; _];

/// An empty agent is a bot's.
pub fn is_bot(agent: &[u8]) -> bool {
    let start = &agent[..agent.len().min(MAX_BYTES_READ)];
    let mut agent = String::from_utf8_lossy(start.trim_ascii()).to_ascii_lowercase();
    // Android names its build by letters that could spell anything.
    if let Some((before, rest)) = agent.split_once(" build/") {
        agent = [
            before,
            &rest[rest.find([';', ')', ' ']).unwrap_or(rest.len())..],
        ]
        .concat();
    }
    for innocent in words::INNOCENT {
        if agent.contains(innocent) {
            agent = agent.replace(innocent, " ");
        }
    }
    let has_any = |words| has_any(&agent, words);

    let is_merely_compatible = agent.contains("compatible") && !has_any(words::COMPATIBLE_BROWSERS);
    let has_a_sign = if agent.starts_with("mozilla") && has_any(words::ENGINES) {
        true
    } else if agent.contains("cfnetwork") {
        // Apple's HTTP library, which Safari too uses for icons and previews. It names no device by itself.
        has_any(words::APPLE_DEVICES)
    } else {
        has_any(words::DEVICES)
    };
    !has_a_sign
        || is_merely_compatible
        || has_any(words::WAYS_TO_THE_OWNER)
        || has_any(words::SERVICES)
        || (has_a_programs_word(&agent) && !is_only_in_the_model(&agent))
}

fn has_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

fn has_a_programs_word(text: &str) -> bool {
    says_bot(text) || has_any(text, words::TRADES) || has_any(text, words::TOOLS)
}

/// Phones have names such as `M bot 54`, `Spider 8` and `Seoul S8`, and an app may repeat the name further on.
fn is_only_in_the_model(agent: &str) -> bool {
    android_model(agent).is_some_and(|model| {
        has_a_programs_word(model) && !has_a_programs_word(&agent.replace(model, " "))
    })
}

/// It follows the system's version and any language, as in `(linux; u; android 7.0; en-us; m bot 54)`.
fn android_model(agent: &str) -> Option<&str> {
    let (_, rest) = agent.split_once("android ")?;
    let (comment, _) = rest.split_once(')')?;
    let is_a_language = |field: &str| field.split(['-', '_']).all(|part| part.len() <= 2);
    let mut fields = comment.split(';').skip(1).map(str::trim);
    let model = fields.find(|field| !is_a_language(field))?;
    // A program gives its version.
    (!model.contains('/')).then_some(model)
}

/// At the end of a word, since many names have those letters inside them.
fn says_bot(agent: &str) -> bool {
    let goes_on =
        |rest: &str| rest.starts_with(|letter: char| letter.is_ascii_lowercase() && letter != 's');
    agent.split("bot").skip(1).any(|rest| !goes_on(rest))
}

/// Like [`is_bot`], for an agent of which the caller has a hash with a secret seed.
#[inline]
pub fn is_bot_by_memory(agent: &[u8], hash: u64) -> bool {
    let place = &REMEMBERED[(hash >> 1) as usize % REMEMBERED.len()];
    let remembered = place.load(Relaxed);
    if remembered >> 1 == hash >> 1 {
        return remembered & 1 == 1;
    }
    let verdict = is_bot(agent);
    place.store(hash & !1 | u64::from(verdict), Relaxed);
    verdict
}
