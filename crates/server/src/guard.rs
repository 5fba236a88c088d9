//! Keeps web pages from reaching the server through the browser of someone who can.

use std::net::IpAddr;

use axum::http::{
    HeaderMap,
    header::{HOST, ORIGIN},
};
use skillyard_api::ErrorCode;
use url::Url;

use crate::rest::Refusal;

pub(crate) struct Guard {
    host: String,
    origin: String,
}

impl Guard {
    pub(crate) fn new(public_url: &Url) -> Self {
        Self {
            host: public_url.host_str().unwrap_or_default().to_owned(),
            origin: public_url.origin().ascii_serialization(),
        }
    }

    pub(crate) fn check(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let mut hosts = headers.get_all(HOST).iter();
        let authority =
            hosts.next().filter(|_| hosts.next().is_none()).and_then(|host| host.to_str().ok()).unwrap_or_default();
        // DNS rebinding needs a name that the attacker owns, so an address is always safe.
        let is_ours =
            |host: &&str| host.eq_ignore_ascii_case(&self.host) || is_loopback(host) || address(host).is_some();
        let Some(host) = without_port(authority).filter(is_ours) else {
            let message =
                "this server does not answer to that Host. Start it with --public-url set to the URL that clients use.";
            return Err(Refusal::new(ErrorCode::Forbidden, message));
        };
        let is_allowed = |origin: &str| {
            let from = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://")).unwrap_or_default();
            // Behind a proxy the Host may be a loopback one, so other local pages count only on a local server.
            let is_local =
                || is_loopback(&self.host) && is_loopback(host) && without_port(from).is_some_and(is_loopback);
            origin.eq_ignore_ascii_case(&self.origin) || from.eq_ignore_ascii_case(authority) || is_local()
        };
        if headers.get_all(ORIGIN).iter().all(|origin| origin.to_str().is_ok_and(is_allowed)) {
            return Ok(());
        }
        Err(Refusal::new(ErrorCode::Forbidden, "requests from a web page of another origin are not allowed"))
    }
}

fn without_port(authority: &str) -> Option<&str> {
    match authority.rsplit_once(':') {
        Some((host, port)) if !authority.ends_with(']') => port.parse::<u16>().is_ok().then_some(host),
        _ => Some(authority),
    }
}

fn address(host: &str) -> Option<IpAddr> {
    match host.strip_prefix('[') {
        Some(bracketed) => bracketed.strip_suffix(']')?.parse().ok().map(IpAddr::V6),
        None => host.parse().ok().map(IpAddr::V4),
    }
}

pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|address| address.is_loopback())
}

pub(crate) fn is_local_http(url: &Url) -> bool {
    url.scheme() == "http" && skillyard_api::is_loopback(url)
}
