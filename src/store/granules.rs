//! Sets of the 128 granules of a page, one bit each.

use super::format::GRANULES;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Granules(u128);

impl Granules {
    /// The first granule holds the page's header, and so is always in use.
    pub const HEADER: Self = Self(1);

    pub fn from_words(low: u64, high: u64) -> Self {
        Self(u128::from(low) | u128::from(high) << 64)
    }

    /// The low word and the high word.
    pub fn words(self) -> (u64, u64) {
        (self.0 as u64, (self.0 >> 64) as u64)
    }

    /// `count` granules in a row. No record takes a whole page.
    pub fn run(first: usize, count: usize) -> Self {
        let count = count.min(GRANULES - 1);
        Self(((1 << count) - 1) << first)
    }

    pub fn with(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    pub fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    pub fn contains(self, granule: usize) -> bool {
        self.0 >> granule & 1 == 1
    }

    pub fn first(self) -> Option<usize> {
        (self.0 != 0).then(|| self.0.trailing_zeros() as usize)
    }

    /// Where `count` granules in a row first lie outside this set.
    pub fn first_gap(self, count: usize) -> Option<usize> {
        // Each bit of `starts` begins a gap of `length`. Two such gaps that touch or overlap make a longer one.
        let mut starts = !self.0;
        let mut length = 1;
        while length < count {
            let stride = length.min(count - length);
            starts &= starts >> stride;
            length += stride;
        }
        Self(starts).first()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_seeds;

    #[test]
    fn the_first_gap_is_the_one_that_a_plain_search_finds() {
        for_seeds(5000, |random| {
            let mut bits = u128::MAX;
            for _ in 0..random.usize(..8) {
                bits &= random.u128(..);
            }
            let used = Granules(bits).with(Granules::HEADER);
            let count = random.usize(1..GRANULES);
            let is_gap =
                |&start: &usize| (start..start + count).all(|granule| !used.contains(granule));
            assert_eq!(used.first_gap(count), (0..=GRANULES - count).find(is_gap));
        });
    }

    #[test]
    fn a_run_across_the_two_words_reads_back() {
        let (low, high) = Granules::run(62, 4).words();
        assert_eq!((low, high), (0b11 << 62, 0b11));
        let rest = Granules::from_words(low, high).without(Granules::run(62, 3));
        assert_eq!(rest.first(), Some(65));
    }
}
