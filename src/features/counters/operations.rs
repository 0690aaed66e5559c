//! What the `tally` command and the dashboard ask of the counters.

use super::{Days, by_day, by_minute};
use crate::data::Data;
use crate::db::Patience;
use crate::declaration::Operation;
use crate::error::Result;
use crate::error::require;
use crate::site::Site;
use crate::{data, operation};

pub const ALL: &[Operation] = &[
    operation!("hits", hits(key, from, to)),
    operation!("top", top(prefix, from, to, count)),
    operation!("hits_by_day", hits_by_day(key, from, to)).for_pages(),
    operation!("hits_by_minute", hits_by_minute(seconds)).for_pages(),
];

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
    let counts = by_day(site, Patience::Full, &key, days(from, to)?)?;
    let total = counts.values().copied().fold(0, i64::saturating_add);
    Ok(data! { "total" => total, "days" => Data::map(counts) })
}

fn top(
    site: &Site,
    prefix: Vec<u8>,
    from: DayText,
    to: DayText,
    count: Option<i64>,
) -> Result<Data> {
    super::top(
        site,
        Patience::Full,
        count.unwrap_or(10),
        days(from, to)?,
        &prefix,
    )
}

fn hits_by_day(site: &Site, key: Vec<u8>, from: DayText, to: DayText) -> Result<Data> {
    by_day(site, Patience::Page, &key, days(from, to)?).map(Data::map)
}

fn hits_by_minute(site: &Site, seconds: Option<i64>) -> Result<Data> {
    by_minute(site, seconds.unwrap_or(3600)).map(Data::map)
}
