//! Page views: the hits of people, with how many they were and where they came from.
//!
//! | Part | Job |
//! | --- | --- |
//! | `request`, `bot` | Whether a request is a person's view |
//! | `page` | The key under which a path is counted |
//! | `view` | Counts one: two hits for the counters, two visitors and a referrer |
//! | `visitors` | A sketch for each key and day |
//! | `referrers` | A count for each host and day |
//! | `recent_names`, `quota` | Keep a flood of made-up paths and hosts from crowding out the real ones |

mod bot;
mod bucket;
mod forget;
mod health;
mod kind;
mod operations;
mod page;
mod quota;
mod recent_names;
mod referrers;
mod request;
mod slot;
mod stored_secrets;
mod tables;
#[cfg(test)]
mod tests;
mod view;
mod visitors;

pub use bot::is_bot;
pub use page::{has_a_secret, page_key};
pub use referrers::top_referrers;
pub use view::view;
pub use visitors::{Sketch, visitors_if_fresh, visitors_of_many};

use crate::declaration::Feature;

pub static FEATURE: Feature = Feature {
    kinds: kind::ALL,
    slots: slot::NUMBERS,
    deltas: &[&visitors::DELTAS, &referrers::DELTAS],
    is_set_up: |site| site.store.get(slot::USES_VIEWS),
    operations: operations::ALL,
    health_in_depth: stored_secrets::look,
    health_of_store: health::look,
    forget: forget::forget,
    ..Feature::named("views")
};
