//! Visitors: how many different people a key has had on each day.
//!
//! A `visitor` is a hash, and a `sketch` is a set of them that can be counted and merged. A delta holds the sketch of
//! those who came since the last flush. The flush merges that into the day's sketch in the database, and adds what the
//! sketch has gained to the day's count. Merging twice changes nothing, so a read may safely merge all that it finds.

mod deltas;
mod queries;
mod read;
mod record;
mod registers;
mod sketch;
mod stored;
mod visitor;

pub use deltas::DELTAS;
pub use read::{at_most_views, visitors_by_day, visitors_if_fresh, visitors_of_many};
pub use record::add;
pub use sketch::Sketch;
pub use visitor::{Secret, Visitor};
