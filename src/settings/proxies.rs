//! `tally.trusted_proxies` and `tally.proxy_header`: whose word on the client's address is taken, and where it stands.

use super::reader::Reader;
use super::values::{Parsed, items};
use crate::error::quoted;
use ipnet::{IpNet, Ipv4Net};
use std::ffi::CStr;
use std::net::IpAddr;

pub struct Proxies {
    trusted: Vec<IpNet>,
    pub header: ProxyHeader,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProxyHeader {
    XForwardedFor,
    Forwarded,
    XRealIp,
    CfConnectingIp,
}

impl Proxies {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let meanwhile = "no proxy is trusted";
        let trusted = reader.require("trusted_proxies", ranges, meanwhile);
        // The usual header may be one that this site's proxy passes on as the client wrote it.
        let header = reader.require("proxy_header", ProxyHeader::parse, meanwhile);
        match (trusted, header) {
            (Ok(trusted), Ok(header)) => Self { trusted, header },
            _ => Self {
                trusted: Vec::new(),
                header: ProxyHeader::XForwardedFor,
            },
        }
    }

    pub fn trusts(&self, address: IpAddr) -> bool {
        self.trusted.iter().any(|range| range.contains(&address))
    }
}

fn ranges(text: &str) -> Parsed<Vec<IpNet>> {
    let parse = |item: &str| {
        range(item).ok_or_else(|| {
            let shown = quoted(item.as_bytes());
            format!("has {shown}, and must list addresses and ranges such as 10.0.0.0/8")
        })
    };
    items(text).map(parse).collect()
}

/// IPv4 that is written in IPv6's form becomes IPv4, as the addresses do that it is compared with.
fn range(text: &str) -> Option<IpNet> {
    const BITS_BEFORE_IPV4: u8 = 96;
    let range = match text.parse::<IpAddr>() {
        Ok(address) => address.into(),
        Err(_) => text.parse::<IpNet>().ok()?,
    };
    match (range.addr(), range.addr().to_canonical()) {
        (IpAddr::V6(_), IpAddr::V4(address)) => {
            let bits = range.prefix_len().checked_sub(BITS_BEFORE_IPV4)?;
            Some(Ipv4Net::new(address, bits).ok()?.into())
        }
        _ => Some(range),
    }
}

impl ProxyHeader {
    /// It may be spelled as in `$_SERVER`, too.
    fn parse(text: &str) -> Parsed<Self> {
        let name = text.to_ascii_lowercase().replace('_', "-");
        match name.strip_prefix("http-").unwrap_or(&name) {
            "" | "x-forwarded-for" => Ok(Self::XForwardedFor),
            "forwarded" => Ok(Self::Forwarded),
            "x-real-ip" => Ok(Self::XRealIp),
            "cf-connecting-ip" => Ok(Self::CfConnectingIp),
            _ => Err("must be X-Forwarded-For, Forwarded, X-Real-IP or CF-Connecting-IP".into()),
        }
    }

    /// Its key in `$_SERVER`.
    pub fn variable(self) -> &'static CStr {
        match self {
            Self::XForwardedFor => c"HTTP_X_FORWARDED_FOR",
            Self::Forwarded => c"HTTP_FORWARDED",
            Self::XRealIp => c"HTTP_X_REAL_IP",
            Self::CfConnectingIp => c"HTTP_CF_CONNECTING_IP",
        }
    }
}
