//! What is read from a sitemap of any format.

/// The sitemap protocol's own bound.
pub const MAX_ADDRESSES: usize = 50_000;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Sitemap {
    pub addresses: Vec<String>,
    /// Whether the addresses are those of further sitemaps.
    pub is_index: bool,
    pub entries_without_address: usize,
}
