//! Operations on the outbox. Those that take an id act on every message if it is left out.

use super::digests::Held;
use crate::cluster::outbox::fetch_and_deliver;
use crate::data::Data;
use crate::db::WaitBudget;
use crate::declaration::{Context, Operation};
use crate::error::Result;
use crate::outbox::queue::{self, Contents, Queued};
use crate::outbox::{Message, Occasion, Recipients, send_trial, shown_id, webhook};
use crate::site::Site;
use crate::{data, operation};

pub const ALL: &[Operation] = &[
    operation!("notify", in_context send_test_message(recipient)),
    operation!("send_mail", send_all()),
    operation!("outbox", list(id)),
    operation!("outbox_stretch", stretch(skip, count)).for_pages(),
    operation!("outbox_retry", retry(id)),
    operation!("outbox_drop", discard(id)),
    operation!("queued_in_test", queued_in_test()).for_pages(),
];

const UNKNOWN: &str = "a newer Tally queued this mail";

#[derive(Clone, Copy)]
enum Action {
    List,
    Retry,
    Discard,
}

enum Item {
    Queued(Queued),
    Held(Held),
}

fn send_test_message(context: &mut Context, recipient: String) -> Result<Data> {
    let trials = send_trial(&context.worker.settings, context.worker.runtime, &recipient)?;
    if let Ok(site) = context.worker.existing_site() {
        let has_taken_it = |recipient: &str| {
            let mut own = trials.iter().filter(|trial| trial.recipient == recipient);
            own.any(|trial| trial.outcome.is_sent())
        };
        webhook::revive(site, has_taken_it)?;
    }
    Ok(Data::list(&trials))
}

fn queued_in_test(site: &Site) -> Result<Data> {
    site.settings.require_testing("Tally\\Testing")?;
    Ok(Data::List(site.noted_messages()))
}

/// Returns what went wrong, a line each.
fn send_all(site: &Site) -> Result<Data> {
    let delivery = fetch_and_deliver(site, WaitBudget::Full, Occasion::Asked);
    let mut complaints = Vec::new();
    if let Some(error) = delivery.error {
        complaints.push(error.to_string());
    }
    let unsent = delivery.refused + delivery.deferred;
    if unsent > 0 {
        complaints.push(format!(
            "{unsent} recipients did not take it; see `tally outbox`"
        ));
    }
    Ok(Data::list(complaints))
}

fn list(site: &Site, id: Option<String>) -> Result<Data> {
    act_on_each(site, items(site), id, Action::List)
}

/// One page of the list, and how long the whole is.
fn stretch(site: &Site, skip: i64, count: i64) -> Result<Data> {
    let all = items(site);
    let count_of_all = all.len();
    let stretch = all.into_iter().skip(skip as usize).take(count as usize);
    let rows = act_on_each(site, stretch, None, Action::List)?;
    Ok(data! { "count" => count_of_all, "rows" => rows })
}

fn retry(site: &Site, id: Option<String>) -> Result<Data> {
    if id.is_none() {
        // Even one that no message waits for just now.
        webhook::revive(site, |_| true)?;
    }
    act_on_each(site, items(site), id, Action::Retry)
}

fn discard(site: &Site, id: Option<String>) -> Result<Data> {
    act_on_each(site, items(site), id, Action::Discard)
}

/// The digests come last.
fn items(site: &Site) -> Vec<Item> {
    let queued = queue::list_all(site).into_iter().map(Item::Queued);
    queued.chain(Held::all(site).map(Item::Held)).collect()
}

/// Lists the items, or those with this id, as the action leaves each. A message's two channels share its id.
fn act_on_each(
    site: &Site,
    items: impl IntoIterator<Item = Item>,
    id: Option<String>,
    action: Action,
) -> Result<Data> {
    let is_named = id.is_some();
    let is_meant = |own: u64| {
        id.as_ref()
            .is_none_or(|id| id.trim().eq_ignore_ascii_case(&shown_id(own)))
    };
    let mut shown = Vec::new();
    for item in items {
        shown.extend(match item {
            Item::Queued(queued) if is_meant(queued.id) => {
                act_on_queued(site, queued, action, is_named)?
            }
            Item::Held(held) if is_meant(held.id) => act_on_held(site, &held, action, is_named)?,
            _ => None,
        });
    }
    Ok(Data::List(shown))
}

