//! The check's place in its lap, which all hosts share, and what that says of the totals.
//!
//! A piece is compared in a snapshot, which locks nothing. Its corrections are then added in a transaction that also
//! takes the next turn. If another host has taken that, or a key has been forgotten meanwhile, they are dropped.

use super::piece::Piece;
use super::write::{correct, if_usable};
use crate::db::{Db, cells};
use crate::error::{Error, Result};
use crate::features::counters::key_range::KeyRange;
use crate::features::counters::slot;
use crate::features::counters::tables::{HITS, TOTALS_CHECK};
use crate::flush::read::others;
use crate::site::Site;
use crate::sys::clock::Clock;
use crate::time::UnixTime;
use crate::{crash_point, values};

/// Up to here, a list of all time is added up from the rows, which is exact whoever has written them.
const ROWS_OF_A_SMALL_TABLE: usize = 50_000;
/// Up to here, it is added up while the totals are not built.
const ROWS_THAT_A_PAGE_CAN_ADD_UP: usize = 500_000;

/// The row of `tally_totals_check`. The default stands for none.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Lap {
    turn: i64,
    /// The last key that has been checked. Empty at the start of a lap.
    after: Vec<u8>,
    began: UnixTime,
    /// Every key has been checked since this time. None until the table is built.
    pub checked_since: Option<UnixTime>,
}

impl Lap {
    pub fn read(db: &mut Db) -> Result<Self> {
        let table = db.name(TOTALS_CHECK);
        let sql = format!("SELECT `turn`, `after`, `lap_began`, `checked_since` FROM `{table}`");
        let row = db.query(&sql, Vec::new())?.pop().unwrap_or_default();
        let [turn, after, began, checked_since] = cells(row);
        Ok(Self {
            turn: turn.int(),
            after: after.bytes(),
            began: UnixTime(began.int()),
            checked_since: UnixTime(checked_since.int()).if_set(),
        })
    }

    pub fn is_at_its_start(&self) -> bool {
        self.after.is_empty()
    }

    fn past(&self, piece: &Piece, now: UnixTime) -> Self {
        let mut next = Self {
            after: piece.last_key.clone().unwrap_or_default(),
            ..self.clone()
        };
        if self.is_at_its_start() {
            next.began = now;
        }
        if piece.is_far_off && self.checked_since.is_some() {
            next.checked_since = None;
            if !self.is_at_its_start() {
                // The keys that this lap has passed may be as far off.
                next.after.clear();
                return next;
            }
        }
        if next.is_at_its_start() {
            next.checked_since = Some(next.began);
        }
        next
    }

    /// Saves `next`, unless another has changed the row since this was read.
    fn pass_on_to(&self, db: &mut Db, next: &Self) -> Result<bool> {
        add_row_if_missing(db)?;
        let table = db.name(TOTALS_CHECK);
        let sql = format!(
            "UPDATE `{table}` SET `turn` = `turn` + 1, `after` = ?, `lap_began` = ?, `checked_since` = ? WHERE `turn` = ?"
        );
        let checked_since = next.checked_since.unwrap_or_default();
        let parameters = values![&next.after[..], next.began.0, checked_since.0, self.turn];
        Ok(db.execute(&sql, parameters)? == 1)
    }
}

fn add_row_if_missing(db: &mut Db) -> Result<()> {
    let columns = ["id", "turn", "after", "lap_began", "checked_since"];
    let row = values![1, 0, &b""[..], 0, 0];
    let on_duplicate = db.dialect().keeping_existing_row("id");
    db.insert(
        &db.name(TOTALS_CHECK),
        &columns,
        [row].into_iter(),
        &on_duplicate,
    )
}

/// For the transaction that forgets these keys. A check that is under way drops its corrections, which may bring one
/// back, and a lap that stands at one of them begins again, so that the row does not keep its name.
pub fn interrupt(db: &mut Db, keys: &KeyRange) -> Result<()> {
    if if_usable(add_row_if_missing(db))?.is_some() {
        let sql = format!(
            "UPDATE `{}` SET `turn` = `turn` + 1, `after` = CASE WHEN `after` BETWEEN ? AND ? THEN ? ELSE `after` END",
            db.name(TOTALS_CHECK)
        );
        db.execute(&sql, [keys.parameters(), values![&b""[..]]].concat())?;
    }
    Ok(())
}

