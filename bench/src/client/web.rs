//! REST calls, pages and forms.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Connection, connection::Response};

pub(crate) struct Web {
    address: SocketAddr,
    connection: Connection,
    buffer: Vec<u8>,
}

impl Web {
    pub(crate) fn connect(address: SocketAddr) -> Result<Self> {
        Ok(Self { address, connection: Connection::open(address)?, buffer: Vec::new() })
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// The inverse of [`Self::url`].
    pub(crate) fn path<'a>(&self, url: &'a str) -> Result<&'a str> {
        url.strip_prefix(&self.url("")).context("the server gave the URL of another server")
    }

    pub(crate) fn json(&mut self, method: &str, path: &str, token: Option<&str>, body: &Value) -> Result<Value> {
        let authorization = token.map(|token| format!("authorization: Bearer {token}\r\n")).unwrap_or_default();
        let headers = format!("{authorization}content-type: application/json\r\n");
        Ok(serde_json::from_slice(self.send(method, path, &headers, &body.to_string())?.body)?)
    }

    /// Posts a form, and does not follow a redirect.
    pub(crate) fn submit(&mut self, path: &str, cookie: Option<&str>, fields: &[(&str, &str)]) -> Result<Response<'_>> {
        let cookie = cookie.map(|cookie| format!("cookie: {cookie}\r\n")).unwrap_or_default();
        let headers = format!("{cookie}content-type: application/x-www-form-urlencoded\r\n");
        self.send("POST", path, &headers, &encode(fields))
    }

    /// Uses a one-time link, and returns the session's cookie.
    pub(crate) fn sign_in(&mut self, link: &str) -> Result<String> {
        let answer = self.submit(self.path(link)?, None, &[])?;
        Ok(answer.header("set-cookie").and_then(|cookie| cookie.split(';').next()).context("no cookie was set")?.into())
    }

    /// How long the answer took, and its length. It must be no redirect.
    pub(crate) fn exchange(
        &mut self,
        method: &str,
        path: &str,
        headers: &str,
        body: &str,
    ) -> Result<(Duration, usize)> {
        let start = Instant::now();
        let answer = self.send(method, path, headers, body)?;
        ensure!(answer.status < 300, "{path} got {answer}");
        Ok((start.elapsed(), answer.body.len()))
    }

    fn send(&mut self, method: &str, path: &str, headers: &str, body: &str) -> Result<Response<'_>> {
        let (host, length) = (self.address, body.len());
        let request =
            format!("{method} {path} HTTP/1.1\r\nhost: {host}\r\n{headers}content-length: {length}\r\n\r\n{body}");
        self.connection.send(request.as_bytes())?;
        let response = self.connection.receive(&mut self.buffer)?;
        ensure!(response.status < 400, "a {method} got {response}");
        Ok(response)
    }
}

/// As a query or a form's body.
pub(crate) fn encode(fields: &[(&str, &str)]) -> String {
    let pair = |(name, value): &(&str, &str)| format!("{name}={}", escape(value));
    fields.iter().map(pair).collect::<Vec<_>>().join("&")
}

fn escape(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    text.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}
