//! The outbox in the store.
//!
//! A message is up to three things under one key, its id: a blob of the [`Message`], a record of its [`Progress`], and
//! a record of the reason that a server last gave against it. They lie in the shard of whatever decided to send the
//! message, so that deciding and queueing are one step. Each [`Channel`] has such a queue, in a kind of its own.

use super::channel::Channel;
use super::message::Message;
use super::progress::Progress;
use super::recipients::Recipients;
use super::slot;
use crate::crash_point;
use crate::error::{Error, Result};
use crate::site::Site;
use crate::store::{Fields, HasFields, Key, Kind, Lifetime, SHARDS, Step, Tail};
use std::collections::BTreeMap;

pub(super) const PROGRESS_TAG: u32 = 0;
const REASON_TAG: u32 = 1;
/// The one field of the reason's record.
const REASON: Tail = Tail::at(0);
const MAX_REASON_BYTES: usize = 500;

/// A message in the outbox, without its text.
#[derive(Clone, Copy)]
pub struct Queued {
    pub id: u64,
    pub channel: Channel,
    pub progress: Progress,
    shard: usize,
}

/// What the blob of a queued message holds.
pub enum Contents {
    Message(Message),
    /// It is whole, but not a message as this release knows them. The release that wrote it will send it.
    Unknown,
    /// It has left the outbox, or a power cut has taken part of it.
    Missing,
}

/// Queues a message in each of its channels, as part of a step. One that is already in this shard stays as it is.
pub fn queue(site: &Site, step: &mut Step, message: &Message) -> Result<()> {
    message.require_room(site)?;
    for (position, (channel, copy)) in message.copies_to_queue(site).iter().enumerate() {
        match queue_with(site, step, *channel, copy, Progress::default()) {
            // A webhook that has filled its queue must not cost the mail.
            Err(Error::Full(what)) if position > 0 => {
                site.store.notice(&format!(
                    "has no room left for {what}; a message went by mail alone"
                ));
                site.is_degraded.set(true);
            }
            queued => queued?,
        }
    }
    site.note_message(|| message.for_a_test());
    Ok(())
}

/// Queues a channel's copy of a message in a step of its own. Doing so again before it is sent changes nothing.
pub fn queue_alone(
    site: &Site,
    channel: Channel,
    message: &Message,
    progress: Progress,
) -> Result<()> {
    let shard = message.id as usize % SHARDS;
    site.store.step(shard, |step| {
        queue_with(site, step, channel, message, progress)
    })
}

fn queue_with(
    site: &Site,
    step: &mut Step,
    channel: Channel,
    message: &Message,
    progress: Progress,
) -> Result<()> {
    let kind = channel.kind();
    let id = message.id.to_le_bytes();
    let key = step.key(&id);
    if step.blob(kind, key)?.is_none() {
        step.remove_all(kind, key)?; // Only a power cut leaves anything here.
        step.insert_blob(kind, key, Lifetime::Kept, &message.encode_whole())?;
        let progress = progress.of(message).value();
        step.insert(kind, key, PROGRESS_TAG, Lifetime::Kept, &progress)?;
    }
    site.store.make_due(channel.timer());
    site.owe(slot::DELIVERING);
    crash_point!("mail-queued");
    Ok(())
}

/// The messages of both channels, oldest first.
pub fn list_all(site: &Site) -> Vec<Queued> {
    let mut messages = Channel::ALL.map(|channel| list(site, channel)).concat();
    messages.sort_by_key(|queued| queued.progress.queued_at);
    messages
}

/// A channel's messages, oldest first, from the shards that can be locked.
pub fn list(site: &Site, channel: Channel) -> Vec<Queued> {
    let mut messages = Vec::new();
    for shard in site.store.shards_with(channel.kind()) {
        match site
            .store
            .step(shard, |step| list_shard(step, channel, shard))
        {
            Ok(found) => messages.extend(found),
            Err(error) => site.fault(&error),
        }
    }
    messages.sort_by_key(|queued| queued.progress.queued_at);
    messages
}

/// Also clears away what a removal that was killed has left.
fn list_shard(step: &mut Step, channel: Channel, shard: usize) -> Result<Vec<Queued>> {
    let mut messages = Vec::new();
    for (id, mut progress) in progress_by_id(step, channel)? {
        let key = step.key(&id);
        // A record that is missing or short names no recipients, and so reads as done. The message itself decides.
        if progress.is_done() {
            let contents = read_contents(step, channel, key)?;
            if let Contents::Message(message) = &contents
                && progress.recipients.is_empty()
            {
                progress = progress.of(message);
            }
            if progress.is_done() && !matches!(contents, Contents::Unknown) {
                step.remove_all(channel.kind(), key)?;
                continue;
            }
        }
        messages.push(Queued {
            id: u64::from_le_bytes(id),
            channel,
            progress,
            shard,
        });
    }
    Ok(messages)
}

/// Every id that has any record in the shard. A key that is no id is a newer release's, and is passed over.
fn progress_by_id(step: &Step, channel: Channel) -> Result<BTreeMap<[u8; 8], Progress>> {
    let mut by_id = BTreeMap::new();
    for record in step.all(channel.kind())? {
        let Ok(id) = record.key().try_into() else {
            continue;
        };
        let progress = by_id.entry(id).or_default();
        if record.tag() == PROGRESS_TAG {
            *progress = Progress::read(record);
        }
    }
    Ok(by_id)
}

