//! Which of loom's atomics stands for which word of the file.
//!
//! loom wants its atomics made before the threads that share them, when nobody knows which words those will touch. So
//! each begins as 0, and holds the exclusive or of its word's value and what the file has.

use super::Orderings;
use crate::sys::mapping::Page;
use loom::sync::atomic::AtomicU64 as LoomWord;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::AtomicU64 as RealWord;
use std::sync::atomic::Ordering::{self, Relaxed};

/// In one race. A repair touches all of a few pages.
const MAX_WORDS: usize = 2500;

thread_local! {
    static SHADOWS: RefCell<Shadows> = RefCell::default();
}

#[derive(Default)]
struct Shadows {
    /// The address at which each mapping begins.
    starts: [usize; 2],
    is_all_relaxed: bool,
    /// For each offset in the file, the position of its shadow. It lasts from run to run, and is in order, since loom
    /// wants each run to do the same.
    positions: BTreeMap<usize, usize>,
    /// Empty between runs.
    words: Vec<Rc<LoomWord>>,
}

/// One access to a word during a run.
pub struct Shadow {
    word: Rc<LoomWord>,
    in_file: u64,
    is_all_relaxed: bool,
}

pub fn prepare(mappings: [&'static Page; 2], orderings: Orderings) {
    SHADOWS.set(Shadows {
        starts: mappings.map(|page| page.as_ptr().expose_provenance()),
        is_all_relaxed: orderings == Orderings::AllRelaxed,
        ..Shadows::default()
    });
}

pub fn begin() {
    let words = (0..MAX_WORDS).map(|_| Rc::new(LoomWord::new(0))).collect();
    SHADOWS.with_borrow_mut(|shadows| shadows.words = words);
}

pub fn is_racing() -> bool {
    SHADOWS.with_borrow(|shadows| !shadows.words.is_empty())
}

/// Writes the run's changes to the file for `look`, and then takes them back.
pub fn end<T>(look: impl FnOnce() -> T) -> T {
    let (start, positions, words) = SHADOWS.with_borrow_mut(|shadows| {
        let words = std::mem::take(&mut shadows.words);
        (shadows.starts[0], shadows.positions.clone(), words)
    });
    let mut earlier = Vec::new();
    for (offset, position) in positions {
        // SAFETY: the offset is of a word in a mapping of the same file, and the mappings are never dropped.
        let real =
            unsafe { RealWord::from_ptr(std::ptr::with_exposed_provenance_mut(start + offset)) };
        // SAFETY: both sides have been joined, which loom checks.
        let change = unsafe { words[position].unsync_load() };
        earlier.push((real, real.fetch_xor(change, Relaxed)));
    }
    let seen = look();
    for (real, value) in earlier {
        real.store(value, Relaxed);
    }
    seen
}

/// None outside a race.
pub fn of(real: &RealWord) -> Option<Shadow> {
    if !is_racing() {
        return None;
    }
    SHADOWS.with_borrow_mut(|shadows| {
        let address = real.as_ptr().addr();
        let offsets = shadows
            .starts
            .iter()
            .filter_map(|&start| address.checked_sub(start));
        let offset = offsets.min().expect("the word lies in a mapping");
        let next = shadows.positions.len();
        let position = *shadows.positions.entry(offset).or_insert(next);
        Some(Shadow {
            word: shadows.words[position].clone(),
            in_file: real.load(Relaxed),
            is_all_relaxed: shadows.is_all_relaxed,
        })
    })
}

impl Shadow {
    fn weakened(&self, ordering: Ordering) -> Ordering {
        if self.is_all_relaxed {
            Relaxed
        } else {
            ordering
        }
    }

    pub fn load(&self, ordering: Ordering) -> u64 {
        self.word.load(self.weakened(ordering)) ^ self.in_file
    }

    pub fn store(&self, value: u64, ordering: Ordering) {
        self.word
            .store(value ^ self.in_file, self.weakened(ordering));
    }

    pub fn compare_exchange(
        &self,
        expected: u64,
        value: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        let flip = |word: u64| word ^ self.in_file;
        self.word
            .compare_exchange(
                flip(expected),
                flip(value),
                self.weakened(success),
                self.weakened(failure),
            )
            .map(flip)
            .map_err(flip)
    }
}