/// Has the next piece be the first of a lap.
pub fn begin_anew(db: &mut Db) -> Result<()> {
    let table = db.name(TOTALS_CHECK);
    let sql = format!("UPDATE `{table}` SET `turn` = `turn` + 1, `after` = ?");
    db.transaction(|db| db.execute(&sql, values![&b""[..]]))?;
    Ok(())
}

/// A build that is under way goes on where it is.
pub fn count_as_unbuilt(db: &mut Db) -> Result<()> {
    let table = db.name(TOTALS_CHECK);
    let sql = format!(
        "UPDATE `{table}` SET `turn` = `turn` + 1, `after` = ?, `checked_since` = 0 WHERE `checked_since` <> 0"
    );
    db.transaction(|db| db.execute(&sql, values![&b""[..]]))?;
    Ok(())
}

pub struct Checked {
    /// As the piece has left it.
    pub lap: Lap,
    pub rows: u64,
    pub corrected: u64,
}

/// Checks and corrects the next piece. None if another host has come between.
pub fn next_piece(site: &Site, db: &mut Db) -> Result<Option<Checked>> {
    let now = Clock::REAL.now();
    let (lap, piece) = db.snapshot(|db| {
        let lap = Lap::read(db)?;
        let piece = Piece::after(db, &lap.after)?;
        Ok((lap, piece))
    })?;
    crash_point!("totals-compared");
    let next = lap.past(&piece, now);
    // A small table that is right needs no write.
    let is_news =
        !piece.corrections.is_empty() || next.after != lap.after || lap.checked_since.is_none();
    if is_news {
        let is_ours = db.transaction(|db| {
            let is_ours = lap.pass_on_to(db, &next)?;
            if is_ours {
                correct(db, &piece.corrections)?;
                crash_point!("totals-corrected");
            }
            Ok(is_ours)
        })?;
        if !is_ours {
            return Ok(None);
        }
    }
    if !piece.corrections.is_empty() && lap.checked_since.is_some() {
        // Somebody has changed the rows, so cached figures may be wrong too.
        others::revise(site);
    }
    Ok(Some(Checked {
        lap: next,
        rows: piece.rows,
        corrected: piece.corrections.len() as u64,
    }))
}

/// What a list of all time is to be made from.
pub enum Fitness {
    /// The totals.
    CheckedSince(UnixTime),
    /// The rows.
    NotToBeUsed,
}

/// Fails if the rows are too many to add up and the totals are still to be built. The caller is in a snapshot.
pub fn fitness(site: &Site, db: &mut Db) -> Result<Fitness> {
    let all_keys = KeyRange::beginning_with(b"");
    if all_keys
        .key_past(db, HITS, ROWS_OF_A_SMALL_TABLE)?
        .is_none()
    {
        return Ok(Fitness::NotToBeUsed);
    }
    if let Some(lap) = if_usable(Lap::read(db))?
        && let Some(checked_since) = lap.checked_since
        && let Some(sample) = if_usable(Piece::after(db, &lap.after))?
        && !sample.is_far_off
    {
        return Ok(Fitness::CheckedSince(checked_since));
    }
    if site.store.get(slot::BUILD_TOTALS_AT).is_none() {
        site.store.set(slot::BUILD_TOTALS_AT, Some(site.now()));
    }
    let has_a_pages_time = db.wait.answer <= site.timeout();
    if has_a_pages_time
        && all_keys
            .key_past(db, HITS, ROWS_THAT_A_PAGE_CAN_ADD_UP)?
            .is_some()
    {
        return Err(Error::Notice(
            "the list of all time waits for tally_totals, which is being built; `tally rebuild` finishes that now".into(),
        ));
    }
    Ok(Fitness::NotToBeUsed)
}
