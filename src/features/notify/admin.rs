//! `AdminMessageNotify()`: a fixed mail, throttled by the same counted event as in the extension that Tally replaces.
//!
//! Only a mail that is sent is shifted into the event, so steady traffic cannot silence it.

use super::throttle::{Action, Throttle};
use crate::cluster::{self, SharedLog};
use crate::error::{Error, Result};
use crate::features::events::in_cluster::Decision;
use crate::features::events::{self, Name, Reached};
use crate::outbox::Message;
use crate::site::Site;
use crate::time::Seconds;

const UID: i64 = 1;
const EVENT: &[u8] = b"ADM_MSG";
/// The limit and the period serve only to create the event. After that, its row has the say.
const LIMIT: i64 = 2;
const PERIOD: Seconds = Seconds::DAY;
/// The count of suppressed mail is kept under no period, since an operator can change the event's.
const NO_PERIOD: Seconds = Seconds::ZERO;

/// Returns whether the mail was queued.
pub fn admin_message(site: &Site) -> Result<bool> {
    let recipients = &site.settings.admin_email;
    if recipients.is_empty() {
        return Err(Error::Setting(
            "tally.admin_email has no address, so AdminMessageNotify() sent nothing".into(),
        ));
    }
    let name = Name::new(UID, EVENT)?;
    let mail =
        Message::new(site, recipients, b"New adm msg", b"New message to admin!").under_key(EVENT);
    let throttle = Throttle {
        site,
        key: site.store.key(name.key()),
        period: NO_PERIOD,
        message: &mail,
    };
    super::call(site, &mail, || {
        if cluster::applies(site, None, Seconds::ZERO)
            && let Some(action) = in_cluster(site, &name, &throttle)?
        {
            return Ok(action == Action::Send);
        }
        let action = on_host(site, &name, &throttle)?;
        if action == Action::Send {
            events::in_cluster::share_after_the_response(site);
        }
        Ok(action == Action::Send)
    })
}

fn on_host(site: &Site, name: &Name, throttle: &Throttle) -> Result<Action> {
    events::with_replica(site, name, |step, replica| {
        replica.init(step, LIMIT, PERIOD)?;
        let action = action_for(replica.is_reached());
        if action == Action::Send {
            replica.shift(step)?;
        }
        throttle.act_in_store(step, action)?;
        Ok(action)
    })
}

/// None if the database could not decide.
fn in_cluster(site: &Site, name: &Name, throttle: &Throttle) -> Result<Option<Action>> {
    if events::in_cluster::is_known_reached(site, name) {
        throttle.count().add(1)?;
        return Ok(Some(Action::Suppress));
    }
    let action = throttle.count().handing_over(|suppressed| {
        events::in_cluster::decide(site, name, |db, now| {
            // `ceventlog` has no column for the count of suppressed mail, so a log with no admissions holds it.
            let shared = SharedLog::lock(db, events::kind::EVENT, name.key(), NO_PERIOD)?;
            let mut event = events::sql::lock_or_insert(db, name, LIMIT, PERIOD)?;
            let action = action_for(event.is_reached(now));
            if action == Action::Send {
                event.shift(now);
                events::sql::update(db, name.uid, &event)?;
            }
            throttle.act_in_database(db, shared, suppressed, action)?;
            Ok(Decision {
                event: Some(event),
                answer: action,
            })
        })
    })?;
    if let Some(action) = action {
        throttle.announce(action);
    }
    Ok(action)
}

fn action_for(reached: Reached) -> Action {
    match reached {
        Reached::Yes => Action::Suppress,
        Reached::No | Reached::CannotTell => Action::Send,
    }
}
