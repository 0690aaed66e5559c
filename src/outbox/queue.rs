//! The outbox. A mail is a blob and a record of its progress, in the shard of whatever decided to send it,
//! so that deciding and queueing are one step.

use super::kind;
use super::slot;
use super::{Mail, Progress};
use crate::crash_point;
use crate::error::{Error, Result};
use crate::site::Site;
use crate::store::{Fate, Key, Step, with_bytes};
use std::collections::BTreeMap;

// The tags of a mail's other records.
const PROGRESS: u32 = 0;
const REASON: u32 = 1;
const MOST_REASON_BYTES: usize = 500;

/// A mail in the outbox, without its text.
#[derive(Clone, Copy)]
pub struct Queued {
    pub id: u64,
    pub progress: Progress,
    shard: usize,
}

/// Queues a mail as part of a step. One that is already in this shard stays as it is.
pub fn queue(site: &Site, step: &mut Step, mail: &Mail) -> Result<()> {
    queue_with(site, step, mail, Progress::default())
}

fn queue_with(site: &Site, step: &mut Step, mail: &Mail, progress: Progress) -> Result<()> {
    let id = mail.id.to_le_bytes();
    let key = step.key(&id);
    if step.blob(kind::MAIL, key)?.is_none() {
        step.remove_all(kind::MAIL, key)?; // Only a power cut leaves anything here.
        step.insert_blob(kind::MAIL, key, Fate::Kept, &mail.encode())?;
        step.insert(
            kind::MAIL,
            key,
            PROGRESS,
            Fate::Kept,
            &progress.of(mail).words(),
        )?;
    }
    site.store.make_due(slot::DELIVER_AT);
    site.owe(slot::DELIVERING);
    crash_point!("mail-queued");
    Ok(())
}

/// Queues a mail in a step of its own. Doing so again before it is sent changes nothing.
pub fn queue_alone(site: &Site, mail: &Mail, progress: Progress) -> Result<()> {
    site.store.step(mail.id as usize, |step| {
        queue_with(site, step, mail, progress)
    })
}

/// Every mail, oldest first, from the shards that can be locked.
pub fn list(site: &Site) -> Vec<Queued> {
    let mut mails = Vec::new();
    for shard in site.store.shards_with(kind::MAIL) {
        match site.store.step(shard, |step| list_shard(step, shard)) {
            Ok(found) => mails.extend(found),
            Err(error) => site.fault(&error),
        }
    }
    mails.sort_by_key(|queued| queued.progress.queued_at);
    mails
}

/// Also clears away what a removal that was killed has left.
fn list_shard(step: &mut Step, shard: usize) -> Result<Vec<Queued>> {
    let mut by_id = BTreeMap::<Vec<u8>, Progress>::new();
    for record in step.all(kind::MAIL)? {
        let progress = by_id.entry(record.key()).or_default();
        if record.tag() == PROGRESS {
            *progress = Progress::read(record);
        }
    }
    let mut mails = Vec::new();
    for (id, mut progress) in by_id {
        let key = step.key(&id);
        if progress.recipients == 0
            && let Some(mail) = read_mail(step, key)?
        {
            progress = progress.of(&mail);
        }
        match <[u8; 8]>::try_from(&id[..]) {
            Ok(id) if !progress.is_done() => mails.push(Queued {
                id: u64::from_le_bytes(id),
                progress,
                shard,
            }),
            _ => step.remove_all(kind::MAIL, key)?,
        }
    }
    Ok(mails)
}

fn read_mail(step: &Step, key: Key) -> Result<Option<Mail>> {
    let bytes = step.blob(kind::MAIL, key)?;
    Ok(bytes.and_then(|bytes| Mail::decode(&bytes)))
}

impl Queued {
    /// Runs `work` with the mail's key, in its shard.
    fn step<T>(&self, site: &Site, mut work: impl FnMut(&mut Step, Key) -> Result<T>) -> Result<T> {
        let id = self.id.to_le_bytes();
        site.store
            .step(self.shard, |step| work(step, step.key(&id)))
    }

    /// None if it has left the outbox since it was listed, or if a power cut has taken part of it.
    pub fn mail(&self, site: &Site) -> Result<Option<Mail>> {
        let mut is_broken = false;
        let mail = self.step(site, |step, key| {
            let mail = read_mail(step, key)?;
            if mail.is_none() {
                let progress = step.find(kind::MAIL, key, PROGRESS)?.map(Progress::read);
                is_broken = progress.is_some_and(|progress| !progress.is_done());
                step.remove_all(kind::MAIL, key)?;
            }
            Ok(mail)
        })?;
        if is_broken {
            let loss =
                "a mail in the outbox was not whole, as after a power cut, and could not be sent";
            site.fault(&Error::Loss(loss.into()));
        }
        Ok(mail)
    }

    /// What the server last said against it. Empty if nothing.
    pub fn reason(&self, site: &Site) -> Result<String> {
        self.step(site, |step, key| {
            let record = step.find(kind::MAIL, key, REASON)?;
            let bytes = record
                .map(|record| record.copy().bytes(0))
                .unwrap_or_default();
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        })
    }

    /// Writes back the progress and a new reason, or removes the mail once every recipient has it.
    pub fn save(&self, site: &Site, reason: Option<&str>) -> Result<()> {
        if self.progress.is_done() {
            return self.remove(site);
        }
        self.step(site, |step, key| {
            if step.with_key(key)?.is_empty() {
                return Ok(());
            }
            step.replace(
                kind::MAIL,
                key,
                PROGRESS,
                Fate::Kept,
                &self.progress.words(),
            )?;
            step.commit()?; // The progress must be kept even if there is no room for the reason.
            if let Some(reason) = reason {
                let start = &reason[..reason.floor_char_boundary(MOST_REASON_BYTES)];
                step.replace(
                    kind::MAIL,
                    key,
                    REASON,
                    Fate::Kept,
                    &with_bytes(&[], start.as_bytes()),
                )?;
            }
            Ok(())
        })
    }

    /// The mail is first marked as done, so that what a kill leaves of it is not taken for a loss.
    pub fn remove(&self, site: &Site) -> Result<()> {
        let done = Progress {
            sent: u32::MAX,
            ..self.progress
        };
        self.step(site, |step, key| {
            if let Some(record) = step.find(kind::MAIL, key, PROGRESS)? {
                for (index, word) in done.words().into_iter().enumerate() {
                    step.set_word(record, index, word);
                }
                step.commit()?;
            }
            step.remove_all(kind::MAIL, key)
        })
    }

    /// Makes the mail due now, for those who refused it too.
    pub fn retry(&mut self, site: &Site) -> Result<()> {
        self.progress = Progress {
            next_try: 0,
            attempts: 0,
            refused: 0,
            is_blocked: false,
            ..self.progress
        };
        self.save(site, None)?;
        site.store.make_due(slot::DELIVER_AT);
        Ok(())
    }
}
