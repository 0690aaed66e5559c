//! Hands text to the CSV reader a line at a time, so that each row's line is known and its length is bounded.
//!
//! The reader's own count is one short after a `\r\n`, and points at the blank lines before a row.

use std::io::{self, BufRead, Read};

/// A quote that is never closed would otherwise make one cell of the rest of the file.
const MAX_BYTES_A_ROW: usize = 1 << 20;

pub struct Lines<R> {
    text: R,
    /// The line that the next byte is on.
    line: u64,
    last_byte: u8,
    /// The line on which the present row began. None between rows.
    row_began_on: Option<u64>,
    row_bytes: usize,
}

impl<R: BufRead> Lines<R> {
    pub fn of(text: R) -> Self {
        Self {
            text,
            line: 1,
            last_byte: 0,
            row_began_on: None,
            row_bytes: 0,
        }
    }

    /// To be called when the reader has given a row. Returns the line on which that began.
    pub fn end_row(&mut self) -> u64 {
        self.row_bytes = 0;
        self.row_began_on.take().unwrap_or(self.line)
    }
}

impl<R: BufRead> Read for Lines<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let ends_a_line = |byte: &u8| matches!(byte, b'\r' | b'\n');
        let buffered = self.text.fill_buf()?;
        let buffered = &buffered[..buffered.len().min(out.len())];
        let Some(piece) = buffered.split_inclusive(ends_a_line).next() else {
            return Ok(0);
        };
        let length = piece.len();
        out[..length].copy_from_slice(piece);
        self.text.consume(length);

        let piece = &out[..length];
        if !ends_a_line(&piece[0]) {
            self.row_began_on.get_or_insert(self.line);
        }
        let completes_a_crlf = self.last_byte == b'\r' && piece == b"\n";
        self.last_byte = piece[length - 1];
        if ends_a_line(&self.last_byte) && !completes_a_crlf {
            self.line += 1;
        }
        if let Some(line) = self.row_began_on {
            self.row_bytes += length;
            if self.row_bytes > MAX_BYTES_A_ROW {
                let why =
                    format!("line {line} is over 1 MiB long, or has a quote that is never closed");
                return Err(io::Error::other(why));
            }
        }
        Ok(length)
    }
}
