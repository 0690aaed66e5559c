//! Operations on the rows that are set aside. Those that take an id act on every row if it is left out.

use crate::data::Data;
use crate::db::Patience;
use crate::declaration::{Context, Operation};
use crate::error::{Error, Result};
use crate::flush::rejected;
use crate::site::Site;
use crate::{data, operation};

pub const ALL: &[Operation] = &[
    operation!("rejected_count", count()),
    operation!("rejected", in_context list(id)),
    operation!("rejected_retry", in_context retry(id)),
    operation!("rejected_drop", in_context discard(id)),
];

#[derive(Clone, Copy)]
enum Action {
    List,
    Retry,
    Discard,
}

fn count(site: &Site) -> Result<i64> {
    site.database(Patience::Page, rejected::count)
}

fn list(context: &mut Context, id: Option<i64>) -> Result<Data> {
    for_each_row(context, id, Action::List)
}

fn retry(context: &mut Context, id: Option<i64>) -> Result<Data> {
    for_each_row(context, id, Action::Retry)
}

fn discard(context: &mut Context, id: Option<i64>) -> Result<Data> {
    for_each_row(context, id, Action::Discard)
}

/// Lists the rows, or the one with this id, each with the error that the action met.
fn for_each_row(context: &mut Context, id: Option<i64>, action: Action) -> Result<Data> {
    let known = context.features.deltas();
    let site = context.worker.site()?;
    site.database(Patience::Full, |db| {
        let mut shown = Vec::new();
        for row in rejected::list(db, id)? {
            let deltas = known.iter().find(|deltas| deltas.name == row.kind_name);
            let outcome = match (action, deltas) {
                (Action::List, _) => Ok(()),
                (Action::Discard, _) => rejected::delete(db, row.id).map(drop),
                (Action::Retry, Some(deltas)) => rejected::replay(site, db, deltas, &row),
                (Action::Retry, None) => {
                    Err(Error::Notice("a newer Tally set this row aside".into()))
                }
            };
            let what = match deltas {
                Some(deltas) => (deltas.describe)(&row.entry),
                None => row.kind_name,
            };
            shown.push(data! {
                "id" => row.id,
                "at" => row.at,
                "what" => what,
                "reason" => row.reason,
                "error" => outcome.err().map(|error| error.to_string()),
            });
        }
        Ok(Data::List(shown))
    })
}
