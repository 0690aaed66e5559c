//! What a site remembers of the current request, for the sake of its reads and of tests.

use super::Site;
use crate::data::Data;
use crate::store::Kind;
use std::cell::{Cell, RefCell};

const MAX_OWN_KEYS: usize = 256;
const MAX_POSTPONED: usize = 10_000;
const MAX_MESSAGES_NOTED: usize = 10_000;

#[derive(Default)]
pub(super) struct Memory {
    /// False once there are too many to note, and in a script until it asks for them.
    is_noting_keys: Cell<bool>,
    own_keys: RefCell<OwnKeys>,
    postponed: RefCell<Vec<(Kind, Vec<u8>)>>,
    /// Only with `tally.testing`.
    messages: RefCell<Vec<Data>>,
}

/// The keys that the request has changed, so that a cached list can show its own changes.
#[derive(Default)]
pub struct OwnKeys {
    /// One after another. Its room is kept from request to request.
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Changes from before this moment are not among the keys. It counts as the caller of [`Site::own_keys`] does.
    pub complete_since: u64,
}

impl OwnKeys {
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let starts = [0].iter().chain(&self.ends);
        starts
            .zip(&self.ends)
            .map(|(&start, &end)| &self.bytes[start..end])
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }
}

impl Memory {
    pub fn new(is_web: bool) -> Self {
        Self {
            is_noting_keys: Cell::new(is_web),
            ..Self::default()
        }
    }
}

impl Site {
    /// Notes that this request has changed a key. In a long loop it soon costs one test and no more.
    #[inline(always)]
    pub fn note_own_key(&self, key: &[u8]) {
        if self.request.is_noting_keys.get() {
            self.add_own_key(key);
        }
    }

    #[cold]
    #[inline(never)]
    fn add_own_key(&self, key: &[u8]) {
        let mut own = self.request.own_keys.borrow_mut();
        own.bytes.extend_from_slice(key);
        let end = own.bytes.len();
        own.ends.push(end);
        self.request
            .is_noting_keys
            .set(own.ends.len() < MAX_OWN_KEYS);
    }

    /// Gives `read` the keys that this request has changed. If some were not noted, it starts afresh from `now`.
    pub fn own_keys<T>(&self, now: impl FnOnce() -> u64, read: impl FnOnce(&OwnKeys) -> T) -> T {
        let mut own = self.request.own_keys.borrow_mut();
        if !self.request.is_noting_keys.replace(true) {
            own.clear();
            own.complete_since = now();
        }
        read(&own)
    }

    /// Leaves a read for after the response. `what` means something to the feature whose kind of delta this is.
    pub fn postpone(&self, kind: Kind, what: Vec<u8>) {
        let mut postponed = self.request.postponed.borrow_mut();
        if postponed.len() < MAX_POSTPONED {
            postponed.push((kind, what));
        }
    }

    #[inline]
    pub fn has_postponed(&self) -> bool {
        !self.request.postponed.borrow().is_empty()
    }

    pub fn take_postponed(&self, kind: Kind) -> Vec<Vec<u8>> {
        let mut postponed = self.request.postponed.borrow_mut();
        let of_kind = postponed.extract_if(.., |(other, _)| *other == kind);
        of_kind.map(|(_, what)| what).collect()
    }

    /// Notes a queued message for `Tally\Testing::sent()`.
    pub fn note_message(&self, message: impl FnOnce() -> Data) {
        let mut messages = self.request.messages.borrow_mut();
        if self.settings.testing && messages.len() < MAX_MESSAGES_NOTED {
            messages.push(message());
        }
    }

    pub fn noted_messages(&self) -> Vec<Data> {
        self.request.messages.borrow().clone()
    }

    #[cold]
    pub(super) fn forget_messages(&self) {
        self.request.messages.take();
    }

    /// A script goes on seeing its own changes after a tick.
    #[inline]
    pub(crate) fn forget_request(&self) {
        self.request.postponed.borrow_mut().clear();
        if self.runtime.is_web {
            let mut own = self.request.own_keys.borrow_mut();
            own.clear();
            own.complete_since = 0;
            self.request.is_noting_keys.set(true);
        }
    }
}
