//! A file mapped shared, seen as pages of atomic words.
//!
//! Other processes write to the same memory, so it is only ever touched through atomics. If the file fails,
//! [`super::bus_error`] keeps the process alive, and [`Mapping::has_failed`] says so.

pub use super::bus_error::remove_handler;

use super::bus_error::Guard;
use crate::sys::atomic::AtomicU64;
use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{FallocateFlags, OFlags, fallocate, fcntl_setfl};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Resource, getrlimit};
use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, Write};
use std::ptr::NonNull;
use std::rc::Rc;

pub const PAGE_BYTES: usize = 4096;
pub const PAGE_WORDS: usize = PAGE_BYTES / 8;
pub type Page = [AtomicU64; PAGE_WORDS];

/// Takes the place of a page that the file no longer has.
pub static BLANK_PAGE: Page = [const { AtomicU64::new(0) }; _];

pub struct Mapping {
    file: File,
    /// The first page of the current view, or the blank page while the file is empty.
    base: Cell<*const Page>,
    /// Never more than the file held when it was last measured, nor more than is mapped.
    pages: Cell<u32>,
    /// The last is current. Earlier ones stay, since pages borrowed from them may still be in use.
    views: Rc<RefCell<Vec<View>>>,
    reserve: u32,
}

impl Mapping {
    /// Takes address space for `reserve` pages, so that growth up to there needs no new mapping.
    pub fn new(file: File, reserve: u32) -> io::Result<Self> {
        let mapping = Self {
            file,
            base: Cell::new(&BLANK_PAGE),
            pages: Cell::new(0),
            views: Rc::default(),
            reserve,
        };
        mapping.measure()?;
        Ok(mapping)
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn pages(&self) -> u32 {
        self.pages.get()
    }

    #[inline(always)]
    pub fn page(&self, number: u32) -> Option<&Page> {
        if number >= self.pages.get() {
            return None;
        }
        // SAFETY: the page lies inside a view, views live as long as `self`, and any bits are a valid atomic.
        Some(unsafe { &*self.base.get().add(number as usize) })
    }

    /// Like `page(0)`, with no test. An empty file has the blank page.
    #[inline(always)]
    pub fn first_page(&self) -> &Page {
        // SAFETY: as in `page`.
        unsafe { &*self.base.get() }
    }

    /// Whether any page has been replaced after a SIGBUS.
    pub fn has_failed(&self) -> bool {
        self.views
            .borrow()
            .iter()
            .any(|view| view.guard.has_failed())
    }

    /// Catches up with the file's length, and returns that in pages.
    pub fn measure(&self) -> io::Result<u32> {
        let file_bytes = self.file.metadata()?.len();
        let pages = u32::try_from(file_bytes / PAGE_BYTES as u64).map_err(io::Error::other)?;
        if !self.has_view_of(pages) {
            self.add_view_of(pages)?;
        }
        self.base.set(match self.views.borrow().last() {
            Some(view) if pages > 0 => view.map.as_ptr().cast(),
            _ => &BLANK_PAGE,
        });
        self.pages.set(pages);
        Ok(pages)
    }

    fn has_view_of(&self, pages: u32) -> bool {
        let views = self.views.borrow();
        views
            .last()
            .is_some_and(|current| current.map.len() >= pages as usize * PAGE_BYTES)
    }

    /// The view reaches past the end of the file, so that few more are needed as that grows.
    fn add_view_of(&self, pages: u32) -> io::Result<()> {
        let span = if pages > self.reserve {
            pages as usize * 2
        } else {
            self.reserve as usize
        };
        let view = View::new(&self.file, span * PAGE_BYTES)?;
        self.views.borrow_mut().push(view);
        Ok(())
    }

    /// Reserves disk blocks for the pages `from..to`, so that touching them cannot fail for want of room.
    /// Returns the file's length in pages.
    pub fn extend(&self, from: u32, to: u32) -> io::Result<u32> {
        let bytes = |pages: u32| u64::from(pages) * PAGE_BYTES as u64;
        let largest_file = getrlimit(Resource::Fsize).current;
        if largest_file.is_some_and(|largest| bytes(to) > largest) {
            return Err(io::ErrorKind::FileTooLarge.into()); // The kernel would answer with SIGXFSZ.
        }
        let flags = FallocateFlags::empty();
        match retry_on_intr(|| fallocate(&self.file, flags, bytes(from), bytes(to - from))) {
            Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL) => self.append_zeroes(bytes(to))?,
            outcome => outcome?,
        }
        self.measure()
    }

