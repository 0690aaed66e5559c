//! Tells a random token from an id or a slug.
//!
//! A *run* is a stretch of letters and digits. It scores for each thing that is rare in words and usual in random text: a
//! change between letter and digit, a capital that begins no word, a third consonant in a row. A segment is a token
//! if a long run in it scores high for its length. One in mixed case is also scored as a whole, since Base64 has `-` and `_`.

use sha2::{Digest, Sha256};

/// 128 bits in Base64. The ids of YouTube, Firebase and Nano ID are shorter.
const MIN_TOKEN_BYTES: usize = 22;
/// 128 bits. Less is an id, as MongoDB's and Medium's are.
const MIN_HEX_TOKEN_BYTES: usize = 32;
const MIN_HEX_ID_BYTES: usize = 8;
/// A *hint* is a word such as `reset` earlier in the URL. After one, a random text of this length is a token.
const MIN_HINTED_BYTES: usize = 10;
/// After a hint, a run of this length is one unless it reads as words.
const MIN_HINTED_RUN_BYTES: usize = 16;
/// So is a segment of that length which changes between letter and digit this often.
const MAX_BYTES_A_CHANGE: usize = 6;
const UUID_BYTES: usize = 36;

const FOR_A_CHANGE: isize = 4;
const FOR_A_THIRD_CONSONANT: isize = 2;
const FOR_A_SEPARATOR: isize = -2;
const FOR_A_WORD: isize = -4;

const DIGIT: u8 = 1;
const UPPER: u8 = 2;
const LOWER: u8 = 4;
const HEX: u8 = 8;
/// The bits that each byte has, and 0 for one that ends a run.
const CLASSES: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte <= b'z' {
        table[byte as usize] = match byte {
            b'0'..=b'9' => DIGIT | HEX,
            b'A'..=b'F' => UPPER | HEX,
            b'G'..=b'Z' => UPPER,
            b'a'..=b'f' => LOWER | HEX,
            b'g'..=b'z' => LOWER,
            _ => 0,
        };
        byte += 1;
    }
    table
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    Plain,
    /// An id, unless a word such as `reset` comes before it.
    TokenAfterAHint,
    Token,
}

