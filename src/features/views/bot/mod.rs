//! Telling programs from people by the user agent.
//!
//! A browser says which engine or device it is, in one of a few settled ways. So an agent is a person's if it has such a
//! sign, and none of the words by which programs that borrow a browser's agent give themselves away.

#[cfg(test)]
mod tests;
mod words;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// No browser's agent is longer, and this bounds the work on one that is.
const MOST_BYTES_READ: usize = 1024;

/// The verdicts on recent agents, each in the lowest bit of the agent's hash. A site sees the same few again and again.
static REMEMBERED: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; _];

/// An empty agent is a bot's.
pub fn is_bot(agent: &[u8]) -> bool {
    let start = &agent[..agent.len().min(MOST_BYTES_READ)];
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
    let has_any = |words: &[&str]| words.iter().any(|word| agent.contains(word));

    let is_merely_compatible = agent.contains("compatible") && !has_any(words::COMPATIBLE_BROWSERS);
    let begins_as_a_browser = agent.starts_with("mozilla") && has_any(words::ENGINES);
    let has_a_sign = begins_as_a_browser || has_any(words::DEVICES);
    !has_a_sign
        || is_merely_compatible
        || says_bot(&agent)
        || words::OF_PROGRAMS.iter().copied().any(has_any)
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
