//! The start of a sorted list that may be too long to hold whole.

/// Keeps the `most` items that sort first, in no more than twice their room.
pub struct Foremost<T> {
    items: Vec<T>,
    most: usize,
}

impl<T: Ord> Foremost<T> {
    pub fn new(most: usize) -> Self {
        Self {
            items: Vec::new(),
            most,
        }
    }

    pub fn push(&mut self, item: T) {
        self.items.push(item);
        if self.items.len() > self.most.saturating_mul(2) {
            self.items.select_nth_unstable(self.most);
            self.items.truncate(self.most);
        }
    }

    pub fn sorted(mut self) -> Vec<T> {
        self.items.sort_unstable();
        self.items.truncate(self.most);
        self.items
    }
}
