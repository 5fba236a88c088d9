//! Where a person may be sent back to, with a code.

use url::Url;

use crate::guard::is_local_http;

const MOST_URIS: usize = 10;
const URI_BYTES: usize = 2000;

/// Schemes that a browser acts on itself, rather than handing them to an app.
const NOT_AN_APP: [&str; 11] =
    ["javascript", "vbscript", "data", "blob", "file", "filesystem", "about", "view-source", "ftp", "ws", "wss"];

/// HTTPS, HTTP on loopback, or an app's own scheme.
fn safe(uri: &str) -> Option<Url> {
    let url =
        Url::parse(uri).ok().filter(|_| uri.len() <= URI_BYTES && uri.bytes().all(|byte| byte.is_ascii_graphic()))?;
    let is_plain = url.fragment().is_none() && url.username().is_empty() && url.password().is_none();
    (is_plain && !NOT_AN_APP.contains(&url.scheme()) && (url.scheme() != "http" || is_local_http(&url))).then_some(url)
}

pub(super) fn check_all(uris: &[String]) -> Result<(), String> {
    if !(1..=MOST_URIS).contains(&uris.len()) {
        return Err(format!("give 1 to {MOST_URIS} redirect_uris"));
    }
    match uris.iter().find(|uri| safe(uri).is_none()) {
        None => Ok(()),
        Some(uri) => Err(format!(
            "the redirect URI {uri:?} is not https, http on loopback or an app's scheme, or it has a fragment"
        )),
    }
}

/// The URI if it is one of the client's: exactly, except that on loopback a program gets whichever port is free.
pub(crate) fn registered(uris: &[String], asked: &str) -> Option<Url> {
    let url = safe(asked)?;
    let on_asked_port = |uri: &String| {
        safe(uri).filter(is_local_http).is_some_and(|mut own| own.set_port(url.port()).is_ok() && own == url)
    };
    uris.iter().any(|uri| uri == asked || on_asked_port(uri)).then_some(url)
}
