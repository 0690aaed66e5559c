//! Reads single values, as people type them.

use std::path::{Path, PathBuf};

const SIZES: std::ops::RangeInclusive<u64> = 4 << 20..=4 << 30;

/// What a parser says of a bad value: the end of a sentence that starts with the setting's name.
pub type Parsed<T> = Result<T, String>;

pub fn digest(text: &str) -> String {
    format!(
        "{:08x}",
        rapidhash::v3::rapidhash_v3(text.as_bytes()) as u32
    )
}

pub fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c == ';' || c.is_whitespace())
        .filter(|item| !item.is_empty())
}

/// PHP turns an unquoted `Off` into the empty string.
pub fn switch(text: &str) -> Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "on" | "yes" | "true" => Ok(true),
        "" | "0" | "off" | "no" | "false" | "none" => Ok(false),
        _ => Err("must be 0 or 1".into()),
    }
}

pub fn count(text: &str, unit: &str) -> Parsed<i64> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let fits = unit.starts_with(&text[digits.len()..].to_ascii_lowercase());
    match digits.trim().parse::<u32>() {
        Ok(count) if fits => Ok(count.into()),
        _ if switch(text) == Ok(false) => Ok(0),
        _ => Err(format!("must be a whole number of {unit}")),
    }
}

pub fn size(text: &str) -> Parsed<u64> {
    let bytes = parse_size::Config::new()
        .with_binary()
        .parse_size(text)
        .ok();
    bytes
        .filter(|bytes| SIZES.contains(bytes))
        .ok_or_else(|| "must be a size from 4M to 4G".into())
}

pub fn load(text: &str) -> Parsed<f64> {
    text.parse()
        .ok()
        .filter(|load| *load >= 0.0)
        .ok_or_else(|| "must be a number such as 1.5".into())
}

pub fn path(text: &str) -> Parsed<Option<PathBuf>> {
    match text {
        "" => Ok(None),
        _ if text.starts_with('/') => Ok(Some(Path::new(text).components().collect())),
        _ => Err("must be a path that starts with /".into()),
    }
}

pub fn site_name(text: &str) -> Parsed<Option<String>> {
    let is_plain = text
        .chars()
        .all(|c| c.is_alphanumeric() || "._-".contains(c));
    if !is_plain || text.starts_with('.') || text.len() > 100 {
        return Err("must be up to 100 letters, digits, dots and dashes".into());
    }
    Ok((!text.is_empty()).then(|| text.into()))
}

/// People paste whole addresses, so a scheme and a closing slash are let through.
pub fn host(text: &str) -> Parsed<(String, Option<u16>)> {
    let bare = text
        .split_once("://")
        .map_or(text, |(_, rest)| rest)
        .trim_end_matches('/');
    let url = ::url::Url::parse(&format!("http://{bare}"))
        .ok()
        .filter(|url| url.path() == "/" && !bare.contains('*'));
    let port = bare
        .rsplit_once(':')
        .and_then(|(_, port)| port.parse().ok());
    url.and_then(|url| Some((url.host_str()?.trim_end_matches('.').to_owned(), port)))
        .ok_or_else(|| "must be names such as www.example.org or example.org:8080".into())
}

/// `*.example.org` stands for the domains below it, and keeps its dot.
pub fn domain(text: &str) -> Parsed<String> {
    let text = text.trim_start_matches(['*', '@']);
    match ::url::Host::parse(text.trim_matches('.')) {
        Ok(::url::Host::Domain(domain)) if text.starts_with('.') => Ok(format!(".{domain}")),
        Ok(::url::Host::Domain(domain)) if !domain.contains('*') => Ok(domain),
        _ => Err("must be domains such as example.org".into()),
    }
}

pub fn path_prefix(text: &str) -> String {
    let text = text.split_once("://").map_or(text, |(_, rest)| {
        rest.find('/').map_or("", |path| &rest[path..])
    });
    format!(
        "/{}",
        percent_encoding::percent_decode_str(text.trim_matches('*').trim_start_matches('/'))
            .decode_utf8_lossy()
    )
}

pub fn clear_mode(text: &str) -> Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "page" => Ok(false),
        "owner" => Ok(true),
        _ => Err("must be page or owner".into()),
    }
}
