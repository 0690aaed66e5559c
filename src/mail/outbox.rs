//! The outbox. A mail is a blob and a record of its progress, in the shard of whatever decided to send it,
//! so that deciding and queueing are one step.

use super::Mail;
use crate::crash_point;
use crate::error::Result;
use crate::site::Site;
use crate::store::{Fate, Kind, Slot, Step, halves, pair, with_bytes};

const PROGRESS: u32 = 0;
const REASON: u32 = 1;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress {
    pub next_try: i64,
    pub attempts: u64,
    /// One bit for each recipient.
    pub sent: u32,
    pub refused: u32,
}

impl Progress {
    fn words(self) -> [u64; 3] {
        [
            self.next_try as u64,
            self.attempts,
            pair(self.sent, self.refused),
        ]
    }
}

pub struct Queued {
    pub mail: Mail,
    pub progress: Progress,
    /// What the server last said against it.
    pub reason: String,
    shard: usize,
}

/// Queues a mail as part of a step. One that is already in this shard stays as it is.
pub fn queue(site: &Site, step: &mut Step, mail: &Mail) -> Result<()> {
    queue_with(site, step, mail, Progress::default())
}

fn queue_with(site: &Site, step: &mut Step, mail: &Mail, progress: Progress) -> Result<()> {
    let id = mail.id.to_le_bytes();
    let key = step.key(&id);
    if step.blob(Kind::Mail, key)?.is_none() {
        step.remove_all(Kind::Mail, key)?; // Only a power cut leaves anything here.
        step.insert_blob(Kind::Mail, key, Fate::Kept, &mail.encode())?;
        step.insert(Kind::Mail, key, PROGRESS, Fate::Kept, &progress.words())?;
    }
    site.store.set(Slot::MailAt, 0);
    site.has_queued_mail.set(true);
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
    for shard in site.store.shards_with(Kind::Mail) {
        match site.store.step(shard, |step| list_shard(step, shard)) {
            Ok(found) => mails.extend(found),
            Err(error) => site.fault(&error),
        }
    }
    mails.sort_by_key(|queued| queued.mail.time);
    mails
}

/// Also clears away parts of mails that are not whole: left by a removal that was killed, or by a power cut.
fn list_shard(step: &mut Step, shard: usize) -> Result<Vec<Queued>> {
    let ids: std::collections::BTreeSet<_> = step
        .all(Kind::Mail)?
        .iter()
        .map(|record| record.key())
        .collect();
    let mut mails = Vec::new();
    for id in ids {
        let key = step.key(&id);
        let mail = step
            .blob(Kind::Mail, key)?
            .and_then(|bytes| Mail::decode(&bytes));
        let Some(mail) = mail else {
            step.remove_all(Kind::Mail, key)?;
            continue;
        };
        let record = step.find(Kind::Mail, key, PROGRESS)?;
        let word = |index| record.map_or(0, |record| record.get(index));
        let (sent, refused) = halves(word(2));
        let progress = Progress {
            next_try: word(0) as i64,
            attempts: word(1),
            sent,
            refused,
        };
        let reason = step
            .find(Kind::Mail, key, REASON)?
            .map(|record| record.copy().bytes(0))
            .unwrap_or_default();
        mails.push(Queued {
            mail,
            progress,
            reason: String::from_utf8_lossy(&reason).into_owned(),
            shard,
        });
    }
    Ok(mails)
}

impl Queued {
    /// The recipients whose bits are set, with their positions.
    pub fn recipients(&self, bits: u32) -> Vec<(usize, String)> {
        self.mail
            .to
            .iter()
            .cloned()
            .enumerate()
            .take(32)
            .filter(|(position, _)| bits >> position & 1 == 1)
            .collect()
    }

    pub fn waiting(&self) -> Vec<(usize, String)> {
        self.recipients(!(self.progress.sent | self.progress.refused))
    }

    /// Writes back the progress, or removes the mail once every recipient has it.
    pub fn save(&self, site: &Site) -> Result<()> {
        if self.recipients(!self.progress.sent).is_empty() {
            return self.remove(site);
        }
        let id = self.mail.id.to_le_bytes();
        site.store.step(self.shard, |step| {
            let key = step.key(&id);
            if !step.with_key(key)?.is_empty() {
                step.replace(
                    Kind::Mail,
                    key,
                    PROGRESS,
                    Fate::Kept,
                    &self.progress.words(),
                )?;
                step.commit()?; // The progress must be kept even if there is no room for the reason.
                let reason = &self.reason.as_bytes()[..self.reason.floor_char_boundary(500)];
                step.replace(
                    Kind::Mail,
                    key,
                    REASON,
                    Fate::Kept,
                    &with_bytes(&[], reason),
                )?;
            }
            Ok(())
        })
    }

    pub fn remove(&self, site: &Site) -> Result<()> {
        let id = self.mail.id.to_le_bytes();
        site.store.step(self.shard, |step| {
            step.remove_all(Kind::Mail, step.key(&id))
        })
    }

    /// Makes the mail due now, for those who refused it too.
    pub fn retry(&mut self, site: &Site) -> Result<()> {
        self.progress = Progress {
            sent: self.progress.sent,
            ..Progress::default()
        };
        self.save(site)?;
        site.store.set(Slot::MailAt, 0);
        Ok(())
    }
}
