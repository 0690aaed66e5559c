//! Takes a key out of the messages that the store keeps to be shown.

use super::Site;
use super::faults::{LAST_LOSS, LAST_SLOW_READ, UNHEARD_LINES};
use super::slot;
use crate::store::Text;

/// Messages cut long keys short, some at 64 bytes, so a key is known by its start.
const TELLING_BYTES: usize = 60;

/// How much of a key is given.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Whole,
    Start,
}

impl Site {
    /// Cuts each kept message short where it quotes the key.
    pub fn forget_in_messages(&self, key: &[u8]) {
        self.cut_messages(key, Extent::Whole);
    }

    /// The same, for every key that begins so.
    pub fn forget_prefix_in_messages(&self, prefix: &[u8]) {
        self.cut_messages(prefix, Extent::Start);
    }

    fn cut_messages(&self, key: &[u8], extent: Extent) {
        let cut_short = |message: &str| {
            mention(message, key, extent).map(|position| format!("{}…", &message[..position]))
        };
        for text in Text::messages() {
            if let Some(message) = cut_short(&self.store.text(text)) {
                self.store.set_text(text, &message);
            }
        }
        // A note is removed before it is written, so one that cannot be written holds the key no longer.
        for note in [LAST_LOSS, LAST_SLOW_READ] {
            let Some(kept) = note.read::<String>(self) else {
                note.take::<String>(self); // One that has expired may not be reclaimed yet.
                continue;
            };
            if let Some(message) = cut_short(&kept) {
                let _ = note.write(self, &message);
            }
        }
        if self.store.get(slot::HAS_UNHEARD_LINES) {
            let mut lines: Vec<String> = UNHEARD_LINES.read(self).unwrap_or_default();
            for line in &mut lines {
                if let Some(message) = cut_short(line) {
                    *line = message;
                }
            }
            let _ = UNHEARD_LINES.write(self, &lines);
        }
    }
}

/// Where a message first has the key, as it is or escaped, and not as part of a longer word. Users' text is always
/// quoted, so what comes before the first quote is passed over.
fn mention(message: &str, key: &[u8], extent: Extent) -> Option<usize> {
    let first_quote = message.find(['"', '\''])?;
    let key = String::from_utf8_lossy(key);
    let start = &key[..key.floor_char_boundary(TELLING_BYTES)];
    let in_quotes = format!("{start:?}");
    let escaped = &in_quotes[1..in_quotes.len() - 1];
    let is_cut = extent == Extent::Start || start.len() < key.len();
    let stands_alone = |&(position, found): &(usize, &str)| {
        let rest = &message[position + found.len()..];
        let ends_here = is_cut || !rest.starts_with(char::is_alphanumeric);
        let starts_here = !message[..position].ends_with(char::is_alphanumeric);
        position > first_quote && starts_here && ends_here
    };
    [start, escaped]
        .into_iter()
        .filter(|spelling| !spelling.is_empty())
        .filter_map(|spelling| message.match_indices(spelling).find(stands_alone))
        .map(|(position, _)| position)
        .min()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::quoted;

    #[test]
    fn a_key_is_found_however_it_is_quoted_and_not_inside_other_words() {
        let long = "é".repeat(400);
        for key in ["k", "a\"b\n", &long] {
            let message = format!("a k key: {}", quoted(key.as_bytes()));
            assert_eq!(
                mention(&message, key.as_bytes(), Extent::Whole),
                Some(10),
                "{key}"
            );
        }
        assert_eq!(
            mention("entry 'ann-2026-06-17'", b"ann", Extent::Whole),
            Some(7)
        );
        assert_eq!(
            mention("ann says \"joanna, anne\"", b"ann", Extent::Whole),
            None
        );
        assert_eq!(mention("it says \"no\"", b"", Extent::Whole), None);
        assert_eq!(
            mention("ann says \"anne\"", b"ann", Extent::Start),
            Some(10)
        );
    }
}
