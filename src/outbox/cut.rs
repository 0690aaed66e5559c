//! Text that is too long for where it goes. It is cut between two characters, and says so.

/// Ends a text that was cut.
pub const CUT: &str = "… (cut)";

/// The body of a message, with no more than `max_bytes` of its own text.
pub fn to_bytes(body: &[u8], max_bytes: usize) -> Vec<u8> {
    if body.len() <= max_bytes {
        return body.into();
    }
    let text = String::from_utf8_lossy(body);
    let start = &text[..text.floor_char_boundary(max_bytes)];
    format!("{start}{CUT}").into()
}

/// Joins as many `pieces` as fit `room` by `length`, which includes the ending that tells of a cut.
pub fn joined(pieces: &[String], room: usize, length: fn(&str) -> usize) -> String {
    let whole = pieces.concat();
    if length(&whole) <= room {
        return whole;
    }
    let mut used = length(CUT);
    let fits = |piece: &&String| {
        used += length(piece);
        used <= room
    };
    let start: String = pieces.iter().take_while(fits).map(String::as_str).collect();
    start + CUT
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_splits_no_character_and_no_piece() {
        assert_eq!(to_bytes("aéé".as_bytes(), 5), "aéé".as_bytes());
        assert_eq!(to_bytes("aéé".as_bytes(), 4), "aé… (cut)".as_bytes());

        let pieces = vec!["&amp;".to_owned(); 4];
        assert_eq!(joined(&pieces, 20, str::len), "&amp;&amp;&amp;&amp;");
        assert_eq!(joined(&pieces, 19, str::len), "&amp;&amp;… (cut)");
        assert_eq!(joined(&pieces, 18, str::len), "&amp;… (cut)");
    }
}
