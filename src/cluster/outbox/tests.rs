//! Fetching from `tally_outbox`. It is the same SQL on SQLite, but for the clock and the lock.

use super::*;
use crate::outbox::queue::list_all;
use crate::outbox::tests::{UNKNOWN_BYTES, mail_site, new_mail};

const ANOTHER_HOST: i64 = 1;

fn add_row(site: &Site, id: i64, host: i64, age: Seconds, bytes: &[u8]) {
    let at = (site.now() - age).millis();
    let added = site.database(WaitBudget::Full, |db| {
        db.create(&table(Channel::Mail))?;
        let sql = format!(
            "INSERT INTO `{}` VALUES (?, ?, ?, ?)",
            table_name(Channel::Mail).0
        );
        db.execute(&sql, values![id, host, at.0, bytes])
    });
    added.unwrap();
}

fn add_mail(site: &Site, id: i64, host: i64, age: Seconds) {
    let mail = Message {
        id: id as u64,
        ..new_mail(site, "ours")
    };
    add_row(site, id, host, age, &mail.encode_whole());
}

fn rows(site: &Site) -> Vec<Row> {
    let sql = format!(
        "SELECT * FROM `{}` ORDER BY `id`",
        table_name(Channel::Mail).0
    );
    let rows = site.database(WaitBudget::Full, |db| db.query(&sql, Vec::new()));
    rows.unwrap()
}

fn fetched_ids(site: &Site) -> Vec<u64> {
    fetch(site, WaitBudget::Full, Duration::ZERO).unwrap();
    let mut ids: Vec<_> = list_all(site).iter().map(|queued| queued.id).collect();
    ids.sort();
    ids
}

#[test]
fn a_host_takes_its_own_mail_and_what_another_has_left_for_over_a_minute() {
    let site = mail_site();
    add_mail(&site, 1, site.host_id(), Seconds::ZERO);
    add_mail(&site, 2, ANOTHER_HOST, Seconds(60));
    add_mail(&site, 3, ANOTHER_HOST, Seconds(61));
    add_mail(&site, 4, ANOTHER_HOST, -Seconds::HOUR);
    assert_eq!(fetched_ids(&site), [1, 3, 4]);
    assert_eq!(rows(&site).len(), 1);
}

#[test]
fn rows_of_a_newer_release_stay_as_they_are_and_hide_no_mail_behind_them() {
    let site = mail_site();
    for id in 0..2 * ROWS_AT_A_TIME as i64 {
        add_row(&site, id, ANOTHER_HOST, Seconds::HOUR, UNKNOWN_BYTES);
    }
    add_row(&site, 101, site.host_id(), Seconds::ZERO, UNKNOWN_BYTES);
    let before = rows(&site);

    add_mail(&site, 100, site.host_id(), Seconds::ZERO);
    assert_eq!(fetched_ids(&site), [100]);
    assert_eq!(rows(&site), before);
    let told: String = crate::site::LAST_LOSS.read(&site).unwrap();
    assert!(told.contains("newer Tally"), "{told}");
}
