use super::*;
use crate::features::expiry::date::{self, Expiry};

const IMAGE: &str = "<img src='expirychecker.php?expiry=15/6/03'>";

fn declaration(html: &str) -> Declaration {
    let url: Url = "http://example.org/page.html".parse().unwrap();
    read(&Document::of_markup(url.clone(), html.as_bytes()), &url)
}

fn day_of(html: &str) -> Option<String> {
    match declaration(html).date {
        Declared::Date(Expiry::On(day), _) => Some(day.to_string()),
        _ => None,
    }
}

fn linked_data(json: &str) -> String {
    format!("<script type='application/ld+json'>{json}</script>")
}

#[test]
fn a_date_is_found_in_each_place() {
    for html in [
        IMAGE,
        &format!("<noscript>{IMAGE}</noscript>"),
        "<img srcset='a.png 1x, /expirychecker?expiry=15/6/03 2x'>",
        "<p style='background: url(\"expirychecker.php?expiry=15/6/03\")'>",
        "<img data-src='/renamed?expiry=15/6/03&amp;amp;owner=ann@example.org'>",
        "<meta property='article:expiration_time' content='2003-06-15T08:00:00Z'>",
        "<meta name=ROBOTS content='noarchive, unavailable_after: Sunday, 15-Jun-03 15:00:00 EST'>",
        "<meta name='eGMS.disposal.review' content='2003-06-15'>",
        "<meta name='dcterms.valid' content='2002-08-15/2003-06-15'>",
        &linked_data(r#"{"@graph": [{"expires": "2003-06-15",}]}"#),
        &linked_data(r#"{"mainEntity": {"@type": "VideoObject", "expires": "2003-06-15"}}"#),
    ] {
        assert_eq!(day_of(html).as_deref(), Some("2003-06-15"), "{html}");
    }
}

#[test]
fn a_date_that_is_not_the_pages_own_is_passed_over() {
    for html in [
        &format!("<!-- {IMAGE} -->"),
        &format!("<template>{IMAGE}</template>"),
        &format!("<script type='text/template'>{IMAGE}</script>"),
        "<a href='expirychecker.php?expiry=15/6/03'>",
        "<meta http-equiv=expires content='15 June 2003'>",
        "<meta name='dcterms.valid' content='2002-08-15/'>",
        &linked_data(r#"{"@type": "schema:Offer", "expires": "2003-06-15"}"#),
    ] {
        assert_eq!(declaration(html).date, Declared::Nothing, "{html}");
    }
}

#[test]
fn what_may_be_a_date_is_unclear_unless_the_page_has_one() {
    for html in [
        &format!("<script>document.write(\"{IMAGE}\")</script>"),
        "<img src='expirychecker.php?expiry=1/1/01&url=/other.html'>",
        &linked_data(r#"{"url": "/other.html", "expires": "2001-01-01"}"#),
        &linked_data(r#"{"expires": "#),
    ] {
        let date = declaration(html).date;
        assert!(matches!(date, Declared::Unclear(_)), "{html}");
        let with_image = format!("{html}{IMAGE}");
        assert_eq!(day_of(&with_image).as_deref(), Some("2003-06-15"), "{html}");
    }
}

#[test]
fn the_most_urgent_image_gives_the_date_the_first_owner_and_the_message() {
    let read = declaration(
        "<meta name='article:expiration_time' content='2001-01-01'>
        <meta name=reply-to content=desk@example.org>
        <link rev=made href='MAILTO:bob@example.org?subject=x'>
        <img src='expirychecker.php?expiry=never&owner=nobody@example.org'>
        <IMG SRC=ExpiryChecker.PHP4?EXPIRYDATE=15.06.2003&OWNER=ann+web@example.org&MESSAGE=Caf%E9+prices>
        <img src='expirychecker.php?expiry=11 June 2222&message=Later'>",
    );
    let written = "15.06.2003";
    assert_eq!(
        read.date,
        Declared::Date(date::parse(written), written.into())
    );
    let owners = ["ann+web@example.org", "bob@example.org", "desk@example.org"];
    assert_eq!(read.owners, owners);
    assert_eq!(read.message, "Café prices");
}

#[test]
fn a_refresh_for_browsers_without_scripts_is_no_redirect() {
    let refresh = "<meta http-equiv=refresh content='0; url=/new'>";
    assert_eq!(declaration(refresh).refresh.unwrap().target, "/new");
    let fallback = format!("<noscript>{refresh}</noscript>");
    assert_eq!(declaration(&fallback).refresh, None);
}
