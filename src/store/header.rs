//! The first words of the file, which say what it is. They are read and first written without the mapping.

use super::format::{FORMAT, MAGIC, header};
use super::words::{guard, unguard};
use super::{Fields, Tail, Text, slot};
use crate::crash_point;
use crate::sys::mapping::{PAGE_BYTES, PAGE_WORDS};
use crate::sys::{self, clock::Clock};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

pub(super) enum Header {
    /// The file has no length yet.
    Empty,
    Sound {
        seed: u64,
    },
    /// Of a format that this release may not write.
    Newer {
        format: u32,
    },
    Damaged,
}

pub(super) fn read(file: &File) -> io::Result<Header> {
    match file.metadata()?.len() {
        0 => return Ok(Header::Empty),
        length if length < PAGE_BYTES as u64 => return Ok(Header::Damaged),
        _ => {}
    }
    let mut bytes = [[0; 8]; 8];
    file.read_exact_at(bytes.as_flattened_mut(), 0)?;
    let words = bytes.map(u64::from_le_bytes);
    if words[header::MAGIC] != MAGIC {
        return Ok(Header::Damaged);
    }
    let seed = words[header::SEED];
    let least_writer = unguard(words[header::MIN_WRITER]);
    Ok(match unguard(words[header::FORMAT]) {
        Some(format) if least_writer.unwrap_or(format) > FORMAT => Header::Newer { format },
        Some(_) if seed == !words[header::SEED_INVERTED] => Header::Sound { seed },
        _ => Header::Damaged,
    })
}

/// One write of one page, so the file is either empty or has a whole header. Returns the hash seed.
pub(super) fn write(file: &File, database: &str) -> io::Result<u64> {
    let seed = sys::random();
    let mut words = [0; PAGE_WORDS];
    words[header::MAGIC] = MAGIC;
    words[header::FORMAT] = guard(FORMAT);
    words[header::MIN_WRITER] = guard(FORMAT);
    words[header::SEED] = seed;
    words[header::SEED_INVERTED] = !seed;
    words[slot::CREATED_AT.position] = Clock::REAL.now().0 as u64;
    let text = Fields::<0>::ZEROES.with_tail(Tail::at(0), database.as_bytes());
    for (word, value) in words[Text::DATABASE.words()].iter_mut().zip(text) {
        *word = value;
    }
    crash_point!("create-file-empty");
    file.write_all_at(words.map(u64::to_le_bytes).as_flattened(), 0)?;
    Ok(seed)
}
