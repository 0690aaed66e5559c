//! Counters that the keys of a group share, and that never say less than a key has used: a count-min sketch.
//!
//! A key has four counters, all in one *block*, which is a record of a page. What it has used is at most the least of
//! them. Time is cut into *turns* of one period, each with blocks of its own, and this turn and the last are added up.
//! So an attempt counts for one to two periods.

use super::group::Group;
use crate::cluster::Admission;
use crate::error::Result;
use crate::features::limits::tag::Tag;
use crate::features::limits::verdict::Verdict;
use crate::features::limits::window::Attempt;
use crate::site::Site;
use crate::store::{
    Field, Fields, FitsWord, HasFields, Key, Kind, Lifetime, MAX_WORDS, Record, Step, halves, pair,
};
use crate::sys::mapping::PAGE_BYTES;
use crate::time::{Seconds, UnixMillis, UnixTime};

const COUNTERS: Field<u64> = Field::at(0);
/// A block's key takes the record's other word.
const BLOCK_WORDS: usize = MAX_WORDS - 1;
const COUNTERS_A_KEY: usize = 4;
const TURNS_KEPT: u64 = 2;

#[derive(Clone, Copy)]
pub struct Shape {
    /// How many blocks each turn has, in one shard.
    blocks: u16,
    /// 8, 16, 32 or 64.
    counter_bits: u32,
}

impl Shape {
    /// The shape that takes `bytes` at most, with counters just wide enough to pass `limit`. A full counter stands for any
    /// count, so a larger limit of the same group refuses a key that has filled its counters.
    pub fn fitting(bytes: u64, limit: i64) -> Self {
        let bits = u64::BITS - (limit as u64 + 1).leading_zeros();
        let blocks = bytes / TURNS_KEPT / PAGE_BYTES as u64;
        Self::from_word(pair(blocks.min(u16::MAX.into()) as u32, bits))
    }

    fn fullest(self) -> u64 {
        u64::MAX >> (u64::BITS - self.counter_bits)
    }
}

impl FitsWord for Shape {
    fn from_word(word: u64) -> Self {
        let (blocks, bits) = halves(word);
        Self {
            blocks: (blocks as u16).max(1),
            counter_bits: bits.clamp(8, u64::BITS).next_power_of_two(),
        }
    }

    fn to_word(self) -> u64 {
        pair(self.blocks.into(), self.counter_bits)
    }
}

/// One key's place in a group's sketch, at one time.
pub struct Sketch {
    kind: Kind,
    group: [u8; 4],
    period: Seconds,
    shape: Shape,
    turn: i64,
    block: u16,
    /// Where in the block each of its counters begins, in bits.
    places: [u32; COUNTERS_A_KEY],
}

/// The most that a key can have used.
pub struct Counts<'a> {
    in_last_turn: i64,
    in_this_turn: i64,
    turn_ends_at: UnixMillis,
    block: Option<Record<'a>>,
}

impl Sketch {
    pub fn of(site: &Site, group: Group, shape: Shape, key: Key, now: UnixMillis) -> Self {
        let hash = site.store.fast_digest(key);
        // The bits of the hash that chose the shard are the same for all its keys, so other bits are used.
        let below =
            |count: u32, at_bit: u32| (u32::from((hash >> at_bit) as u16) * count) >> u16::BITS;
        let counters = BLOCK_WORDS as u32 * u64::BITS / shape.counter_bits;
        Self {
            kind: group.kind(),
            group: group.id(site),
            period: group.period,
            shape,
            turn: now.second().0 / group.period.0,
            block: below(shape.blocks.into(), 0) as u16,
            places: [64, 80, 96, 112].map(|at_bit| below(counters, at_bit) * shape.counter_bits),
        }
    }

    /// When what is added now stops counting.
    pub fn expires_at(&self) -> UnixTime {
        self.start_of(self.turn + TURNS_KEPT as i64)
    }

    pub fn read<'a>(&self, step: &Step<'a>) -> Result<Counts<'a>> {
        let block = self.block_of(step, self.turn)?;
        Ok(Counts {
            in_last_turn: self.least_in(self.block_of(step, self.turn - 1)?),
            in_this_turn: self.least_in(block),
            turn_ends_at: self.start_of(self.turn + 1).millis(),
            block,
        })
    }

    /// It raises only the counters that would otherwise say too little, which keeps the others low for other keys.
    pub fn add(&self, step: &mut Step, counts: &Counts, cost: i64) -> Result<()> {
        let block = match counts.block {
            Some(block) => block,
            None => {
                let name = self.key_of_block(self.turn);
                let lifetime = Lifetime::Expires(self.expires_at());
                let zeroes = Fields::<BLOCK_WORDS>::ZEROES;
                step.replace(
                    self.kind,
                    step.key(&name),
                    Tag::Segment.number(),
                    lifetime,
                    &zeroes,
                )?
            }
        };
        let count = (counts.in_this_turn.saturating_add(cost) as u64).min(self.shape.fullest());
        for place in self.places {
            let lacking = count.saturating_sub(self.counter(block, place));
            let word = word_with(place);
            step.set(
                block,
                word,
                block.get(word) + (lacking << (place % u64::BITS)),
            );
        }
        Ok(())
    }

    fn start_of(&self, turn: i64) -> UnixTime {
        UnixTime(turn * self.period.0)
    }

    fn key_of_block(&self, turn: i64) -> [u8; 7] {
        let mut key = [turn as u8; 7];
        key[..4].copy_from_slice(&self.group);
        key[4..6].copy_from_slice(&self.block.to_le_bytes());
        key
    }

    /// The key has only one byte of the turn, so a block of long ago that was never swept is known by its lifetime.
    fn block_of<'a>(&self, step: &Step<'a>, turn: i64) -> Result<Option<Record<'a>>> {
        let name = self.key_of_block(turn);
        let block = step.find(self.kind, step.key(&name), Tag::Segment.number())?;
        Ok(block.filter(|block| !block.lifetime().has_expired(self.start_of(turn))))
    }

    fn counter(&self, block: Record, place: u32) -> u64 {
        block.get(word_with(place)) >> (place % u64::BITS) & self.shape.fullest()
    }

    fn least_in(&self, block: Option<Record>) -> i64 {
        let Some(block) = block else {
            return 0;
        };
        let counters = self.places.map(|place| self.counter(block, place));
        match counters.into_iter().min() {
            Some(least) if least < self.shape.fullest() => i64::try_from(least).unwrap_or(i64::MAX),
            _ => i64::MAX,
        }
    }
}

fn word_with(place: u32) -> Field<u64> {
    COUNTERS.nth((place / u64::BITS) as usize)
}

impl Counts<'_> {
    pub fn is_zero(&self) -> bool {
        self.in_last_turn == 0 && self.in_this_turn == 0
    }

    /// What was used in a turn is taken to have been used at its very end.
    pub fn decide(&self, attempt: Attempt, now: UnixMillis) -> Verdict {
        let last_turn_ended_at = self.turn_ends_at - attempt.period.millis();
        let admitted = [
            (last_turn_ended_at, self.in_last_turn),
            (self.turn_ends_at, self.in_this_turn),
        ];
        let admitted = admitted.map(|(time, cost)| Admission { time, cost });
        attempt.decide(admitted.into_iter(), now, self.turn_ends_at)
    }
}