/// The first 16 hex digits of a text's SHA-256, to show in place of what is secret or too long.
pub fn short_hash(text: &[u8]) -> String {
    let digest = Sha256::digest(text);
    digest[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

#[inline]
pub fn shape_of(segment: &[u8]) -> Shape {
    if segment.len() < MIN_HINTED_BYTES {
        return Shape::Plain;
    }
    // The commonest token needs no closer look.
    if segment.get(..MIN_HEX_TOKEN_BYTES).is_some_and(is_hex) {
        return Shape::Token;
    }
    let Outline {
        longest_run,
        is_mixed_case,
        changes,
    } = outline(segment);
    // A code in groups has no long run.
    let is_a_code =
        segment.len() >= MIN_HINTED_RUN_BYTES && changes * MAX_BYTES_A_CHANGE >= segment.len();
    let mut shape = if is_a_code {
        Shape::TokenAfterAHint
    } else {
        Shape::Plain
    };
    if longest_run >= MIN_HINTED_BYTES {
        for part in parts(segment) {
            shape = shape.max(match part {
                Part::Run(run) if run.len() >= MIN_HINTED_BYTES => shape_of_run(run),
                Part::Uuid => Shape::TokenAfterAHint,
                _ => Shape::Plain,
            });
        }
    }
    if is_mixed_case && shape != Shape::Token {
        shape = shape.max(shape_of_whole(segment));
    }
    shape
}

/// A cheap summary of a segment, which is enough to classify most.
struct Outline {
    longest_run: usize,
    is_mixed_case: bool,
    /// Between a letter and a digit.
    changes: usize,
}

#[inline]
fn outline(segment: &[u8]) -> Outline {
    let (mut run, mut longest_run, mut classes) = (0, 0, 0);
    let (mut previous, mut changes) = (0, 0);
    let mut rest = segment;
    while let [byte, after @ ..] = rest {
        if begins_with_an_escape(rest) {
            (run, previous, rest) = (0, 0, &after[2..]);
            continue;
        }
        let class = CLASSES[usize::from(*byte)];
        classes |= class;
        run = if class == 0 { 0 } else { run + 1 };
        longest_run = longest_run.max(run);
        changes += usize::from(run > 1 && (class ^ previous) & DIGIT != 0);
        (previous, rest) = (class, after);
    }
    Outline {
        longest_run,
        is_mixed_case: classes & (UPPER | LOWER) == UPPER | LOWER,
        changes,
    }
}

fn shape_of_run(run: &[u8]) -> Shape {
    if run.windows(MIN_HEX_TOKEN_BYTES).any(is_hex) {
        return Shape::Token;
    }
    let score = score(run);
    let is_random = is_high(score, run.len());
    let reads_as_words = !is_high(2 * score, run.len()) && !run.iter().any(u8::is_ascii_digit);
    if is_random && run.len() >= MIN_TOKEN_BYTES && !is_an_id(run) {
        Shape::Token
    } else if is_random || (run.len() >= MIN_HINTED_RUN_BYTES && !reads_as_words) {
        Shape::TokenAfterAHint
    } else {
        Shape::Plain
    }
}

fn shape_of_whole(segment: &[u8]) -> Shape {
    let (mut total, mut characters, mut separators) = (0, 0, 0);
    // A product's code in capitals, after its maker's name, has none.
    let mut has_odd_lower_case = false;
    for part in parts(segment) {
        match part {
            Part::Run(run) if !is_an_id(run) => {
                total += if is_a_word(run) {
                    FOR_A_WORD
                } else {
                    has_odd_lower_case |= run.iter().any(u8::is_ascii_lowercase);
                    score(run)
                };
                characters += run.len();
            }
            _ => {
                total += FOR_A_SEPARATOR;
                separators += 1;
            }
        }
    }
    match characters + separators {
        _ if !has_odd_lower_case || !is_high(total, characters) => Shape::Plain,
        MIN_TOKEN_BYTES.. => Shape::Token,
        MIN_HINTED_BYTES.. => Shape::TokenAfterAHint,
        _ => Shape::Plain,
    }
}

/// Random text averages about 2 for each character, and words a quarter.
fn is_high(score: isize, characters: usize) -> bool {
    3 * score >= 2 * characters as isize
}

fn score(run: &[u8]) -> isize {
    let mut total = 0;
    let mut consonants = 0;
    for (at, &byte) in run.iter().enumerate() {
        let previous = run[at.saturating_sub(1)];
        let begins_a_word = byte.is_ascii_uppercase()
            && run
                .get(at..at + 3)
                .is_some_and(|start| is_a_word(start) && start.iter().any(is_a_vowel));
        consonants = match byte {
            _ if byte.is_ascii_digit() || is_a_vowel(&byte) => 0,
            _ if begins_a_word => 1,
            _ => consonants + 1,
        };
        let is_a_stray_capital =
            byte.is_ascii_uppercase() && previous.is_ascii_lowercase() && !begins_a_word;
        if is_a_stray_capital || byte.is_ascii_digit() != previous.is_ascii_digit() {
            total += FOR_A_CHANGE;
        } else if consonants >= 3 {
            total += FOR_A_THIRD_CONSONANT;
        }
    }
    total
}

#[inline]
fn is_hex(text: &[u8]) -> bool {
    text.iter()
        .all(|&byte| CLASSES[usize::from(byte)] & HEX != 0)
}

#[inline]
fn begins_with_an_escape(text: &[u8]) -> bool {
    matches!(*text, [b'%', high, low, ..] if is_hex(&[high, low]))
}

fn is_a_vowel(byte: &u8) -> bool {
    matches!(
        byte.to_ascii_lowercase(),
        b'a' | b'e' | b'i' | b'o' | b'u' | b'y'
    )
}

/// Three letters or more, of which only the first may be a capital. Not so long that it could be a token itself.
fn is_a_word(run: &[u8]) -> bool {
    (3..MIN_TOKEN_BYTES).contains(&run.len())
        && run[0].is_ascii_alphabetic()
        && run[1..].iter().all(u8::is_ascii_lowercase)
}

/// Short hex, a ULID, which begins with the time, or a CUID.
fn is_an_id(run: &[u8]) -> bool {
    let is_of_ulid = |byte: &u8| !b"ILOU".contains(&byte.to_ascii_uppercase());
    match (run, run.len()) {
        (_, MIN_HEX_ID_BYTES..MIN_HEX_TOKEN_BYTES) if is_hex(run) => true,
        ([b'0', b'1', ..], 26) => run.iter().all(is_of_ulid),
        ([b'c', b'i'..=b'q', ..], 25) => !run.iter().any(u8::is_ascii_uppercase),
        _ => false,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part<'a> {
    Run(&'a [u8]),
    Uuid,
    /// Any other character, or an escape.
    Separator,
}

#[inline]
fn parts(mut text: &[u8]) -> impl Iterator<Item = Part<'_>> {
    std::iter::from_fn(move || {
        let run = text
            .iter()
            .take_while(|&&byte| CLASSES[usize::from(byte)] != 0);
        let (part, length) = match run.count() {
            0 if begins_with_an_escape(text) => (Part::Separator, 3),
            0 => (Part::Separator, 1),
            8 if begins_with_a_uuid(text) => (Part::Uuid, UUID_BYTES),
            length => (Part::Run(&text[..length]), length),
        };
        text = text.get(length..)?;
        Some(part)
    })
}

fn begins_with_a_uuid(text: &[u8]) -> bool {
    let fits = |(at, byte): (usize, &u8)| match at {
        8 | 13 | 18 | 23 => *byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    text.get(..UUID_BYTES)
        .is_some_and(|start| start.iter().enumerate().all(fits))
}
