//! Digests on one host, against a model.

use super::{TASK, notify_or_hold};
use crate::db::WaitBudget;
use crate::features::limits::{self, Rule};
use crate::features::notify::notify;
use crate::outbox::kind::DIGEST;
use crate::outbox::tests::{mail_site, new_mail};
use crate::outbox::{MAX_BODY_BYTES, Message, queue};
use crate::settings::Recipient;
use crate::site::{Site, last_start};
use crate::sys::clock::Clock;
use crate::testing::for_seeds;
use crate::time::Seconds;

fn pass(site: &Site, seconds: i64) {
    site.set_clock(Clock::frozen_at(site.now() + Seconds(seconds)));
}

fn keep_house(site: &Site) {
    if (TASK.is_due)(site) {
        (TASK.run)(site, WaitBudget::Full, last_start(WaitBudget::Full)).unwrap();
    }
}

/// Empties the outbox.
fn subjects(site: &Site) -> Vec<String> {
    let take = |queued: queue::Queued| {
        let subject = queued.message(site).unwrap().unwrap().subject;
        queued.remove(site).unwrap();
        subject
    };
    queue::list_all(site).into_iter().map(take).collect()
}

fn with_count(subject: &str, others: u64) -> String {
    match others {
        0 => subject.into(),
        _ => format!("{subject} (+{others} more)"),
    }
}

#[test]
fn the_last_held_call_goes_as_soon_as_the_limit_allows_and_counts_against_it() {
    for_seeds(20, |rng| {
        let site = mail_site();
        let rule = Rule::new(rng.i64(1..4), rng.i64(1..100), 1).unwrap();
        let mut sent_at = Vec::new();
        let mut held = 0;
        let mut last_word = None;
        for number in 0..300 {
            pass(&site, rng.i64(0..8));
            sent_at.retain(|&time| time + rule.period > site.now());
            let is_free = sent_at.len() < rule.limit as usize;
            let mut expected = None;
            if rng.bool() {
                keep_house(&site);
                if is_free && let Some(subject) = last_word.as_deref() {
                    expected = Some(with_count(subject, held - 1));
                }
            } else {
                let message = new_mail(&site, &number.to_string());
                let has_digest = rng.u8(..5) != 0;
                let call = if has_digest { notify_or_hold } else { notify };
                assert_eq!(call(&site, b"key", rule, &message, None), Ok(is_free));
                expected = is_free.then(|| with_count(&message.subject, held));
                held += 1;
                last_word = has_digest.then_some(message.subject).or(last_word);
            }
            assert_eq!(subjects(&site), expected.as_slice());
            if expected.is_some() {
                sent_at.push(site.now());
                held = 0;
                last_word = None;
            }
        }
    });
}

#[test]
fn the_longest_messages_replace_each_other_and_go_through_a_long_log() {
    let site = mail_site();
    let rule = Rule::new(9, 100, 1).unwrap();
    let to = [
        Recipient::Address("ann@example.org".parse().unwrap()),
        Recipient::Webhook("ops".into()),
    ];
    for number in 0..80 {
        let message = Message::new(&site, &to, &[b's'; 2000], &vec![number; MAX_BODY_BYTES]);
        notify_or_hold(&site, &[b'k'; 200], rule, &message, None).unwrap();
        pass(&site, 4);
        keep_house(&site);
    }
    pass(&site, 100);
    keep_house(&site);
    let newest = queue::list(&site, crate::outbox::Channel::Mail)
        .pop()
        .unwrap();
    assert_eq!(
        newest.message(&site).unwrap().unwrap().body,
        vec![79; MAX_BODY_BYTES]
    );
    assert!(!site.store.holds(DIGEST));
    assert_eq!(site.store.get(crate::site::slot::FAULTS), 0);
}

#[test]
fn any_number_of_held_calls_take_the_records_of_one_and_a_reset_takes_those() {
    let site = mail_site();
    let rule = Rule::new(1, 60, 1).unwrap();
    for number in 0..2000 {
        notify_or_hold(
            &site,
            b"key",
            rule,
            &new_mail(&site, &number.to_string()),
            None,
        )
        .unwrap();
    }
    assert_eq!(site.store.copies(DIGEST).unwrap().len(), 2);
    limits::reset(&site, b"key", None).unwrap();
    assert!(!site.store.holds(DIGEST));
}

#[test]
fn a_digest_goes_within_a_period_of_the_clock_stepping_back() {
    let site = mail_site();
    let rule = Rule::new(1, 600, 1).unwrap();
    for subject in ["first", "held"] {
        notify_or_hold(&site, b"key", rule, &new_mail(&site, subject), None).unwrap();
    }
    assert_eq!(subjects(&site), ["first"]);
    pass(&site, -86_400);
    keep_house(&site);
    pass(&site, 600);
    keep_house(&site);
    assert_eq!(subjects(&site), ["held"]);
}
