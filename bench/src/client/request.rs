//! Requests as `@modelcontextprotocol/client` 2.6 sends them from Node: the same headers and members, in its order.

use std::net::SocketAddr;

use serde_json::{Value, json};

use crate::servers::COLLECTION;

/// Ids all have this many digits, so that the right answer to a request always has the same length.
const ID_DIGITS: usize = 7;
const FIRST_ID: u64 = 10_u64.pow(ID_DIGITS as u32 - 1);

pub(super) fn id(number: u64) -> u64 {
    FIRST_ID + number % (9 * FIRST_ID)
}

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) address: SocketAddr,
    pub(crate) path: String,
    pub(crate) token: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// The client's default, where a handshake settles the version.
    Handshake,
    /// Each request carries the version, the client's name and its capabilities.
    PerRequest,
}

impl Style {
    pub(crate) const ALL: [Self; 2] = [Self::Handshake, Self::PerRequest];

    pub(crate) fn version(self) -> &'static str {
        match self {
            Self::Handshake => "2025-11-25",
            Self::PerRequest => "2026-07-28",
        }
    }
}

pub(crate) struct Call {
    pub(crate) method: &'static str,
    params: Value,
    /// What the `Mcp-Name` header repeats.
    name: Option<String>,
}

impl Call {
    pub(crate) fn list(cursor: Option<&str>) -> Self {
        let params = cursor.map_or_else(|| json!({}), |cursor| json!({"cursor": cursor}));
        Self::plain("skills/list", params)
    }

    pub(crate) fn plain(method: &'static str, params: Value) -> Self {
        Self { method, params, name: None }
    }

    pub(crate) fn prompt(name: &str) -> Self {
        Self { method: "prompts/get", params: json!({"name": name}), name: Some(name.into()) }
    }

    pub(crate) fn get(uri: &str) -> Self {
        Self::plain("skills/get", json!({"uri": uri}))
    }

    pub(crate) fn read(uri: &str) -> Self {
        Self { method: "resources/read", params: json!({"uri": uri}), name: Some(uri.into()) }
    }

    pub(crate) fn load(skill: &str) -> Self {
        Self::tool("load_skill", json!({"skill": format!("{COLLECTION}/{skill}")}))
    }

    pub(crate) fn find(query: &str) -> Self {
        Self::tool("find_skills", json!({"query": query}))
    }

    pub(crate) fn tool(name: &str, arguments: Value) -> Self {
        Self { method: "tools/call", params: json!({"name": name, "arguments": arguments}), name: Some(name.into()) }
    }
}

/// Ready to send, but for its id.
pub(crate) struct Request(Vec<u8>);

impl Request {
    pub(crate) fn new(endpoint: &Endpoint, style: Style, call: &Call) -> Self {
        let Endpoint { address, path, token } = endpoint;
        let mut params = call.params.clone();
        let mut head =
            vec![format!("POST {path} HTTP/1.1"), format!("host: {address}"), "connection: keep-alive".into()];
        head.extend(token.iter().map(|token| format!("Authorization: Bearer {token}")));
        head.push(format!("mcp-protocol-version: {}", style.version()));
        if style == Style::PerRequest {
            head.push(format!("mcp-method: {}", call.method));
            head.extend(call.name.iter().map(|name| format!("mcp-name: {name}")));
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": style.version(),
                "io.modelcontextprotocol/clientInfo": {"name": "skillyard-bench", "version": "1.0.0"},
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        let body = format!(r#"{{"method":"{}","params":{params},"jsonrpc":"2.0","id":{FIRST_ID}}}"#, call.method);
        let text = format!(
            "{}\r\n\
             content-type: application/json\r\n\
             accept: application/json, text/event-stream\r\n\
             accept-language: *\r\n\
             sec-fetch-mode: cors\r\n\
             user-agent: node\r\n\
             accept-encoding: gzip, deflate\r\n\
             content-length: {}\r\n\r\n{body}",
            head.join("\r\n"),
            body.len(),
        );
        Self(text.into_bytes())
    }

    pub(crate) fn numbered(&mut self, number: u64) -> &[u8] {
        let mut rest = id(number);
        // Only the closing brace follows the id.
        for digit in self.0.iter_mut().rev().skip(1).take(ID_DIGITS) {
            *digit = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
        &self.0
    }
}
