//! What a request says of itself.

use crate::request::Variables;

/// The longest name that DNS has room for.
const MAX_HOST_BYTES: usize = 253;

/// Whether the answer is a page that somebody is shown now: not one that is fetched in case they ask for it, and not a
/// part of one. With a key of its own, an image or a script may stand for a page.
#[inline]
pub fn is_a_view<'a>(request: impl Variables<'a>, has_own_key: bool) -> bool {
    let has_no_page = |method: &[u8]| {
        method.eq_ignore_ascii_case(b"HEAD") || method.eq_ignore_ascii_case(b"OPTIONS")
    };
    if request.get(c"REQUEST_METHOD").is_some_and(has_no_page)
        || request.get(c"HTTP_SEC_PURPOSE").is_some_and(is_speculative)
        || request.get(c"HTTP_PURPOSE").is_some_and(is_speculative)
        || request.get(c"HTTP_X_PURPOSE").is_some_and(is_speculative)
        || request.get(c"HTTP_X_MOZ").is_some_and(is_speculative)
    {
        return false;
    }
    // Browsers send this only over HTTPS.
    match request.get(c"HTTP_SEC_FETCH_DEST") {
        Some(b"document" | b"iframe" | b"frame") => true,
        Some(b"empty") | None => !is_a_background_fetch(request),
        Some(_) => has_own_key,
    }
}

/// Turbo, Inertia and htmx fetch whole pages too, and those count.
#[inline]
fn is_a_background_fetch<'a>(request: impl Variables<'a>) -> bool {
    request.get(c"HTTP_X_SEC_PURPOSE").is_some_and(is_speculative)
        || request.get(c"HTTP_X_INERTIA_PARTIAL_COMPONENT").is_some()
        // A poll is a reload, which asks for every prop.
        || (request.get(c"HTTP_X_INERTIA").is_some() && is_a_reload(request))
        || request.get(c"HTTP_TURBO_FRAME").is_some()
        || request.get(c"HTTP_HX_PRELOADED").is_some()
        || (request.get(c"HTTP_HX_REQUEST").is_some() && request.get(c"HTTP_HX_BOOSTED").is_none())
}

/// A reload repeats the Referer of the arrival.
#[inline]
pub fn is_a_reload<'a>(request: impl Variables<'a>) -> bool {
    matches!(
        request.get(c"HTTP_CACHE_CONTROL"),
        Some(b"max-age=0" | b"no-cache")
    )
}

#[cold]
fn is_speculative(purpose: &[u8]) -> bool {
    let has = |word: &[u8]| {
        purpose
            .windows(word.len())
            .any(|part| part.eq_ignore_ascii_case(word))
    };
    has(b"prefetch") || has(b"prerender") || has(b"preview")
}

/// Of a request's target, which a proxy's client may give as a whole URL.
#[inline]
pub fn path_of(target: &[u8]) -> &[u8] {
    let end = memchr::memchr2(b'?', b'#', target);
    let without_query = &target[..end.unwrap_or(target.len())];
    if without_query.starts_with(b"/") {
        return without_query;
    }
    match after_the_scheme(without_query) {
        Some(rest) => match &rest[before_any(rest, b"/").len()..] {
            [] => b"/",
            path => path,
        },
        None => without_query,
    }
}

/// In lower case and without `www.`. None if there is none, if it is no host's name, or if it is the site's own.
#[inline]
pub fn referring_host<'a>(request: impl Variables<'a>) -> Option<Vec<u8>> {
    let url = request.get(c"HTTP_REFERER")?.trim_ascii();
    let authority = before_any(after_the_scheme(url)?, b"/?#\\");
    let own_authority = request.get(c"HTTP_HOST");
    // Most views follow a link within the site.
    if own_authority == Some(authority) {
        return None;
    }
    let host = host_of(authority);
    let is_named_by = |authority: &[u8]| has_host(authority.trim_ascii(), host);
    // Each proxy may add the name that it was asked for.
    let is_among = |list: &[u8]| list.split(|&byte| byte == b',').any(is_named_by);
    let is_own = own_authority.is_some_and(is_named_by)
        || request.get(c"SERVER_NAME").is_some_and(is_named_by)
        || request.get(c"HTTP_X_FORWARDED_HOST").is_some_and(is_among);
    (!is_own && is_a_name(host)).then(|| host.to_ascii_lowercase())
}

