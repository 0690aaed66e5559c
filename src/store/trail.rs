//! Trails: bookmarks for the keys that this process uses again and again.
//!
//! The place of a user's key may have come to lie inside another record, whose key was made to look like this one.
//! So a trail also holds the part of the record's check that never changes, which nobody can work out without the seed.

use super::bookmark::Bookmark;
use super::record::{CHECK, Record};
use super::step::Step;
use super::words::Word;
use super::{Kind, Store};
use crate::sys::mapping::Mapping;
use crate::time::UnixTime;
use std::cell::Cell;
use std::num::NonZero;

pub(super) const MAX_TRAILS: usize = 32;

/// Any hash of a key that the caller has at hand. It only chooses the trail, so it need not be secret, or even right.
pub type Hint = NonZero<u64>;

pub(super) struct Trail {
    /// None if it leads nowhere.
    hint: Cell<Option<Hint>>,
    laid_at: Cell<UnixTime>,
    bookmark: Bookmark,
    salt: Cell<u64>,
}

impl Trail {
    pub fn new(map: &Mapping) -> Self {
        Self {
            hint: Cell::new(None),
            laid_at: Cell::default(),
            bookmark: Bookmark::new(map),
            salt: Cell::new(0),
        }
    }
}

impl Store {
    #[inline(always)]
    pub fn has_trail(&self, hint: Hint) -> bool {
        self.trail(hint).hint.get() == Some(hint)
    }

    /// Like [`Self::fast_step`], for a hint that has a trail. One that turns out to lead to no such record is forgotten.
    #[inline(always)]
    pub fn fast_step_on_trail<T>(
        &self,
        form: (Kind, u32, usize),
        (key, hint): (&[u8], Hint),
        change: impl FnOnce(&mut Step, Record) -> Option<T>,
    ) -> Option<T> {
        let trail = self.trail(hint);
        let forget = || trail.hint.set(None);
        trail.bookmark.follow(
            self,
            form,
            key,
            #[inline(always)]
            |step, record| {
                if record.head[CHECK].get() != trail.salt.get().wrapping_add(record.sum()) {
                    forget();
                    return None;
                }
                change(step, record)
            },
            forget,
        )
    }

    /// Remembers where a record is. Each trail changes once a second at most, so keys that share one lose little.
    #[inline(always)]
    pub fn lay_trail(&self, form: (Kind, u32, usize), (key, hint): (&[u8], Hint), now: UnixTime) {
        if self.trail(hint).laid_at.get() != now {
            self.search_for_a_trail(form, key, hint, now);
        }
    }

    #[cold]
    #[inline(never)]
    fn search_for_a_trail(&self, form: (Kind, u32, usize), key: &[u8], hint: Hint, now: UnixTime) {
        let trail = self.trail(hint);
        let key = self.key(key);
        let found = self.fast_step(form, key, |step, record| {
            let salt = step.shard.salt(record.place, record.shape, key);
            trail.salt.set(salt);
            trail.bookmark.set(step, record)
        });
        trail.hint.set(found.map(|()| hint));
        trail.laid_at.set(now);
    }

    #[inline(always)]
    fn trail(&self, hint: Hint) -> &Trail {
        &self.trails[hint.get() as usize % MAX_TRAILS]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Lifetime;
    use crate::store::record::{LIFETIME, SHAPE};
    use crate::testing::TestSite;

    const KIND: Kind = Kind::numbered(2);
    const FORM: (Kind, u32, usize) = (KIND, 0, 1);
    const HINT: Hint = Hint::MIN;

    /// A site with the record `key`, and a trail to it, after a step has done something there.
    fn after(meanwhile: impl Fn(&mut Step, Record)) -> TestSite {
        let site = TestSite::new(&[]);
        let store = &site.store;
        let key = store.key(b"key");
        let record = store
            .step(key.shard(), |step| {
                step.insert(KIND, key, 0, Lifetime::Kept, &[1])
            })
            .unwrap();
        store.lay_trail(FORM, (b"key", HINT), site.now());
        store
            .step(key.shard(), |step| {
                meanwhile(step, record);
                Ok(())
            })
            .unwrap();
        site
    }

    fn leads_to(site: &TestSite, form: (Kind, u32, usize), key: &[u8]) -> bool {
        let follow = || {
            site.store
                .fast_step_on_trail(form, (key, HINT), |_, _| Some(()))
        };
        site.store.has_trail(HINT) && follow().is_some()
    }

    #[test]
    fn a_trail_leads_only_to_its_own_key_and_tag() {
        let changed = || after(|step, record| step.overwrite(record, &[2]));
        assert!(leads_to(&changed(), FORM, b"key"));
        assert!(!leads_to(&changed(), FORM, b"kez"));
        assert!(!leads_to(&changed(), FORM, b"key\0"));
        assert!(!leads_to(&changed(), (KIND, 1, 1), b"key"));
    }

    #[test]
    fn a_trail_ends_when_its_record_is_sealed_or_removed() {
        let sealed = after(|step, record| step.set_lifetime(record, Lifetime::Sealed(1)).unwrap());
        assert!(!leads_to(&sealed, FORM, b"key"));
        assert!(!sealed.store.has_trail(HINT));
        let removed = after(|step, record| step.remove(record));
        assert!(!leads_to(&removed, FORM, b"key"));
    }

    #[test]
    fn a_trail_ends_when_its_page_is_given_up_with_the_record_still_in_it() {
        let site = after(|step, record| {
            let store = step.shard.store;
            store.release_page(record.place.page()).unwrap();
        });
        assert!(!leads_to(&site, FORM, b"key"));
    }

    #[test]
    fn bytes_that_look_like_the_record_do_not_pass_for_it() {
        let site = after(|step, record| {
            let key_word = record.key[0].get();
            step.remove(record);
            step.commit().unwrap();
            record.head[SHAPE].put(record.shape.0);
            record.head[LIFETIME].put(Lifetime::Kept.word());
            record.key[0].put(key_word);
        });
        assert!(!leads_to(&site, FORM, b"key"));
    }

    #[test]
    fn a_trail_that_has_ended_is_laid_anew_in_the_next_second() {
        let site = after(|step, record| {
            step.set_lifetime(record, Lifetime::Sealed(1)).unwrap();
            step.insert(KIND, step.key(b"key"), 0, Lifetime::Kept, &[1])
                .unwrap();
        });
        site.store.lay_trail(FORM, (b"key", HINT), site.now());
        assert!(!leads_to(&site, FORM, b"key"));
        site.store
            .lay_trail(FORM, (b"key", HINT), UnixTime(site.now().0 + 1));
        assert!(leads_to(&site, FORM, b"key"));
    }
}
