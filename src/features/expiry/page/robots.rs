//! `unavailable_after`, in the rules of a robots `meta` tag or an `X-Robots-Tag` header.
//!
//! Commas separate the rules, but may also occur in a date. A crawler's name and a colon limit the rules after them to
//! that crawler.

/// The rules that are written `name: value`. Any other word before a colon names a crawler.
const RULES_WITH_VALUES: [&str; 4] = [
    "unavailable_after",
    "max-snippet",
    "max-image-preview",
    "max-video-preview",
];

/// Whether Tally obeys the rules for this crawler. Those for news or images, say, are not about the page itself.
pub fn is_heeded(crawler: &str) -> bool {
    ["robots", "googlebot", "tally"].contains(&crawler)
}

/// The dates as they are written, in lower case.
pub fn dates(rules: &str) -> Vec<String> {
    let rules = rules
        .to_lowercase()
        .replace("unavailable-after", "unavailable_after");
    let mut parts = rules.split([',', ';']).map(str::trim).peekable();
    let mut dates = Vec::new();
    let mut is_for_us = true;
    while let Some(part) = parts.next() {
        if let Some(name) = name_of(part)
            && !RULES_WITH_VALUES.contains(&name)
        {
            is_for_us = is_heeded(name);
        }
        let Some((_, start)) = part.split_once("unavailable_after") else {
            continue;
        };
        let mut date = start.trim_start_matches([' ', ':', '=']).to_owned();
        while let Some(rest) = parts.next_if(|part| continues_date(part)) {
            date = format!("{date}, {rest}");
        }
        if is_for_us {
            dates.push(date);
        }
    }
    dates
}

/// The one word before a colon.
fn name_of(part: &str) -> Option<&str> {
    let (name, _) = part.split_once(':')?;
    let name = name.trim();
    let is_word = name.starts_with(char::is_alphabetic) && !name.contains([' ', '=']);
    is_word.then_some(name)
}

fn continues_date(part: &str) -> bool {
    part.contains(char::is_numeric) && name_of(part).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_keeps_its_commas_and_ends_at_the_next_rule() {
        for rules in [
            "unavailable_after: Monday, June 15, 2020",
            "noindex, UNAVAILABLE_AFTER:Monday, June 15, 2020, nofollow",
            "max-snippet: 20, unavailable_after: Monday, June 15, 2020, max-video-preview: 3",
            "noarchive unavailable-after = Monday, June 15, 2020; noai",
        ] {
            assert_eq!(dates(rules), ["monday, june 15, 2020"], "{rules}");
        }
    }

    #[test]
    fn rules_for_another_crawler_are_passed_over() {
        let rules = "otherbot: noindex, unavailable_after: 2001-01-01, \
            Googlebot: unavailable_after: 2002-02-02, googlebot-news: unavailable_after: 2003-03-03";
        assert_eq!(dates(rules), ["2002-02-02"]);
    }
}