#[inline]
fn has_host(authority: &[u8], host: &[u8]) -> bool {
    match without_www(authority).split_at_checked(host.len()) {
        Some((start, [] | [b'.'] | [b':', ..] | [b'.', b':', ..])) => {
            start.eq_ignore_ascii_case(host)
        }
        _ => false,
    }
}

/// A host as referrers are stored, from one that a person has typed or pasted as a URL.
pub fn typed_host(text: &[u8]) -> Vec<u8> {
    let text = text.trim_ascii();
    host_of(before_any(after_the_scheme(text).unwrap_or(text), b"/?#")).to_ascii_lowercase()
}

/// Drops the login, the port, `www.` and a final dot.
fn host_of(authority: &[u8]) -> &[u8] {
    let after_login = authority
        .rsplit(|&byte| byte == b'@')
        .next()
        .unwrap_or_default();
    let host = before_any(after_login, b":");
    without_www(host.strip_suffix(b".").unwrap_or(host))
}

#[inline]
fn without_www(host: &[u8]) -> &[u8] {
    match host.split_at_checked(b"www.".len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(b"www.") => rest,
        _ => host,
    }
}

/// A browser sends a name in another script as Punycode.
fn is_a_name(host: &[u8]) -> bool {
    host.len() <= MAX_HOST_BYTES
        && host.first().is_some_and(u8::is_ascii_alphanumeric)
        && host
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(byte))
}

/// Android's apps refer as `android-app://`, and then their own name.
fn after_the_scheme(url: &[u8]) -> Option<&[u8]> {
    let schemes: [&[u8]; 3] = [b"https://", b"http://", b"android-app://"];
    schemes.into_iter().find_map(|scheme| {
        let (start, rest) = url.split_at_checked(scheme.len())?;
        start.eq_ignore_ascii_case(scheme).then_some(rest)
    })
}

#[inline(always)]
fn before_any<'a, const COUNT: usize>(text: &'a [u8], ends: &[u8; COUNT]) -> &'a [u8] {
    let end = text
        .iter()
        .position(|byte| ends.iter().any(|end| end == byte));
    &text[..end.unwrap_or(text.len())]
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ffi::CStr;

    #[test]
    fn a_path_has_no_query_and_no_host() {
        for (target, path) in [
            ("/a/b.php?x=/y#z", "/a/b.php"),
            ("//twice", "//twice"),
            ("/go/http://other.example/", "/go/http://other.example/"),
            ("HTTP://example.org:81/a?b", "/a"),
            ("https://example.org?b", "/"),
            ("", ""),
        ] {
            assert_eq!(path_of(target.as_bytes()), path.as_bytes(), "{target}");
        }
    }

    #[test]
    fn a_referrer_is_a_plain_name_and_never_the_site_s_own() {
        let long = format!("https://{}.example/", "a".repeat(250));
        for (url, host) in [
            ("https://WWW.Search.Example./?q=a@b", Some("search.example")),
            (
                " http://ann:secret@news.example:8080\\x",
                Some("news.example"),
            ),
            ("android-app://org.example.mail/", Some("org.example.mail")),
            ("https://blog.shop.example/", Some("blog.shop.example")),
            ("https://SHOP.example/cart", None),
            ("http://www.public.example:8443/", None),
            ("https://<script>/", None),
            ("https://-2+3/", None),
            ("https://www../", None),
            ("javascript://a.example", None),
            ("a.example", None),
            (&long, None),
        ] {
            let variable = |name: &CStr| match name.to_bytes() {
                b"HTTP_REFERER" => Some(url.as_bytes()),
                b"HTTP_HOST" => Some(&b"www.shop.example:443"[..]),
                b"HTTP_X_FORWARDED_HOST" => Some(&b"edge.example, public.example"[..]),
                _ => None,
            };
            assert_eq!(referring_host(variable), host.map(Vec::from), "{url}");
        }
    }
}
