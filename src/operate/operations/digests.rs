//! Digests, as items of `tally outbox`.

use crate::cluster::{self, shared_digest};
use crate::data;
use crate::data::Data;
use crate::db::WaitBudget;
use crate::error::Result;
use crate::outbox::digest::{self, Digest};
use crate::outbox::queue::Contents;
use crate::outbox::shown_id;
use crate::site::Site;
use crate::time::Seconds;

pub struct Held {
    /// It stays the same while calls are added. The message that goes out has another.
    pub id: u64,
    key: Vec<u8>,
    digest: Digest,
}

impl Held {
    pub fn all(site: &Site) -> impl Iterator<Item = Self> {
        digest::list(site).into_iter().map(|(key, digest)| Self {
            id: site.store.fingerprint(&key) >> 1,
            key,
            digest,
        })
    }

    /// As a queued message is shown. None if it has gone meanwhile.
    pub fn show(&self, site: &Site) -> Result<Option<Data>> {
        let key = site.store.key(&self.key);
        let contents = site
            .store
            .step(key.shard(), |step| match Digest::find(step, key)? {
                Some(digest) => digest.message(step, key),
                None => Ok(Contents::Missing),
            })?;
        let Contents::Message(message) = contents else {
            return Ok(None);
        };
        let wait = self.digest.free_at.since(site.now()).max(Seconds::ZERO);
        let reason = match self.digest.is_shared {
            true => format!("a digest of the cluster, which its limit allows in {wait} s"),
            false => format!(
                "a digest of {} held back, which its limit allows in {wait} s",
                self.digest.pending()
            ),
        };
        Ok(Some(data! {
            "id" => shown_id(self.id),
            "queued" => message.time,
            "subject" => message.subject,
            "waiting" => Data::list(message.to),
            "refused" => Data::List(Vec::new()),
            "attempts" => 0_u64,
            "reason" => reason,
        }))
    }

    pub fn discard(&self, site: &Site) -> Result<()> {
        if self.digest.is_shared && cluster::is_possible(site) {
            site.database(WaitBudget::Housekeeping, |db| {
                shared_digest::delete(db, cluster::value::name_of(&self.key))
            })?;
        }
        let key = site.store.key(&self.key);
        site.store
            .step(key.shard(), |step| digest::discard(step, key))
    }
}
