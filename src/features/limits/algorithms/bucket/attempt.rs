//! An attempt on a token bucket, which has to share the store's room with other keys.

use super::Bucket;
use crate::error::Result;
use crate::features::limits::key::stored_key;
use crate::features::limits::kind;
use crate::features::limits::overflow::{self, Group, Members};
use crate::features::limits::tag::Tag;
use crate::features::limits::verdict::Verdict;
use crate::features::limits::window::Attempt;
use crate::site::Site;
use crate::store::{Key, Step};
use crate::time::UnixMillis;

impl Bucket {
    #[inline]
    pub fn attempt(self, site: &Site, key: &[u8]) -> Result<Verdict> {
        let key = stored_key(key);
        let key = site.store.key(&key);
        let verdict = site.store.step(key.shard(), |step| {
            let now = site.clock().now_millis();
            match step.find(kind::LIMIT, key, Tag::Bucket.number())? {
                Some(record) => self.admit(step, key, Some(record), now),
                None => self.admit_a_new_key(site, step, key, now),
            }
        })?;
        if verdict.degraded {
            overflow::report(site, self.group());
        }
        Ok(verdict.degraded_on_a_partial_store(site))
    }

    /// With no room for it, a key gets one burst in the time that the bucket takes to fill, which is never too much.
    #[inline(never)]
    fn admit_a_new_key<'a>(
        self,
        site: &'a Site,
        step: &mut Step<'a>,
        key: Key,
        now: UnixMillis,
    ) -> Result<Verdict> {
        let group = self.group();
        let attempt = Attempt::new(self.burst, group.period, self.cost);
        overflow::within_share(site, step, group, |step, share| {
            match share.by_the_sketch(step, key, attempt, now)? {
                Some(verdict) => Ok(verdict),
                None => self.admit(step, key, None, now),
            }
        })
    }

    fn group(self) -> Group<'static> {
        Group {
            members: Members::Buckets,
            period: self.time_to_fill(),
        }
    }
}
