use super::*;
use crate::settings::{Expiry, Raw, Settings};

fn settings() -> Expiry {
    let raw = Raw::default()
        .with("expiry_hosts", "example.org, example.net:8080")
        .with("expiry_exclude", "/private/, /news/index.html")
        .with("expiry_owner_domains", "example.org, .example.net");
    Settings::new(raw).expiry
}

fn url(text: &str) -> Url {
    text.parse().unwrap()
}

#[test]
fn only_what_can_choose_a_page_is_kept() {
    let text = "HTTP://ann:secret@Example.org./a/Index.PHP?utm_source=x&id=%41&&GCLID=1#top";
    let seen = as_seen(text).unwrap();
    assert_eq!(seen.as_str(), "http://example.org/a/Index.PHP?id=%41");
    let listed = normalise(text).unwrap();
    assert_eq!(listed.as_str(), "http://example.org/a/?id=%41");

    assert_eq!(as_seen("ftp://example.org/"), None);
    let long = format!("http://example.org/{}", "a".repeat(MAX_URL_BYTES));
    assert_eq!(as_seen(&long), None);
}

#[test]
fn what_looks_like_a_secret_is_not_kept() {
    let hex = "9f86d081884c7d659a2feaa0c55ad015";
    let text = format!(
        "http://example.org/a;JSESSIONID=1A53?token={hex}&id={hex}&to=ann%40example.org&page=2"
    );
    let seen = as_seen(&text).unwrap();
    assert_eq!(
        seen.as_str(),
        format!("http://example.org/a?id={hex}&page=2")
    );
    assert_eq!(masked(&seen), None);
    let reset = url(&format!("http://example.org/reset/{hex}?a=1"));
    assert_eq!(masked(&reset), Some(url("http://example.org/reset/:token")));
}

#[test]
fn a_page_is_the_same_on_another_host_and_with_more_in_its_query() {
    let page = url("https://www.example.org/caf%C3%A9/index.html?id=1&from=home");
    assert!(is_same_page(&url("http://example.org/Café?id=1"), &page));
    assert!(!is_same_page(&url("http://example.org/café?id=2"), &page));
    assert!(!is_same_page(&url("http://example.org/café/a"), &page));
}

#[test]
fn only_listed_hosts_and_ports_are_permitted() {
    let settings = settings();
    for text in ["https://example.org/", "http://example.net:8080/"] {
        assert_eq!(permit(&settings, &url(text)), Ok(()), "{text}");
    }
    for text in [
        "http://example.org:8080/",
        "http://example.net/",
        "http://www.example.org/",
        "ftp://example.org/",
    ] {
        let refusal = Err("its host is not in tally.expiry_hosts");
        assert_eq!(permit(&settings, &url(text)), refusal, "{text}");
    }
}

#[test]
fn no_spelling_of_an_excluded_path_is_permitted() {
    let settings = settings();
    let permit_path = |path| permit(&settings, &url(&format!("http://example.org{path}")));
    for path in [
        "/private",
        "//private/a",
        "/%70rivate/a",
        "/a%2f..%2fprivate/",
        "/.%5cprivate",
        "/news",
        "/news/index.php",
    ] {
        let refusal = Err("its path is in tally.expiry_exclude");
        assert_eq!(permit_path(path), refusal, "{path}");
    }
    for path in ["/", "/privateer", "/news/today.html"] {
        assert_eq!(permit_path(path), Ok(()), "{path}");
    }
}

#[test]
fn only_owners_in_listed_domains_are_mailed() {
    let settings = settings();
    for (owner, address) in [
        ("Ann@Example.org (Ann Lee)", "ann@example.org"),
        ("Ann <ann@shop.example.net>", "ann@shop.example.net"),
    ] {
        assert_eq!(usable_owner(&settings, owner).unwrap().to_string(), address);
    }
    for owner in [
        "ann",
        "ann@shop.example.org",
        "ann@notexample.net",
        "ann%example.com@example.org",
        "example.com!ann@example.org",
    ] {
        assert_eq!(usable_owner(&settings, owner), None, "{owner}");
    }
}
