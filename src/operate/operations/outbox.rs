//! Operations on mail. Those that take an id act on every mail if it is left out.

use crate::cluster::outbox::fetch_and_deliver;
use crate::data::Data;
use crate::db::Patience;
use crate::declaration::{Context, Operation};
use crate::error::Result;
use crate::outbox::queue::{self, Queued};
use crate::outbox::{Occasion, send_trial};
use crate::site::Site;
use crate::{data, operation};

pub const ALL: &[Operation] = &[
    operation!("notify", in_context send_test_message(recipient)),
    operation!("send_mail", send_all()),
    operation!("outbox", list(id)),
    operation!("outbox_retry", retry(id)),
    operation!("outbox_drop", discard(id)),
];

fn send_test_message(context: &mut Context, recipient: String) -> Result<Data> {
    send_trial(&context.worker.settings, context.worker.runtime, &recipient)
}

/// Returns what went wrong, a line each.
fn send_all(site: &Site) -> Result<Data> {
    let delivery = fetch_and_deliver(site, Patience::Full, Occasion::Asked);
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
    for_each_mail(site, id, |_| Ok(()))
}

fn retry(site: &Site, id: Option<String>) -> Result<Data> {
    for_each_mail(site, id, |queued| queued.retry(site))
}

fn discard(site: &Site, id: Option<String>) -> Result<Data> {
    for_each_mail(site, id, |queued| queued.remove(site))
}

/// Lists the mails, or the one with this id, as `act` leaves each.
fn for_each_mail(
    site: &Site,
    id: Option<String>,
    act: impl Fn(&mut Queued) -> Result<()>,
) -> Result<Data> {
    let mut shown = Vec::new();
    for mut queued in queue::list(site) {
        let own_id = format!("{:016x}", queued.id);
        let is_wanted = id
            .as_ref()
            .is_none_or(|id| id.trim().eq_ignore_ascii_case(&own_id));
        if !is_wanted {
            continue;
        }
        let Some(mail) = queued.mail(site)? else {
            continue;
        };
        let reason = queued.reason(site)?;
        act(&mut queued)?;
        let names = |bits| Data::list(mail.recipients(bits).into_iter().map(|(_, name)| name));
        shown.push(data! {
            "id" => own_id,
            "queued" => mail.time,
            "subject" => &*mail.subject,
            "waiting" => names(queued.progress.waiting()),
            "refused" => names(queued.progress.refused),
            "attempts" => queued.progress.attempts,
            "reason" => Data::unless_empty(reason),
        });
    }
    Ok(Data::List(shown))
}
