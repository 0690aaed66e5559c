//! Operations on the rows that are set aside. Those that take an id act on every row if it is left out.

use crate::data::Data;
use crate::db::WaitBudget;
use crate::declaration::{Context, Operation};
use crate::error::{Error, Result};
use crate::flush::{Deltas, rejected};
use crate::site::Site;
use crate::{data, operation};

pub const ALL: &[Operation] = &[
    operation!("rejected_count", count()),
    operation!("rejected", in_context list(id)),
    operation!("rejected_stretch", in_context stretch(skip, count)).for_pages(),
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
    site.database(WaitBudget::Page, rejected::count)
}

fn list(context: &mut Context, id: Option<i64>) -> Result<Data> {
    for_each_row(context, id, Action::List)
}

/// One page of the list, and how long the whole is.
fn stretch(context: &mut Context, skip: i64, count: i64) -> Result<Data> {
    let kinds = context.features.deltas();
    context.worker.site()?.database(WaitBudget::Page, |db| {
        let rows = rejected::stretch(db, skip.max(0) as u64, count.max(0) as u64)?;
        let shown = Data::list(rows.iter().map(|row| show(kinds, row)));
        Ok(data! { "count" => rejected::count(db)?, "rows" => shown })
    })
}

fn retry(context: &mut Context, id: Option<i64>) -> Result<Data> {
    for_each_row(context, id, Action::Retry)
}

fn discard(context: &mut Context, id: Option<i64>) -> Result<Data> {
    for_each_row(context, id, Action::Discard)
}

fn for_each_row(context: &mut Context, id: Option<i64>, action: Action) -> Result<Data> {
    let kinds = context.features.deltas();
    act_on_rows(context.worker.site()?, kinds, id, action)
}

/// Lists the rows, or the one with this id, each with the error that the action met.
fn act_on_rows(site: &Site, kinds: &[&Deltas], id: Option<i64>, action: Action) -> Result<Data> {
    site.database(WaitBudget::Full, |db| {
        let mut shown = Vec::new();
        for row in rejected::list(db, id)? {
            let deltas = deltas_of(kinds, &row);
            // Only a person who names it can have a row of an unknown kind dropped.
            let may_be_dropped = deltas.is_some() || id.is_some();
            let outcome = match (action, deltas) {
                (Action::List, _) => Ok(()),
                (Action::Retry, Some(deltas)) => rejected::replay(site, db, deltas, &row),
                (Action::Discard, _) if may_be_dropped => rejected::delete(db, row.id).map(drop),
                (Action::Retry | Action::Discard, _) => {
                    Err(Error::Notice("a newer Tally set this row aside".into()))
                }
            };
            let error = outcome.err().map(|error| error.to_string());
            shown.push(show(kinds, &row).and(data! { "error" => error }));
        }
        Ok(Data::List(shown))
    })
}

/// None for a row that a newer release has set aside.
fn deltas_of<'a>(kinds: &[&'a Deltas], row: &rejected::Rejected) -> Option<&'a Deltas> {
    kinds
        .iter()
        .copied()
        .find(|deltas| deltas.name == row.kind_name)
}

fn show(kinds: &[&Deltas], row: &rejected::Rejected) -> Data {
    let what = match deltas_of(kinds, row) {
        Some(deltas) => (deltas.describe)(&row.copy),
        None => row.kind_name.clone(),
    };
    data! { "id" => row.id, "at" => row.at, "what" => what, "reason" => &*row.reason }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::counters::HIT_DELTAS;
    use crate::testing::TestSite;

    #[test]
    fn a_row_of_an_unknown_kind_is_dropped_only_by_its_id() {
        let site = TestSite::new(&[]);
        let insert = "INSERT INTO `tally_rejected` \
                      VALUES (1, 5, 'visitors', 'key', 0, '', 'why'), (2, 5, 'hits', 'key', 0, '', 'why')";
        let set_up = site.database(WaitBudget::Full, |db| {
            db.create(&rejected::table())?;
            db.execute(insert, Vec::new())
        });
        assert_eq!(set_up, Ok(2));
        let act = |id, action| act_on_rows(&site, &[&HIT_DELTAS], id, action).unwrap();
        let left_alone = Data::list([data! {
            "id" => 1_i64,
            "at" => 5_i64,
            "what" => "visitors",
            "reason" => "why",
            "error" => "a newer Tally set this row aside",
        }]);

        act(None, Action::Discard);
        assert_eq!(act(None, Action::Discard), left_alone);
        assert_eq!(act(Some(1), Action::Retry), left_alone);
        assert_eq!(count(&site), Ok(1));

        act(Some(1), Action::Discard);
        assert_eq!(count(&site), Ok(0));
    }
}
