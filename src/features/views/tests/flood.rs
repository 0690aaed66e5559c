//! Made-up paths and referrers, in the smallest store. That takes 1,024 new pages and 128 new referrers a day.

use super::*;
use crate::operate::{FEATURES, health};
use crate::time::Seconds;

fn flood(host: &Host, round: u32) {
    for number in round * 8000..(round + 1) * 8000 {
        host.view(
            &format!("/junk/{number}"),
            number,
            &format!("junk{number}.example"),
        );
    }
}

#[test]
fn a_flood_is_bounded_and_real_names_lose_nothing() {
    let database = database();
    let host = Host::new(false, &database, &[("max_size", "4M")]);
    host.view("/old", 1, "old.example");
    host.flush();
    host.wait(Seconds::DAY);
    flood(&host, 0);
    assert!(host.end_request());
    host.flush();

    host.view("/old", 1, "old.example");
    for person in 0..3 {
        host.view("/new", person, "new.example");
    }
    flood(&host, 1);
    host.flush();
    assert_eq!(
        (host.hits("/old"), host.hits("/new"), host.hits("")),
        (2, 3, 16_005)
    );
    assert_eq!(
        host.referrers(2),
        [("new.example".into(), 3), ("old.example".into(), 2)]
    );
    assert_eq!(host.number("SELECT COUNT(*) FROM tally_hits"), 1024 + 3);
    assert_eq!(host.number("SELECT COUNT(*) FROM tally_referrers"), 128 + 3);

    let findings = health::known(&host.site, &FEATURES);
    assert_eq!(findings.faults()[0].topic.headline, "Too many new pages");
}

#[test]
fn a_flood_that_repeats_itself_is_bounded_too_and_gives_way_to_what_is_read_more() {
    let database = database();
    let host = Host::new(false, &database, &[("max_size", "4M")]);
    for number in 0..16_000 {
        host.view(&format!("/junk/{}", number / 2), 1, "");
    }
    host.flush();
    assert_eq!(host.number("SELECT COUNT(*) FROM tally_hits"), 2 * 1024);

    for person in 0..5 {
        host.view("/read", person, "");
    }
    assert_eq!(host.hits("/read"), 5);

    host.wait(Seconds::DAY);
    host.view("/new", 1, "");
    assert_eq!(host.hits("/new"), 1);
}
