//! What a site remembers of the current request, for the sake of its reads and of tests.

use super::{Site, slot};
use crate::data::Data;
use crate::db::WaitBudget;
use crate::error::Result;
use crate::store::Kind;
use std::cell::{Cell, RefCell};

const MAX_OWN_KEYS: usize = 256;
const MAX_POSTPONED_QUERIES: usize = 100;
const MAX_POSTPONED_KEYS: usize = 10_000;
const MAX_MESSAGES_NOTED: usize = 10_000;

#[derive(Default)]
pub(super) struct Memory {
    /// False once there are too many to note, and in a script until it reads a list.
    is_noting_keys: Cell<bool>,
    own_keys: RefCell<OwnKeys>,
    postponed: RefCell<Vec<Postponed>>,
    /// Only with `tally.testing`.
    messages: RefCell<Vec<Data>>,
}

/// The keys that the request has changed, so that a cached list can show its own changes.
#[derive(Default)]
struct OwnKeys {
    /// One after another. Its room is kept from request to request.
    bytes: Vec<u8>,
    /// The kind of each key's delta, and where the key ends.
    ends: Vec<(Kind, usize)>,
    /// How many memos had been begun when the noting began. Earlier changes are not among the keys.
    noted_since: u64,
}

impl OwnKeys {
    fn start_afresh(&mut self, memos_begun: u64) {
        self.bytes.clear();
        self.ends.clear();
        self.noted_since = memos_begun;
    }
}

/// Refreshes cached entries. It is given an encoded query, and the keys that it is about.
pub type Refresh = fn(&Site, WaitBudget, &[u8], &[Vec<u8>]) -> Result<()>;

/// A refresh that is left for after the response.
pub struct Postponed {
    pub run: Refresh,
    pub query: Vec<u8>,
    pub keys: Vec<Vec<u8>>,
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
    /// Notes that this request has changed a key's delta. In a long loop it soon costs one test and no more.
    #[inline(always)]
    pub fn note_own_key(&self, kind: Kind, key: &[u8]) {
        if self.request.is_noting_keys.get() {
            self.add_own_key(kind, key);
        }
    }

    #[cold]
    #[inline(never)]
    fn add_own_key(&self, kind: Kind, key: &[u8]) {
        let mut own = self.request.own_keys.borrow_mut();
        own.bytes.extend_from_slice(key);
        let end = own.bytes.len();
        own.ends.push((kind, end));
        self.request
            .is_noting_keys
            .set(own.ends.len() < MAX_OWN_KEYS);
    }

    /// All that this request has changed since this many memos were begun is among its own keys. If it has had to stop
    /// noting them, it starts afresh now.
    pub fn own_keys_noted_since(&self) -> u64 {
        let mut own = self.request.own_keys.borrow_mut();
        if !self.request.is_noting_keys.replace(true) {
            own.start_afresh(self.store.get(slot::MEMOS_BEGUN));
        }
        own.noted_since
    }

    /// Those that this request has noted and that are `wanted`, each once.
    pub fn own_keys(&self, kind: Kind, wanted: impl Fn(&[u8]) -> bool) -> Vec<Vec<u8>> {
        let own = self.request.own_keys.borrow();
        let mut keys = Vec::new();
        let mut start = 0;
        for &(kind_of_key, end) in &own.ends {
            let key = &own.bytes[start..end];
            if kind_of_key == kind && wanted(key) {
                keys.push(key.to_vec());
            }
            start = end;
        }
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// Leaves a refresh for after the response. The keys of one query are refreshed together.
    pub fn postpone(&self, run: Refresh, query: Vec<u8>, key: &[u8]) {
        let mut all = self.request.postponed.borrow_mut();
        let is_the_same =
            |other: &&mut Postponed| std::ptr::fn_addr_eq(other.run, run) && other.query == query;
        if let Some(Postponed { keys, .. }) = all.iter_mut().find(is_the_same) {
            if keys.len() < MAX_POSTPONED_KEYS {
                keys.push(key.into());
            }
        } else if all.len() < MAX_POSTPONED_QUERIES {
            let keys = vec![key.into()];
            all.push(Postponed { run, query, keys });
        }
    }

    #[inline]
    pub fn has_postponed(&self) -> bool {
        !self.request.postponed.borrow().is_empty()
    }

    pub fn take_postponed(&self) -> Vec<Postponed> {
        self.request.postponed.take()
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
            own.start_afresh(0);
            self.request.is_noting_keys.set(true);
        }
    }
}
