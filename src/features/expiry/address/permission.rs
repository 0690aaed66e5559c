//! Which pages the settings allow to be recorded and fetched.

use super::{folder_of_index, is_web_address};
use crate::settings::Expiry;
use percent_encoding::percent_decode_str;
use url::Url;

/// Says why not, if the page may not be recorded or fetched.
pub fn permit(settings: &Expiry, url: &Url) -> Result<(), &'static str> {
    if !is_web_address(url) || !has_listed_host(settings, url) {
        return Err("its host is not in tally.expiry_hosts");
    }
    if has_excluded_path(settings, url) {
        return Err("its path is in tally.expiry_exclude");
    }
    Ok(())
}

/// A host that is listed without a port is allowed only on its scheme's usual one.
fn has_listed_host(settings: &Expiry, url: &Url) -> bool {
    settings.hosts.iter().any(|(host, port)| {
        let has_port = url.port() == *port || url.port_or_known_default() == *port;
        url.host_str() == Some(host) && has_port
    })
}

fn has_excluded_path(settings: &Expiry, url: &Url) -> bool {
    let path = path_as_served(url);
    // To exclude an index file is to exclude its folder's own page, under any of its names.
    let page = folder_of_index(path.trim_end_matches('/')).unwrap_or(&path);
    let excludes =
        |prefix: &String| path.starts_with(prefix) || folder_of_index(prefix) == Some(page);
    settings.exclude.iter().any(excludes)
}

/// The path as a server would resolve it, so that no encoding of an excluded path gets past. It ends in a slash.
fn path_as_served(url: &Url) -> String {
    let decoded = percent_decode_str(url.path()).decode_utf8_lossy();
    let mut segments = Vec::new();
    for segment in decoded.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." => {
                segments.pop();
            }
            name => segments.push(name),
        }
    }
    let mut path = String::from("/");
    for segment in segments {
        path.push_str(segment);
        path.push('/');
    }
    path
}
