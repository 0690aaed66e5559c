//! Moves a session's figures into the store, exactly once.
//!
//! The store and the session cannot change together, so a move has three parts:
//! 1. One step adds the hits and leaves a mark: how many of this session's hits have moved, and a random receipt.
//! 2. One write zeroes the session's hits and puts the receipt into it.
//! 3. The mark is removed.
//!
//! Whoever finds a mark looks for its receipt in the session. If it is there the hits are new. If not, the
//! marked number of them have moved already.

mod figures;
mod files;
pub mod format;
pub mod path;
mod serialized;

pub use figures::Figures;
pub use files::{Harvest, SessionFiles};
pub use serialized::Scalar;

use super::{Field, Id, add};
use crate::crash_point;
use crate::day::DAY;
use crate::db::Value;
use crate::error::{Error, Result};
use crate::features::members::kind;
use crate::site::Site;
use crate::store::HasFields;
use crate::store::{Fate, Step};
use sha2::{Digest, Sha256};

/// The session key that holds the receipt.
pub const RECEIPT_KEY: &str = "tally_move";
const MARK_KEPT: i64 = 30 * DAY;

/// A move whose first part is done.
pub struct Move {
    pub hits: u64,
    pub receipt: i64,
    /// A hash of the session's id, which is a secret and so is not stored.
    name: Vec<u8>,
    shard: usize,
    marked: u64,
}

impl Move {
    /// `file` tells a session from a later one with the same id; 0 if it has no file. `active` is when it was last used.
    /// `unsaved` is an earlier move of this request, which has zeroed the session in memory only.
    pub fn begin(
        site: &Site,
        session_id: &[u8],
        file: u64,
        figures: &Figures,
        active: i64,
        unsaved: Option<&Self>,
    ) -> Result<Self> {
        let (key, name) = (
            site.store.key(figures.member.key()),
            Sha256::digest(session_id)[..16].to_vec(),
        );
        let receipt = (crate::sys::random() >> 33 | 1 << 30) as i64; // Always ten digits, and an int in any PHP.
        let seen = figures.seen.unwrap_or(active).min(site.now().0);
        crash_point!("session-read");
        let unsaved = unsaved.filter(|earlier| earlier.shard == key.shard());
        let (hits, marked) = site.store.step(key.shard(), |step| {
            let mark = step.find(kind::SESSION_MOVE, step.key(&name), 0)?;
            let unfinished = mark.filter(|mark| {
                Some(mark.word(1) as i64) != figures.receipt && mark.word(2) == file
            });
            let moved = unsaved.map_or(unfinished.map_or(0, |mark| mark.word(0)), |earlier| {
                earlier.marked
            });
            let hits = if unsaved.is_some() {
                figures.hits
            } else {
                figures.hits.saturating_sub(moved)
            };
            add(step, key, &figures.member, hits, seen, site.now().0)?;
            let mark = [moved.saturating_add(hits), receipt as u64, file];
            leave_mark(step, &name, mark, site.now().0)?;
            Ok((hits, mark[0]))
        })?;
        crash_point!("session-marked");
        for (column, value) in &figures.fields {
            keep_field(site, &figures.member, column, *value, seen)
                .unwrap_or_else(|error| site.degrade(&error));
        }
        Ok(Self {
            hits,
            receipt,
            name,
            shard: key.shard(),
            marked,
        })
    }

    /// Once the session is known to be zeroed or gone.
    pub fn finish(&self, site: &Site) -> Result<()> {
        crash_point!("session-unmarking");
        site.store.step(self.shard, |step| {
            let mark = step.find(kind::SESSION_MOVE, step.key(&self.name), 0)?;
            mark.filter(|mark| mark.word(1) as i64 == self.receipt)
                .into_iter()
                .for_each(|mark| step.remove(mark));
            Ok(())
        })
    }
}

/// Keeping a field twice does no harm, so this needs no mark.
fn keep_field(site: &Site, member: &Id, column: &str, value: Scalar, seen: i64) -> Result<()> {
    let value = match value {
        Scalar::Bool(flag) => Value::Int(flag.into()),
        Scalar::Int(number) => Value::Int(number),
        Scalar::Float(number) => number.to_string().into(),
        Scalar::Text(text) => Value::Text(text.into()),
        Scalar::Nothing | Scalar::Other => {
            return Err(Error::Loss(format!(
                "a session's {column} is no scalar, so it was not kept as a field"
            )));
        }
    };
    let field = Field::new(&site.settings, column.as_bytes(), value)?;
    field.dated(seen).keep(site, member)
}

/// A power cut must not drop an earlier mark, so it changes word by word. The number of hits comes first, since an
/// earlier move's receipt or another session's file keeps it from being misread until the rest follows.
fn leave_mark(step: &mut Step, name: &[u8], words: [u64; 3], now: i64) -> Result<()> {
    let key = step.key(name);
    let fate = Fate::Lapses(crate::time::UnixTime(now + MARK_KEPT));
    let Some(earlier) = step.find(kind::SESSION_MOVE, key, 0)? else {
        return step
            .insert(kind::SESSION_MOVE, key, 0, fate, &words)
            .map(drop);
    };
    for (index, word) in words.into_iter().enumerate() {
        step.set_word(earlier, index, word);
    }
    step.set_fate(earlier, fate)
}
