use super::label::{as_stored, values, without_tokens};
use super::{Answer, Counter, Doubt, Hit, Label, clear_application};
use crate::features::limits::operations::inspect;
use crate::features::limits::operations::selection::Selection;
use crate::site::Site;
use crate::testing::{TestSite, for_seeds};
use crate::time::{Millis, Seconds, UnixMillis};

const START: UnixMillis = UnixMillis(1_800_000_000_123);
const UNNAMED: Label = Label {
    name: b"",
    key: b"own",
};
const TOKEN: &str = "dJ8sK2mQx7Lp0Zr4Vt9Bn3Wc6Hy1Fa5Ge8Ui2Oo4";

fn one_a_minute() -> Hit {
    Hit {
        by: 1,
        period: Seconds::MINUTE,
        limit: Some(1),
        doubt: Doubt::None,
    }
}

fn hit(site: &Site, application: &str, key: &str, hit: Hit, label: Label) -> Option<Answer> {
    let counter = Counter::new(site, application.as_bytes(), key.as_bytes(), None, None);
    counter.hit(hit, label).unwrap_or(None)
}

fn listed(site: &Site, value: &str) -> Vec<(String, i64)> {
    let selection = Selection::new(Some(value.as_bytes()), None, Vec::new());
    let mut lines = Vec::new();
    inspect::each(site, &selection, |usage| {
        let key = String::from_utf8_lossy(usage.name_and_key().1);
        lines.push((key.into(), usage.used));
        Ok(())
    })
    .unwrap();
    lines
}

#[test]
fn a_window_in_the_store_counts_from_its_first_hit_until_its_end() {
    let site = TestSite::new(&[]);
    for_seeds(30, |rng| {
        let key = rng.u64(..).to_le_bytes();
        let (mut now, mut count, mut ends_at) = (START, 0, START);
        for _ in 0..300 {
            now = now + Millis(rng.choice([0, 1, 999, 1000, 3001]).unwrap());
            let hit = Hit {
                by: rng.i64(-1..4),
                period: Seconds(rng.i64(0..7)),
                limit: rng.bool().then(|| rng.i64(0..6)),
                doubt: Doubt::None,
            };
            if count == 0 || now >= ends_at {
                (count, ends_at) = (0, now + hit.period.millis());
            }
            let is_refused = hit.limit.is_some_and(|limit| count >= limit);
            count += if is_refused { 0 } else { hit.by };
            let time_left = if count == 0 {
                Millis::ZERO
            } else {
                ends_at.since(now)
            };

            let counter = Counter::new(&site, b"shop", &key, Some(now), None);
            let answer = counter.hit(hit, UNNAMED).unwrap().unwrap();
            assert_eq!(
                (answer.window.count, answer.is_refused, answer.time_left()),
                (count, is_refused, time_left)
            );
        }
    });
}

#[test]
fn applications_are_apart_and_are_cleared_apart() {
    let site = TestSite::new(&[]);
    let is_refused = |application| {
        hit(&site, application, "k", one_a_minute(), UNNAMED)
            .unwrap()
            .is_refused
    };
    assert_eq!(
        ["shop", "blog", "shop", "blog"].map(is_refused),
        [false, false, true, true]
    );
    clear_application(&site, "shop".into(), None).unwrap();
    assert_eq!(["shop", "blog"].map(is_refused), [false, true]);
}

