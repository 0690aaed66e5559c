//! What the `tally` command, the dashboard and `tally_expiry_run()` ask of the checker.

use super::list::list;
use super::preview::preview;
use super::run::run_to_the_end;
use super::scan::{IfExpired, scan};
use crate::cluster;
use crate::data::Data;
use crate::db::WaitBudget;
use crate::declaration::Operation;
use crate::error::Result;
use crate::outbox::Occasion;
use crate::site::Site;
use crate::{data, operation};

pub const ALL: &[Operation] = &[
    operation!("expiry_list", list()).for_pages(),
    operation!("expiry_scan", scan_site(address, dry_run)),
];

fn scan_site(site: &Site, address: String, dry_run: bool) -> Result<Data> {
    let if_expired = if dry_run {
        IfExpired::OnlyReport
    } else {
        IfExpired::Add
    };
    scan(site, &address, if_expired)
}

/// Does every stage that is due, and sends its mail.
pub fn run_now(site: &Site, dry_run: bool) -> Result<Data> {
    if dry_run {
        return preview(site).map(Data::from);
    }
    let report = run_to_the_end(site)?;
    let delivery = cluster::outbox::fetch_and_deliver(site, WaitBudget::Full, Occasion::Asked);
    let mail_error = delivery.error.map(|error| error.to_string());
    Ok(Data::from(report).and(data! { "mail_error" => mail_error }))
}