fn act_on_queued(
    site: &Site,
    queued: Queued,
    action: Action,
    is_named: bool,
) -> Result<Option<Data>> {
    let shown = match (queued.contents(site)?, action) {
        (Contents::Missing, _) => return Ok(None),
        (Contents::Message(message), _) => act(site, queued, &message, action)?,
        (Contents::Unknown, Action::List) => show_unknown(&queued),
        // Only a person who names it can have it dropped.
        (Contents::Unknown, Action::Discard) if is_named => {
            queued.remove(site)?;
            show_unknown(&queued)
        }
        (Contents::Unknown, _) => show_unknown(&queued).and(data! { "error" => UNKNOWN }),
    };
    Ok(Some(shown))
}

fn act_on_held(site: &Site, held: &Held, action: Action, is_named: bool) -> Result<Option<Data>> {
    let Some(shown) = held.show(site)? else {
        return Ok(None);
    };
    Ok(match action {
        Action::List => Some(shown),
        Action::Retry => {
            is_named.then(|| shown.and(data! { "error" => "a digest goes when its limit allows" }))
        }
        Action::Discard => {
            held.discard(site)?;
            Some(shown)
        }
    })
}

fn act(site: &Site, mut queued: Queued, message: &Message, action: Action) -> Result<Data> {
    let reason = queued.reason(site)?;
    match action {
        Action::List => {}
        Action::Retry => {
            queued.retry(site)?;
            webhook::revive(site, |recipient| {
                message.to.iter().any(|to| to == recipient)
            })?;
        }
        Action::Discard => queued.remove(site)?,
    }
    Ok(data! {
        "id" => shown_id(queued.id),
        "queued" => message.time,
        "subject" => &*message.subject,
        "waiting" => addresses(message, queued.progress.waiting()),
        "refused" => addresses(message, queued.progress.refused),
        "attempts" => queued.progress.attempts,
        "reason" => Data::unless_empty(reason),
    })
}

fn show_unknown(queued: &Queued) -> Data {
    data! {
        "id" => shown_id(queued.id),
        "queued" => queued.progress.queued_at,
        "subject" => "",
        "waiting" => Data::List(Vec::new()),
        "refused" => Data::List(Vec::new()),
        "attempts" => queued.progress.attempts,
        "reason" => UNKNOWN,
    }
}

fn addresses(message: &Message, recipients: Recipients) -> Data {
    let recipients = message.recipients(recipients);
    Data::list(recipients.into_iter().map(|(_, address)| address))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outbox::tests::{mail_site, queue_mail, queue_unknown};

    fn ids(site: &Site) -> Vec<u64> {
        queue::list_all(site)
            .iter()
            .map(|queued| queued.id)
            .collect()
    }

    #[test]
    fn a_newer_release_s_mail_is_shown_and_is_dropped_only_by_its_id() {
        let site = mail_site();
        queue_unknown(&site, 7, Some(&[0, 3, 0, 1, 0]));
        queue_mail(&site, "ours");
        let unknown = queue::list_all(&site)[0];
        let left_alone = show_unknown(&unknown).and(data! { "error" => UNKNOWN });

        retry(&site, None).unwrap();
        assert_eq!(queue::list_all(&site)[0].progress, unknown.progress);

        discard(&site, None).unwrap();
        assert_eq!(ids(&site), [7]);
        assert_eq!(discard(&site, None), Ok(Data::list([left_alone])));
        assert_eq!(list(&site, None), Ok(Data::list([show_unknown(&unknown)])));

        discard(&site, Some("0000000000000007".into())).unwrap();
        assert!(ids(&site).is_empty());
    }
}
