//! What the `tally` command asks of counted events.

use super::{Name, Row, sql};
use crate::data::Data;
use crate::db::Patience;
use crate::declaration::Operation;
use crate::error::Result;
use crate::site::Site;
use crate::{data, operation};

pub const ALL: &[Operation] = &[
    operation!("events", list()),
    operation!("events_edit", edit(uid, event, limit, period, reset)),
];

fn list(site: &Site) -> Result<Data> {
    let mut shown = Vec::new();
    for (uid, row) in sql::list(site, Patience::Slice)? {
        shown.push(data! {
            "uid" => uid,
            "event" => &row.spelling[..],
            "limit" => row.limit,
            "period" => row.period,
            "reached" => row.is_reached(site.now().0),
            "times" => Data::list(row.times),
        });
    }
    Ok(Data::List(shown))
}

/// False if there is no such event.
fn edit(
    site: &Site,
    uid: i64,
    event: Vec<u8>,
    limit: Option<i64>,
    period: Option<i64>,
    reset: bool,
) -> Result<bool> {
    let change = |row: &mut Row| {
        row.limit = limit.unwrap_or(row.limit);
        row.period = period.unwrap_or(row.period);
        if reset {
            row.times = [0; 5];
        }
    };
    sql::edit(site, &Name::new(uid, &event)?, change)
}
