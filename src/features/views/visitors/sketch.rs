//! A sketch: the hashes themselves while they are few, and registers from then on.
//!
//! It depends only on which hashes it has been given, and not on their order or on how they were merged.

use super::registers::{self, Registers};
use serde::{Deserialize, Serialize};

/// Up to this many are counted exactly.
pub const MAX_HASHES: usize = 500;

// The first byte of a stored sketch. Little-endian hashes or words follow it.
const OF_HASHES: u8 = 1;
const OF_REGISTERS: u8 = 2;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Sketch {
    /// In order, and each once.
    Hashes(Vec<u32>),
    Registers(Registers),
}

impl Default for Sketch {
    fn default() -> Self {
        Self::Hashes(Vec::new())
    }
}

impl Sketch {
    pub fn of(mut hashes: Vec<u32>) -> Self {
        hashes.sort();
        hashes.dedup();
        if hashes.len() <= MAX_HASHES {
            Self::Hashes(hashes)
        } else {
            Self::Registers(Registers::of(&hashes))
        }
    }

    pub fn visitors(&self) -> i64 {
        match self {
            Self::Hashes(hashes) => hashes.len() as i64,
            Self::Registers(registers) => registers.estimate().max(MAX_HASHES as i64 + 1),
        }
    }

    /// Returns how many visitors it has gained.
    pub fn merge(&mut self, other: &Self) -> i64 {
        let before = self.visitors();
        match (&mut *self, other) {
            (Self::Hashes(own), Self::Hashes(more)) => *self = Self::of([&own[..], more].concat()),
            (Self::Hashes(own), Self::Registers(more)) => {
                let mut registers = more.clone();
                registers.add(own);
                *self = Self::Registers(registers);
            }
            (Self::Registers(own), Self::Hashes(more)) => own.add(more),
            (Self::Registers(own), Self::Registers(more)) => own.merge(more),
        }
        self.visitors() - before
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        match self {
            Self::Hashes(hashes) => {
                bytes.push(OF_HASHES);
                bytes.extend(hashes.iter().flat_map(|hash| hash.to_le_bytes()));
            }
            Self::Registers(registers) => {
                bytes.push(OF_REGISTERS);
                bytes.extend(registers.0.iter().flat_map(|word| word.to_le_bytes()));
            }
        }
        bytes
    }

    /// None for bytes that are damaged, or that a newer release wrote.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        match bytes.split_first()? {
            (&OF_HASHES, rest) if rest.len() % size_of::<u32>() == 0 => {
                let (hashes, _) = rest.as_chunks();
                Some(Self::of(
                    hashes.iter().copied().map(u32::from_le_bytes).collect(),
                ))
            }
            (&OF_REGISTERS, rest) if rest.len() == registers::WORDS * size_of::<u64>() => {
                let (words, _) = rest.as_chunks();
                let words = std::array::from_fn(|position| u64::from_le_bytes(words[position]));
                Some(Self::Registers(Registers::from_words(words)))
            }
            _ => None,
        }
    }
}

impl Serialize for Sketch {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.to_bytes())
    }
}

impl<'de> Deserialize<'de> for Sketch {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_bytes(Deserialize::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("no sketch"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_seeds;

    fn random_hashes(rng: &mut fastrand::Rng, count: usize) -> Vec<u32> {
        (0..count).map(|_| rng.u32(1..)).collect()
    }

    #[test]
    fn parts_that_overlap_merge_to_the_same_sketch_in_any_order_and_never_lose_visitors() {
        for_seeds(100, |rng| {
            let count = rng.usize(1..1500);
            let hashes = random_hashes(rng, count);
            let mut parts: Vec<_> = hashes.chunks(rng.usize(1..=count).max(20)).collect();
            parts.extend(parts.clone());
            parts.push(&hashes[rng.usize(..count)..]);
            rng.shuffle(&mut parts);

            let mut merged = Sketch::default();
            let mut gained = 0;
            for part in parts {
                let gain = merged.merge(&Sketch::of(part.into()));
                assert!(gain >= 0);
                gained += gain;
            }
            assert_eq!(merged, Sketch::of(hashes));
            assert_eq!(gained, merged.visitors());
            assert_eq!(Sketch::from_bytes(&merged.to_bytes()), Some(merged));
        });
    }

    #[test]
    fn the_standard_error_is_under_two_percent_and_there_is_no_bias() {
        const RUNS: u64 = 100;
        for count in [520, 3000, 12_000, 50_000] {
            let mut errors = Vec::new();
            for_seeds(RUNS, |rng| {
                let estimate = Registers::of(&random_hashes(rng, count)).estimate();
                errors.push(estimate as f64 / count as f64 - 1.0);
            });
            let bias = errors.iter().sum::<f64>() / RUNS as f64;
            let variance = errors.iter().map(|error| error * error).sum::<f64>() / RUNS as f64;
            assert!(
                bias.abs() < 0.006 && variance.sqrt() < 0.02,
                "{count}: {bias} {variance}"
            );
        }
    }

    #[test]
    fn one_visitor_takes_five_bytes_and_other_forms_are_not_guessed_at() {
        assert_eq!(Sketch::of(vec![0x0403_0201]).to_bytes(), [1, 1, 2, 3, 4]);
        for bytes in [
            &[][..],
            &[1, 0],
            &[2, 0, 0, 0, 0, 0, 0, 0, 0],
            &[3, 0, 0, 0, 0],
        ] {
            assert_eq!(Sketch::from_bytes(bytes), None);
        }
    }
}
