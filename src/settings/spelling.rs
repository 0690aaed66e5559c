//! Suggests the name that was meant by a mistyped one: a setting's, or a command's, option's or site's.

const MAX_EDITS: usize = 2;
/// A short name is allowed fewer edits: one for this many letters.
const LETTERS_AN_EDIT: usize = 3;

/// None unless a name is near, since a wrong suggestion misleads.
pub fn nearest_name<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = distinctive_part(typed);
    if typed.is_empty() {
        return None;
    }
    let mut completions = Vec::new();
    let mut nearest = None;
    let mut fewest_edits = MAX_EDITS + 1;
    for name in known {
        let candidate = distinctive_part(name);
        if candidate.starts_with(&typed) {
            completions.push(name);
        }
        let edits = strsim::osa_distance(&typed, &candidate);
        let allowed = typed.len().max(candidate.len()) / LETTERS_AN_EDIT;
        if edits <= allowed && edits < fewest_edits {
            nearest = Some(name);
            fewest_edits = edits;
        }
    }
    match completions[..] {
        // A word that begins exactly one name was more likely cut short than mistyped.
        [only] => Some(only),
        _ => nearest,
    }
}

/// `list` for `events list`, and `json` for `--json`. What all candidates share must not make them look near.
fn distinctive_part(name: &str) -> String {
    let rest = name.split_once(' ').map_or(name, |(_, rest)| rest);
    rest.trim_start_matches('-').to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_or_an_unfinished_name_gets_a_suggestion() {
        let known = ["dir", "max_size", "keep_days", "keep_totals"];
        for (typed, meant) in [
            ("MaxSize", Some("max_size")),
            ("dri", Some("dir")),
            ("keep_t", Some("keep_totals")),
            ("keep", None),
            ("db", None),
            ("--", None),
        ] {
            assert_eq!(nearest_name(typed, known), meant, "{typed}");
        }
    }
}