fn read_contents(step: &Step, channel: Channel, key: Key) -> Result<Contents> {
    let Some(bytes) = step.blob(channel.kind(), key)? else {
        return Ok(Contents::Missing);
    };
    Ok(Message::decode_whole(&bytes).map_or(Contents::Unknown, Contents::Message))
}

impl Queued {
    /// Runs `work` with the message's key, in its shard.
    fn step<T>(&self, site: &Site, mut work: impl FnMut(&mut Step, Key) -> Result<T>) -> Result<T> {
        let id = self.id.to_le_bytes();
        site.store
            .step(self.shard, |step| work(step, step.key(&id)))
    }

    /// Reads the message. One that is not whole is dropped, and reported unless it had been sent.
    pub fn contents(&self, site: &Site) -> Result<Contents> {
        let mut is_lost = false;
        let contents = self.step(site, |step, key| {
            let contents = read_contents(step, self.channel, key)?;
            if matches!(contents, Contents::Missing) {
                let record = step.find(self.channel.kind(), key, PROGRESS_TAG)?;
                is_lost = record.is_some_and(|record| !Progress::read(record).is_done());
                step.remove_all(self.channel.kind(), key)?;
            }
            Ok(contents)
        })?;
        if is_lost {
            let loss =
                "a mail in the outbox was not whole, as after a power cut, and could not be sent";
            site.fault(&Error::Loss(loss.into()));
        }
        Ok(contents)
    }

    /// Like [`Self::contents`], for a caller that passes over all that is not a message.
    pub fn message(&self, site: &Site) -> Result<Option<Message>> {
        match self.contents(site)? {
            Contents::Message(message) => Ok(Some(message)),
            Contents::Unknown | Contents::Missing => Ok(None),
        }
    }

    /// What the server last said against it. Empty if nothing.
    pub fn reason(&self, site: &Site) -> Result<String> {
        self.step(site, |step, key| {
            let Some(record) = step.find(self.channel.kind(), key, REASON_TAG)? else {
                return Ok(String::new());
            };
            Ok(String::from_utf8_lossy(&record.tail(REASON)).into_owned())
        })
    }

    /// Writes back the progress and a new reason, or removes the message once every recipient has it.
    pub fn save(&self, site: &Site, reason: Option<&str>) -> Result<()> {
        self.update(site, reason, |progress| *progress = self.progress)
    }

    /// Like [`Self::save`], for a change to the progress as it stands now. Others may be at work on other recipients.
    pub fn update(
        &self,
        site: &Site,
        reason: Option<&str>,
        change: impl Fn(&mut Progress),
    ) -> Result<()> {
        let kind = self.channel.kind();
        self.step(site, |step, key| {
            let was_dropped_meanwhile = !step.with_key(key)?.iter().any(|record| record.is(kind));
            if was_dropped_meanwhile {
                return Ok(());
            }
            let record = step.find(kind, key, PROGRESS_TAG)?;
            let stored = record
                .map(Progress::read)
                .filter(|stored| !stored.recipients.is_empty());
            let mut progress = stored.unwrap_or(self.progress);
            change(&mut progress);
            if progress.is_done() {
                return remove(step, kind, key, progress);
            }
            write_progress(step, kind, key, progress)?;
            step.commit()?; // The progress must be kept even if there is no room for the reason.
            if let Some(reason) = reason {
                write_reason(step, kind, key, reason)?;
            }
            Ok(())
        })
    }

    pub fn remove(&self, site: &Site) -> Result<()> {
        self.step(site, |step, key| {
            remove(step, self.channel.kind(), key, self.progress)
        })
    }

    /// Makes the message due now, for those who refused it too.
    pub fn retry(&mut self, site: &Site) -> Result<()> {
        self.update(site, None, Progress::start_again)?;
        self.progress.start_again();
        site.store.make_due(self.channel.timer());
        Ok(())
    }
}

/// The message is first noted as sent, so that what a kill leaves of it is not taken for a loss.
fn remove(step: &mut Step, kind: Kind, key: Key, progress: Progress) -> Result<()> {
    let done = Progress {
        sent: Recipients::EVERY,
        ..progress
    };
    if let Some(record) = step.find(kind, key, PROGRESS_TAG)? {
        done.write_field_by_field(step, record);
        step.commit()?;
    }
    step.remove_all(kind, key)
}

fn write_progress(step: &mut Step, kind: Kind, key: Key, progress: Progress) -> Result<()> {
    let value = progress.value();
    match step.find(kind, key, PROGRESS_TAG)? {
        // In place, which keeps any fields that a newer release has added.
        Some(record) if record.length() >= value.len() => step.overwrite(record, &value),
        _ => {
            step.replace(kind, key, PROGRESS_TAG, Lifetime::Kept, &value)?;
        }
    }
    Ok(())
}

fn write_reason(step: &mut Step, kind: Kind, key: Key, reason: &str) -> Result<()> {
    let start = &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)];
    let value = Fields::<0>::ZEROES.with_tail(REASON, start.as_bytes());
    step.replace(kind, key, REASON_TAG, Lifetime::Kept, &value)?;
    Ok(())
}