#[test]
fn a_key_is_unsure_with_no_window_and_for_one_period_after_a_lack_of_room() {
    let site = TestSite::new(&[("max_size", "4M")]);
    let set_clock = |seconds| {
        let frozen = Some(START.second() + Seconds(seconds));
        site.set_clock(crate::sys::clock::Clock { frozen });
    };
    let is_unsure = |key, period| {
        let unasked = Hit {
            period,
            doubt: Doubt::IfNoWindow,
            by: 0,
            ..one_a_minute()
        };
        hit(&site, "shop", key, unasked, UNNAMED).unwrap().is_unsure
    };
    set_clock(0);
    let hourly = Hit {
        period: Seconds::HOUR,
        ..one_a_minute()
    };
    assert!(is_unsure("a", Seconds::MINUTE));
    hit(&site, "shop", "a", hourly, UNNAMED);
    assert!(!is_unsure("a", Seconds::MINUTE));

    let is_kept =
        |number: &u32| hit(&site, "shop", &number.to_string(), one_a_minute(), UNNAMED).is_some();
    assert!((1000..100_000).contains(&(0..100_000).take_while(is_kept).count()));
    assert!(is_unsure("a", Seconds::MINUTE));
    set_clock(61);
    assert!(!is_unsure("a", Seconds::MINUTE));
    assert!(is_unsure("a", Seconds::HOUR) && is_unsure("a", Seconds::ZERO));
}

#[test]
fn a_window_is_found_by_each_value_of_its_label_once_a_limiter_has_named_it() {
    let site = TestSite::new(&[]);
    let unlimited = Hit {
        limit: None,
        ..one_a_minute()
    };
    let named = Label {
        name: b"throttle:login",
        key: b"ann@example.org|203.0.113.9",
    };
    for label in [UNNAMED, named, UNNAMED] {
        hit(&site, "shop", "hash", unlimited, label);
    }
    for value in [
        "ann@example.org",
        "203.0.113.9",
        "ann@example.org|203.0.113.9",
    ] {
        assert_eq!(
            listed(&site, value),
            [("ann@example.org|203.0.113.9".into(), 3)]
        );
    }
    for value in ["ann", "own", "", "203.0.113"] {
        assert_eq!(listed(&site, value), []);
    }
}

#[test]
fn a_token_is_not_kept_and_still_finds_its_window() {
    let site = TestSite::new(&[]);
    let key = format!("17|{TOKEN}");
    let label = Label {
        name: b"throttle:api",
        key: key.as_bytes(),
    };
    hit(&site, "shop", &key, one_a_minute(), label);
    let found = listed(&site, &key);
    assert!(found[0].0.starts_with("17|dJ8s~"), "{found:?}");
    assert_eq!(listed(&site, TOKEN), found);
    assert_eq!(listed(&site, &found[0].0), found, "as it is shown");
    let file = std::fs::read(site.folder.path.join(crate::store::FILE_NAME)).unwrap();
    assert_eq!(memchr::memmem::find(&file, &TOKEN.as_bytes()[..12]), None);
}

#[test]
fn all_that_could_be_a_token_is_masked() {
    for token in [
        "0b9f1c3e-6a2d-4e8b-9c71-5d3f2a8e4b60",
        "dJ8sK2mQx7Lp0Zr4Vt9B",
        "5f3a9c1be07d42a8b6c3f190",
    ] {
        assert_eq!(without_tokens(token.as_bytes())[4], b'~', "{token}");
    }
}

#[test]
fn a_move_carries_a_window_with_its_label() {
    let (from, to) = (TestSite::new(&[]), TestSite::new(&[]));
    hit(&from, "shop", "k", one_a_minute(), UNNAMED);
    crate::features::limits::operations::carry::carry_all(&from, &to).unwrap();
    assert_eq!(listed(&to, "own"), [("own".into(), 1)]);
    assert!(
        hit(&to, "shop", "k", one_a_minute(), UNNAMED)
            .unwrap()
            .is_refused
    );
}

#[test]
fn ids_and_addresses_are_not_taken_for_tokens() {
    for key in [
        "7",
        "user:7",
        "1234567890123",
        "send-message:42",
        "christopher.johnson@example.org|2001:db8:1:2::5",
    ] {
        assert_eq!(
            String::from_utf8(without_tokens(key.as_bytes())).unwrap(),
            key
        );
    }
    assert_eq!(as_stored(&b"x ".repeat(100)).len(), 128);
    assert_eq!(Vec::from_iter(values(b"|a")), [&b"|a"[..], b"a"]);
    assert!(values(b"a|b|c").any(|value| value == b"a|b"));
}
