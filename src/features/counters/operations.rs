//! What the `tally` command and the dashboard ask of the counters.

use super::days::{Days, UNDATED};
use super::minutes::by_minute;
use super::read::{by_day, top};
use super::sums;
use super::totals_table::rebuild;
use super::transfer::{self, CountsFile, Form};
use crate::data::Data;
use crate::db::WaitBudget;
use crate::declaration::Operation;
use crate::error::{Result, require};
use crate::site::Site;
use crate::time::Seconds;
use crate::{data, operation};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

pub const ALL: &[Operation] = &[
    operation!("hits", hits(key, from, to)),
    operation!("top", show_top(prefix, from, to, count)),
    operation!("hits_by_minute", hits_by_minute(seconds)).for_pages(),
    operation!("rebuild", rebuild()),
    operation!("export", export(prefix, from, to, as_json)),
    operation!("import", import(file)),
    operation!("import_text", import_text(text)).for_pages(),
];

const USUAL_LIST_LENGTH: i64 = 10;
const USUAL_PERIOD: Seconds = Seconds::HOUR;

/// A day as it was typed. None leaves that end of the range open.
type DayText = Option<Vec<u8>>;

fn days(from: DayText, to: DayText) -> Result<Days> {
    let days = Days::parse(from.as_deref(), to.as_deref())?;
    require(
        days.first <= days.last,
        "--from is later than --to; swap them",
    )?;
    Ok(days)
}

fn hits(site: &Site, key: Vec<u8>, from: DayText, to: DayText) -> Result<Data> {
    let counts = by_day(site, WaitBudget::Full, &key, days(from, to)?)?;
    let total = sums::total(counts.values().copied());
    let named = counts.into_iter().map(|(day, hits)| match day {
        UNDATED => ("undated".into(), hits),
        _ => (day.to_string(), hits),
    });
    Ok(data! { "total" => total, "days" => Data::map(named) })
}

fn show_top(
    site: &Site,
    prefix: Vec<u8>,
    from: DayText,
    to: DayText,
    count: Option<i64>,
) -> Result<Data> {
    let length = count.unwrap_or(USUAL_LIST_LENGTH);
    top(site, WaitBudget::Full, length, days(from, to)?, &prefix).map(Data::list)
}

fn hits_by_minute(site: &Site, seconds: Option<i64>) -> Result<Data> {
    by_minute(site, seconds.unwrap_or(USUAL_PERIOD.0)).map(Data::map)
}

/// It writes to standard output itself, so that no row passes through PHP's memory.
fn export(site: &Site, prefix: Vec<u8>, from: DayText, to: DayText, as_json: bool) -> Result<()> {
    let form = if as_json { Form::Json } else { Form::Csv };
    transfer::export(
        site,
        &prefix,
        days(from, to)?,
        form,
        std::io::stdout().lock(),
    )
}

fn import(site: &Site, file: Vec<u8>) -> Result<Data> {
    transfer::import(site, CountsFile::open(OsStr::from_bytes(&file).as_ref())?)
}

fn import_text(site: &Site, text: &[u8]) -> Result<Data> {
    transfer::import(site, CountsFile::holding(text)?)
}