    /// For a file system that cannot reserve blocks. The C library would write a zero into each block instead,
    /// and could so undo what another process has just put there. An append touches nothing that is in use.
    fn append_zeroes(&self, length: u64) -> io::Result<()> {
        // Processes that append at once overshoot by a piece each at most.
        let piece = vec![0; 16 * PAGE_BYTES];
        fcntl_setfl(&self.file, OFlags::APPEND)?;
        loop {
            let missing = length.saturating_sub(self.file.metadata()?.len());
            if missing == 0 {
                return Ok(());
            }
            let bytes = piece.len().min(missing as usize);
            (&self.file).write_all(&piece[..bytes])?;
        }
    }
}

/// A page of one mapping that is at hand with no arithmetic and no test. At first it is the blank page.
pub struct KeptPage {
    page: Cell<NonNull<Page>>,
    /// The mapping's, which so stay for as long as this does.
    views: Rc<RefCell<Vec<View>>>,
}

impl KeptPage {
    pub fn new(mapping: &Mapping) -> Self {
        Self {
            page: Cell::new(NonNull::from(&BLANK_PAGE)),
            views: mapping.views.clone(),
        }
    }

    /// None, with nothing changed, if the file has no such page.
    pub fn turn_to(&self, mapping: &Mapping, number: u32) -> Option<()> {
        assert!(Rc::ptr_eq(&self.views, &mapping.views));
        self.page.set(mapping.page(number)?.into());
        Some(())
    }

    #[inline(always)]
    pub fn get(&self) -> &Page {
        // SAFETY: it is the blank page, or lies inside one of the views.
        unsafe { self.page.get().as_ref() }
    }
}

/// One mapping of the file, from its start.
struct View {
    /// Stands first, so that it is dropped before the memory is unmapped.
    guard: Guard,
    map: MmapRaw,
}

impl View {
    fn new(file: &File, bytes: usize) -> io::Result<Self> {
        let map = MmapOptions::new().len(bytes).map_raw(file)?;
        // Read-ahead would bring in large folios, of which one written word dirties the whole.
        map.advise(memmap2::Advice::Random)?;
        let guard = Guard::new(map.as_ptr(), bytes)?;
        Ok(Self { guard, map })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::Ordering::Relaxed;

    #[test]
    fn a_page_that_was_borrowed_stays_valid_as_the_file_outgrows_its_view() {
        let mapping = Mapping::new(tempfile::tempfile().unwrap(), 2).unwrap();
        assert!(mapping.page(0).is_none());
        assert_eq!(mapping.extend(0, 1).unwrap(), 1);
        let early = mapping.page(0).unwrap();

        assert_eq!(mapping.extend(1, 9).unwrap(), 9);
        assert_eq!(mapping.views.borrow().len(), 2);
        early[5].store(7, Relaxed);
        assert_eq!(mapping.page(0).unwrap()[5].load(Relaxed), 7);
        assert!(mapping.page(8).is_some());
        assert!(mapping.page(9).is_none());
    }

    #[test]
    fn a_kept_page_stays_valid_as_the_file_grows_and_the_mapping_goes() {
        let mapping = Mapping::new(tempfile::tempfile().unwrap(), 2).unwrap();
        let kept = KeptPage::new(&mapping);
        assert!(kept.turn_to(&mapping, 1).is_none());
        assert!(std::ptr::eq(kept.get(), &BLANK_PAGE));

        mapping.extend(0, 2).unwrap();
        kept.turn_to(&mapping, 1).unwrap();
        mapping.extend(2, 9).unwrap();
        mapping.page(1).unwrap()[5].store(7, Relaxed);
        drop(mapping);
        assert_eq!(kept.get()[5].load(Relaxed), 7);
    }

    #[test]
    fn the_first_page_is_the_blank_page_whenever_the_file_is_empty() {
        let mapping = Mapping::new(tempfile::tempfile().unwrap(), 2).unwrap();
        assert!(std::ptr::eq(mapping.first_page(), &BLANK_PAGE));
        mapping.extend(0, 1).unwrap();
        assert!(std::ptr::eq(mapping.first_page(), mapping.page(0).unwrap()));
        mapping.file().set_len(0).unwrap();
        mapping.measure().unwrap();
        assert!(std::ptr::eq(mapping.first_page(), &BLANK_PAGE));
    }

    #[test]
    fn appended_zeroes_reach_the_length_and_touch_nothing_before() {
        let mapping = Mapping::new(tempfile::tempfile().unwrap(), 64).unwrap();
        mapping.extend(0, 1).unwrap();
        let word = &mapping.page(0).unwrap()[0];
        word.store(7, Relaxed);
        mapping.append_zeroes(41 * PAGE_BYTES as u64).unwrap();
        assert_eq!(mapping.measure().unwrap(), 41);
        assert_eq!(word.load(Relaxed), 7);
    }
}
