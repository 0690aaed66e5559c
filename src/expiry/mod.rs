//! The page expiry checker. Hits note pages that claim to be out of date; once a week each is fetched, and
//! the owners of those that really are get one mail.
//!
//! A hit's query comes from anyone, so it only says which page to look at. What is mailed, and to whom,
//! comes from the page itself.

pub mod address;
pub mod date;
mod fetch;
pub mod page;
mod record;
mod reminder;
mod report;
mod run;
mod scan;
mod spellings;
mod steps;
mod tables;
mod verdict;
mod week;

pub use record::{EXPIRED_PAGES, hit};
pub use report::{list, preview};
pub use run::{is_due, run};
pub use scan::{scan, sitemap};
pub use steps::copy_tables;

/// Bytes from a page or a query as text, in whichever encoding they are.
fn text(bytes: &[u8]) -> String {
    let mut detector = chardetng::EncodingDetector::new(chardetng::Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // The domain only leans a doubtful guess towards Latin-1.
    detector
        .guess(Some(b"uk"), chardetng::Utf8Detection::Allow)
        .decode(bytes)
        .0
        .into_owned()
}

/// On one line, and of at most `most` characters.
fn tidy(text: &str, most: usize) -> String {
    let words: Vec<_> = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    words.join(" ").chars().take(most).collect()
}
