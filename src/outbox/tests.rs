//! Delivery from the outbox, through a real `sendmail_path` that writes each mail to a file.

use super::kind::MAIL;
use super::queue::{self, Contents, PROGRESS_TAG};
use super::{Backlog, Channel, Delivery, Message, Occasion, Progress, deliver};
use crate::db::WaitBudget;
use crate::settings::Recipient;
use crate::site::Site;
use crate::store::{Lifetime, RecordCopy, SHARDS};
use crate::sys::clock::{Clock, Deadline};
use crate::testing::{SENDMAIL, TestSite, for_seeds};
use crate::time::{Seconds, UnixTime};
use std::time::Duration;

const START: UnixTime = UnixTime(1_800_000_000);
/// No mail decodes from this: its first number never ends.
pub const UNKNOWN_BYTES: &[u8] = &[0xff; 24];

// Exit codes of sendmail.
const NO_SUCH_USER: u8 = 67;
const BAD_DATA: u8 = 65;
const UNAVAILABLE: u8 = 69;

pub fn mail_site() -> TestSite {
    let site = TestSite::new(&[("mail_from", "shop@example.org")]);
    site.set_clock(Clock::frozen_at(START));
    take_mail(&site);
    site
}

fn take_mail(site: &Site) {
    let file = site.folder.path.join("mail");
    SENDMAIL.set(format!("cat >> '{}'", file.display()));
}

fn answer_with(code: u8) {
    SENDMAIL.set(format!("cat > /dev/null; exit {code}"));
}

pub fn new_mail(site: &Site, subject: &str) -> Message {
    let to = [Recipient::Address("ann@example.org".parse().unwrap())];
    Message::new(site, &to, subject.as_bytes(), b"Text")
}

pub fn queue_mail(site: &Site, subject: &str) {
    queue::queue_alone(
        site,
        Channel::Mail,
        &new_mail(site, subject),
        Progress::default(),
    )
    .unwrap();
}

/// Queues what a newer release might, with or without a record of progress.
pub fn queue_unknown(site: &Site, id: u64, progress: Option<&[u64]>) {
    let key = id.to_le_bytes();
    let queued = site.store.step(id as usize % SHARDS, |step| {
        step.insert_blob(MAIL, step.key(&key), Lifetime::Kept, UNKNOWN_BYTES)?;
        if let Some(value) = progress {
            step.insert(MAIL, step.key(&key), PROGRESS_TAG, Lifetime::Kept, value)?;
        }
        Ok(())
    });
    queued.unwrap();
}

fn deliver_now(site: &Site, occasion: Occasion) -> Delivery {
    let last_start = Deadline::after(Duration::from_secs(60));
    deliver(site, WaitBudget::Full, occasion, last_start)
}

/// In alphabetical order.
fn subjects_received(site: &Site) -> Vec<String> {
    let text = std::fs::read_to_string(site.folder.path.join("mail")).unwrap_or_default();
    let subjects = text
        .lines()
        .filter_map(|line| line.strip_prefix("Subject: "));
    let mut subjects: Vec<String> = subjects.map(String::from).collect();
    subjects.sort();
    subjects
}

fn records(site: &Site) -> Vec<(Vec<u8>, u32, Vec<u64>)> {
    let parts = |copy: RecordCopy| (copy.key, copy.tag, copy.value);
    let copies = site.store.copies(MAIL).unwrap();
    let mut records: Vec<_> = copies.into_iter().map(parts).collect();
    records.sort();
    records
}

#[test]
fn every_mail_arrives_once_whatever_the_server_says_on_the_way() {
    for_seeds(6, |rng| {
        let site = mail_site();
        let mut subjects = Vec::new();
        for round in 0..10 {
            for number in 0..rng.usize(..3) {
                let subject = format!("{round}.{number}");
                queue_mail(&site, &subject);
                subjects.push(subject);
            }
            match rng.usize(..3) {
                0 => answer_with(UNAVAILABLE),
                1 => answer_with(BAD_DATA),
                _ => take_mail(&site),
            }
            deliver_now(&site, Occasion::Due);
            let waiting = Backlog::of(&site, Channel::Mail).waiting;
            assert_eq!(subjects_received(&site).len() + waiting, subjects.len());
            site.set_clock(Clock::frozen_at(site.now() + Seconds(rng.i64(0..200))));
        }
        take_mail(&site);
        site.set_clock(Clock::frozen_at(site.now() + Seconds::HOUR));
        deliver_now(&site, Occasion::Due);
        assert_eq!(subjects_received(&site), subjects);
        assert_eq!(records(&site), []);
    });
}

#[test]
fn a_mail_that_is_refused_for_good_is_kept_and_goes_when_it_is_retried() {
    let site = mail_site();
    queue_mail(&site, "refused");
    answer_with(NO_SUCH_USER);
    assert_eq!(deliver_now(&site, Occasion::Due).refused, 1);

    take_mail(&site);
    assert_eq!(deliver_now(&site, Occasion::Asked).sent, 0);
    assert_eq!(Backlog::of(&site, Channel::Mail).refused, 1);

    queue::list_all(&site)[0].retry(&site).unwrap();
    deliver_now(&site, Occasion::Due);
    assert_eq!(subjects_received(&site), ["refused"]);
}

#[test]
fn a_server_that_has_just_failed_is_tried_only_when_somebody_asks() {
    let site = mail_site();
    queue_mail(&site, "waiting");
    answer_with(UNAVAILABLE);
    assert!(deliver_now(&site, Occasion::Due).error.is_some());

    take_mail(&site);
    assert_eq!(deliver_now(&site, Occasion::Due).sent, 0);
    assert_eq!(deliver_now(&site, Occasion::Asked).sent, 1);
}

#[test]
fn what_a_newer_release_has_queued_is_left_as_it_is_and_holds_up_no_mail() {
    let site = mail_site();
    queue_unknown(&site, 1, None);
    queue_unknown(&site, 2, Some(&[0, 0, 0]));
    queue_unknown(&site, 3, Some(&[0, 0, 0, 1, 0, 77]));
    let before = records(&site);

    queue_mail(&site, "ours");
    deliver_now(&site, Occasion::Asked);

    assert_eq!(subjects_received(&site), ["ours"]);
    assert_eq!(records(&site), before);
    for queued in queue::list_all(&site) {
        assert!(matches!(queued.contents(&site), Ok(Contents::Unknown)));
    }
    assert!(!super::is_due(&site));
    let backlog = Backlog::of(&site, Channel::Mail);
    assert_eq!(backlog.waiting + backlog.unknown, 3);
}

#[test]
fn the_longest_message_is_queued_for_both_channels_in_one_step() {
    let site = mail_site();
    let mut to = vec![Recipient::Address("ann@example.org".parse().unwrap())];
    to.push(Recipient::Webhook("ops".into()));
    for (given, kept_for_webhooks) in [
        (60_000, 60_000),
        (super::MAX_BODY_BYTES, 4096 + "… (cut)".len()),
    ] {
        let message = Message::new(&site, &to, &[b's'; 2000], &vec![b'b'; given]);
        site.store
            .step(0, |step| queue::queue(&site, step, &message))
            .unwrap();
        for (channel, recipient, length) in [
            (Channel::Mail, "ann@example.org", given),
            (Channel::Webhooks, "@ops", kept_for_webhooks),
        ] {
            let queued = queue::list(&site, channel)[0];
            let copy = queued.message(&site).unwrap().unwrap();
            assert_eq!((copy.id, copy.body.len()), (message.id, length));
            assert_eq!(copy.to, [recipient]);
            queued.remove(&site).unwrap();
        }
    }
}
