//! Writing counts out, a piece of the table at a time, in the order of key and day. The site total comes first.

use super::key_cell;
use crate::data::csv;
use crate::db::{Db, Row, WaitBudget, cells, unless_missing};
use crate::error::{Error, Result};
use crate::features::counters::counts::Counts;
use crate::features::counters::days::{Days, UNDATED};
use crate::features::counters::deltas::{HIT_DELTAS, SITE_HIT_DELTAS};
use crate::features::counters::key_range::KeyRange;
use crate::features::counters::site_hits::SiteHits;
use crate::features::counters::tables::HITS;
use crate::flush::Flusher;
use crate::site::Site;
use crate::sys::progress::Progress;
use std::io::{self, Write};

const ROWS_AT_A_TIME: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Csv,
    /// A list of objects, whose keys are spelled as in CSV.
    Json,
}

/// It flushes first, so that the export includes every hit so far.
pub fn export(site: &Site, prefix: &[u8], days: Days, form: Form, out: impl Write) -> Result<()> {
    let flusher = Flusher::new(site, WaitBudget::Full)?;
    flusher.flush_only(&SITE_HIT_DELTAS)?;
    flusher.flush_only(&HIT_DELTAS)?;
    drop(flusher);

    let mut output = Output::new(form, out);
    if prefix.is_empty() {
        let of_site = site.database(WaitBudget::Full, |db| {
            unless_missing(SiteHits::stored_days(db, b"", days))
        })?;
        for (day, hits) in of_site.unwrap_or_default() {
            output.add(b"", &day.to_string(), hits);
        }
    }
    let mut progress = Progress::of("rows exported");
    let mut rest = Some(KeyRange::beginning_with(prefix));
    while let Some(keys) = rest {
        let piece = site.database(WaitBudget::Full, |db| next_piece(db, &keys, days))?;
        for row in piece.rows {
            let [key, day, hits] = cells(row);
            output.add(&key.bytes(), &day.text(), hits.int());
        }
        // Between queries, so that a slow reader of the output keeps no transaction open.
        if !output.write()? {
            return Ok(());
        }
        progress.show(output.rows);
        rest = piece.last_key.map(|last| keys.after(&last));
    }
    output.finish()
}

#[derive(Default)]
struct Piece {
    rows: Vec<Row>,
    /// None if there are no more.
    last_key: Option<Vec<u8>>,
}

fn next_piece(db: &mut Db, keys: &KeyRange, days: Days) -> Result<Piece> {
    let Some(last_key) = unless_missing(keys.key_past(db, HITS, ROWS_AT_A_TIME))? else {
        return Ok(Piece::default());
    };
    // The days' index would have the database go through the same rows for each piece.
    let day = db.dialect().without_its_index("`day`");
    let sql = format!(
        "SELECT `name`, {day}, `count` FROM `{}` WHERE `name` BETWEEN ? AND ? AND {day} BETWEEN ? AND ? \
         ORDER BY `name`, `day`",
        db.name(HITS)
    );
    let keys = keys.clone().up_to(last_key.as_deref());
    let rows = db.query(&sql, [keys.parameters(), days.parameters()].concat())?;
    Ok(Piece { rows, last_key })
}

struct Output<W> {
    form: Form,
    out: W,
    /// What has not been written yet.
    text: String,
    rows: u64,
    undated: String,
}

impl<W: Write> Output<W> {
    fn new(form: Form, out: W) -> Self {
        let start = match form {
            Form::Csv => "key,day,hits\n",
            Form::Json => "[",
        };
        Self {
            form,
            out,
            text: start.into(),
            rows: 0,
            undated: UNDATED.to_string(),
        }
    }

    fn add(&mut self, key: &[u8], day: &str, hits: i64) {
        use std::fmt::Write;
        let key = key_cell::write(key);
        let day = (day != self.undated).then_some(day);
        // Writing to a string cannot fail.
        let _ = match self.form {
            Form::Json => {
                let comma = if self.rows == 0 { "" } else { "," };
                let row = serde_json::json!({ "key": key, "day": day, "hits": hits });
                write!(self.text, "{comma}{row}")
            }
            Form::Csv => {
                let key = csv::quoted_if_needed(&key);
                writeln!(self.text, "{key},{},{hits}", day.unwrap_or_default())
            }
        };
        self.rows += 1;
    }

    /// False if the reader has closed the pipe, as `head` does.
    fn write(&mut self) -> Result<bool> {
        let written = self
            .out
            .write_all(self.text.as_bytes())
            .and_then(|()| self.out.flush());
        self.text.clear();
        match written {
            Ok(()) => Ok(true),
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            Err(cause) => Err(Error::File(format!("cannot write the export: {cause}"))),
        }
    }

    fn finish(mut self) -> Result<()> {
        if self.form == Form::Json {
            self.text.push_str("]\n");
        }
        self.write()?;
        Ok(())
    }
}
