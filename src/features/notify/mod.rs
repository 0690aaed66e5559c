//! Throttled messages: decide, count and queue in one step. What is held back is counted, and the next message says so.
//! With [`notify_or_hold`] it also goes out by itself, as a digest.
//!
//! [`notify`] is throttled by a sliding log, and [`admin_message`] by a counted event. In a cluster the step is a
//! transaction. If the database cannot decide, this host does so alone.

mod admin;
mod by_rule;
mod call;
mod count;
mod digest;
mod throttle;

pub use admin::admin_message;
pub use by_rule::notify;
pub use call::call;
pub use digest::notify_or_hold;

use crate::cluster::shared_digest;
use crate::declaration::Feature;
use crate::settings::Recipient;

pub static FEATURE: Feature = Feature {
    // Its table is looked at whenever a cluster is in use, as every feature's are.
    is_set_up: |_| false,
    sends_mail: |site| site.settings.admin_email.iter().any(Recipient::is_address),
    more_tables: || vec![shared_digest::table()],
    task: Some(digest::TASK),
    after_flush: digest::release_for_other_hosts,
    before_sending: digest::release_before_sending,
    ..Feature::named("notify")
};
