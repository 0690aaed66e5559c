//! The settings for page expiry.

use super::reader::Reader;
use super::recipients::{self, Recipient};
use super::values::{Parsed, items, path};
use super::webhooks::Webhooks;
use percent_encoding::percent_decode_str;
use std::path::PathBuf;
use url::{Host, Url};

pub struct Expiry {
    /// Each with its port, if one was given.
    pub hosts: Vec<(String, Option<u16>)>,
    /// One that starts with a dot stands for the domains below it.
    pub owner_domains: Vec<String>,
    /// Beginnings of paths, each with its leading slash, and percent-decoded.
    pub exclude: Vec<String>,
    pub webmaster: Vec<Recipient>,
    pub clear_by_owner: bool,
    pub template: Option<PathBuf>,
}

impl Expiry {
    /// `alert_email` is the default for the webmaster.
    pub(super) fn read(
        reader: &mut Reader,
        webhooks: &Webhooks,
        alert_email: &[Recipient],
    ) -> Self {
        let hosts = reader.read("expiry_hosts", |text| items(text).map(host).collect());
        let owner_domains = reader.read("expiry_owner_domains", |text| {
            items(text).map(domain).collect()
        });
        let exclude = reader.read("expiry_exclude", |text| {
            Ok(items(text).map(path_prefix).collect())
        });
        let mut webmaster = recipients::read(reader, "expiry_webmaster", webhooks);
        if webmaster.is_empty() {
            webmaster = alert_email.to_vec();
        }
        Self {
            hosts,
            owner_domains,
            exclude,
            webmaster,
            clear_by_owner: reader.read("expiry_clear", clears_by_owner),
            template: reader.read("expiry_template", path),
        }
    }
}

/// People paste whole addresses, so a scheme and a closing slash are let through.
fn host(text: &str) -> Parsed<(String, Option<u16>)> {
    const NOT_A_HOST: &str = "must be names such as www.example.org or example.org:8080";
    let bare = after_scheme(text).unwrap_or(text).trim_end_matches('/');
    let url = Url::parse(&format!("http://{bare}")).map_err(|_| NOT_A_HOST)?;
    if url.path() != "/" || bare.contains('*') {
        return Err(NOT_A_HOST.into());
    }
    let name = url.host_str().ok_or(NOT_A_HOST)?.trim_end_matches('.');
    // The parsed URL would not tell port 80 from none.
    let port = bare
        .rsplit_once(':')
        .and_then(|(_, port)| port.parse().ok());
    Ok((name.into(), port))
}

/// `*.example.org` stands for the domains below it, and keeps its dot.
fn domain(text: &str) -> Parsed<String> {
    let text = text.trim_start_matches(['*', '@']);
    match Host::parse(text.trim_matches('.')) {
        Ok(Host::Domain(domain)) if text.starts_with('.') => Ok(format!(".{domain}")),
        Ok(Host::Domain(domain)) if !domain.contains('*') => Ok(domain),
        _ => Err("must be domains such as example.org".into()),
    }
}

/// Takes a path, with or without stars around it, or a whole address.
fn path_prefix(text: &str) -> String {
    let path = match after_scheme(text) {
        Some(address) => address.find('/').map_or("", |start| &address[start..]),
        None => text,
    };
    let bare = path.trim_matches('*').trim_start_matches('/');
    format!("/{}", percent_decode_str(bare).decode_utf8_lossy())
}

fn after_scheme(text: &str) -> Option<&str> {
    let (_scheme, rest) = text.split_once("://")?;
    Some(rest)
}

fn clears_by_owner(text: &str) -> Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "page" => Ok(false),
        "owner" => Ok(true),
        _ => Err("must be page or owner".into()),
    }
}
