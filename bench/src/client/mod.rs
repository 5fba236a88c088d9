//! An MCP client on blocking sockets, which must cost less per request than the servers that it measures.

mod connection;
mod oauth;
mod request;
mod web;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub(crate) use self::{
    connection::Connection,
    oauth::OAuthClient,
    request::{Call, Endpoint, Request, Style},
    web::Web,
};
use crate::process::PATIENCE;

pub(crate) struct Answer {
    pub(crate) result: Value,
    /// Of the whole body.
    pub(crate) length: usize,
    pub(crate) is_cached: bool,
    /// Until the last byte, without parsing.
    pub(crate) elapsed: Duration,
}

/// Makes one call at a time, and accepts only results.
pub(crate) struct Client {
    endpoint: Endpoint,
    style: Style,
    connection: Connection,
    buffer: Vec<u8>,
    calls: u64,
}

impl Client {
    pub(crate) fn connect(endpoint: &Endpoint, style: Style) -> Result<Self> {
        let connection = Connection::open(endpoint.address)?;
        Ok(Self { endpoint: endpoint.clone(), style, connection, buffer: Vec::new(), calls: 0 })
    }

    pub(crate) fn call(&mut self, call: &Call) -> Result<Answer> {
        self.calls += 1;
        let mut request = Request::new(&self.endpoint, self.style, call);
        let start = Instant::now();
        self.connection.send(request.numbered(self.calls))?;
        let response = self.connection.receive(&mut self.buffer)?;
        let elapsed = start.elapsed();
        ensure!(response.status == 200, "{} got {response}", call.method);
        let mut message: Value = serde_json::from_slice(response.body)?;
        let is_result = message["id"] == request::id(self.calls) && message["result"].is_object();
        ensure!(is_result && message["result"]["isError"] != true, "{} got {response}", call.method);
        let result = message["result"].take();
        Ok(Answer { result, length: response.body.len(), is_cached: response.is_cached, elapsed })
    }

    /// Every page of `skills/list`, and the time spent waiting for them.
    pub(crate) fn list_all(&mut self) -> Result<(Vec<Value>, Duration)> {
        let (start, mut entries, mut waited, mut cursor) = (Instant::now(), Vec::new(), Duration::ZERO, None);
        loop {
            let mut page = self.call(&Call::list(cursor.as_deref()))?;
            waited += page.elapsed;
            entries.append(page.result["skills"].as_array_mut().context("skills/list gave no skills")?);
            cursor = page.result["nextCursor"].as_str().map(str::to_owned);
            if cursor.is_none() {
                return Ok((entries, waited));
            }
            ensure!(start.elapsed() < PATIENCE, "skills/list never reached its last page");
        }
    }
}

pub(crate) fn tool_text(result: &Value) -> Result<&str> {
    result["content"][0]["text"].as_str().context("the tool's result has no text")
}

pub(crate) fn file_text(result: &Value) -> Result<&str> {
    result["contents"][0]["text"].as_str().context("the file was not served as text")
}
