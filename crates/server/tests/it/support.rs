use std::sync::Arc;

use axum::{
    body::Body,
    http::{HeaderMap, Request, StatusCode},
    response::Response,
};
use bytes::Bytes;
use http_body_util::BodyExt;
use serde_json::{Value, json};
use skillyard_format::{File, archive::ArchiveWriter};
use skillyard_registry::{Config, Registry};
use skillyard_server::{App, Options};
use tempfile::TempDir;

pub(crate) const MODERN: &str = "2026-07-28";
pub(crate) const LEGACY: &str = "2025-11-25";
pub(crate) const VERSIONS: [&str; 4] = ["2025-03-26", "2025-06-18", LEGACY, MODERN];

pub(crate) fn skill_md(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: Use when a task needs {name}.\n---\n{body}\n")
}

/// The real application, with the profile `p` that carries the collection `team`.
pub(crate) struct TestApp {
    pub(crate) app: Arc<App>,
    pub(crate) registry: Arc<Registry>,
    pub(crate) token: String,
    _folder: TempDir,
}

pub(crate) struct Answer {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Answer {
    pub(crate) async fn of(response: Response) -> Self {
        let (parts, body) = response.into_parts();
        Self { status: parts.status, headers: parts.headers, body: body.collect().await.unwrap().to_bytes() }
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("{}: {:?}", self.status, self.body))
    }

    pub(crate) fn is_hit(&self) -> bool {
        self.headers.contains_key("cache-status")
    }
}

/// A request to an MCP endpoint, as the official clients make it, that a test can then bend.
#[derive(Debug, Clone)]
pub(crate) struct Rpc {
    pub(crate) method: &'static str,
    pub(crate) path: String,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) body: String,
}

impl Rpc {
    pub(crate) fn new(version: &str, method: &str, mut params: Value) -> Self {
        let mut headers = vec![
            ("host", "localhost:7070".to_owned()),
            ("accept", "application/json, text/event-stream".into()),
            ("content-type", "application/json".into()),
            ("mcp-protocol-version", version.into()),
        ];
        if version == MODERN {
            headers.push(("mcp-method", method.into()));
            if matches!(method, "tools/call" | "prompts/get" | "resources/read") {
                headers.extend(
                    params.get("name").or(params.get("uri")).map(|name| ("mcp-name", name.as_str().unwrap().into())),
                );
            }
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": version,
                "io.modelcontextprotocol/clientInfo": {"name": "tests", "version": "1"},
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
        Self { method: "POST", path: "/mcp/p".into(), headers, body }
    }

    pub(crate) fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.retain(|(other, _)| *other != name);
        self.headers.push((name, value.into()));
        self
    }

    pub(crate) fn token(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub(crate) fn at(self, path: &str) -> Self {
        Self { path: path.into(), ..self }
    }

    pub(crate) async fn open(&self, app: &App) -> Response {
        let request = Request::builder().method(self.method).uri(&self.path);
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        app.handle(request.body(self.body.clone().into()).unwrap()).await
    }

    pub(crate) async fn send(&self, app: &App) -> Answer {
        Answer::of(self.open(app).await).await
    }
}

impl TestApp {
    pub(crate) async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let registry = Registry::open(Config::new(folder.path(), "http://localhost:7070")).await.unwrap();
        let token_file = folder.path().join("token");
        registry.ensure_admin(false, |token| std::fs::write(&token_file, token)).await.unwrap();
        let app = app(&registry, "http://localhost:7070", 64 << 20);
        let test = Self { app, registry, token: std::fs::read_to_string(token_file).unwrap(), _folder: folder };
        test.rest("POST", "/collections", json!({"name": "team"})).await;
        test.rest("POST", "/profiles", json!({"name": "p", "collections": ["team"]})).await;
        test
    }

    pub(crate) async fn request(&self, token: &str, method: &str, path: &str, body: impl Into<Body>) -> Answer {
        let request = Request::builder().method(method).uri(format!("/api/v1{path}")).header("host", "localhost:7070");
        let request =
            request.header("authorization", format!("Bearer {token}")).header("content-type", "application/json");
        Answer::of(self.app.handle(request.body(body.into()).unwrap()).await).await
    }

    /// As the admin, expecting success.
    pub(crate) async fn rest(&self, method: &str, path: &str, body: Value) -> Value {
        let answer = self.request(&self.token, method, path, body.to_string()).await;
        assert!(answer.status.is_success(), "{method} {path}: {:?}", answer.body);
        if answer.body.is_empty() { Value::Null } else { answer.json() }
    }

    pub(crate) async fn import(&self, collection: &str, files: &[(&str, &[u8])]) {
        let mut zip = ArchiveWriter::zip(Vec::new());
        zip.add(".", &files.iter().map(|(path, bytes)| (path.parse().unwrap(), File::plain(bytes.to_vec()))).collect())
            .unwrap();
        let report = self
            .request(&self.token, "POST", &format!("/collections/{collection}/import"), zip.finish().unwrap())
            .await
            .json();
        assert!(report["skills"].as_array().unwrap().iter().all(|skill| skill["error"].is_null()), "{report}");
    }

    pub(crate) async fn release_files(&self, collection: &str, files: &[(&str, &[u8])]) {
        self.import(collection, files).await;
        self.rest("POST", &format!("/collections/{collection}/publish"), Value::Null).await;
    }

    pub(crate) async fn release(&self, id: &str, body: &str) {
        let (collection, name) = id.split_once('/').unwrap();
        self.release_files(collection, &[("SKILL.md", skill_md(name, body).as_bytes())]).await;
    }

    /// A member of `p`, by their token.
    pub(crate) async fn member(&self, name: &str) -> String {
        self.rest("POST", "/users", json!({"name": name})).await;
        self.rest("PATCH", "/profiles/p", json!({"allow": [name]})).await;
        self.rest("POST", &format!("/users/{name}/tokens"), json!({})).await["token"].as_str().unwrap().into()
    }

    /// The whole JSON-RPC answer, for the admin at `p`.
    pub(crate) async fn rpc(&self, version: &str, method: &str, params: Value) -> Value {
        Rpc::new(version, method, params).token(&self.token).send(&self.app).await.json()
    }
}

pub(crate) fn app(registry: &Arc<Registry>, public_url: &str, cache_bytes: u64) -> Arc<App> {
    let app = App::new(registry.clone(), Options { cache_bytes, ..Options::new(public_url.parse().unwrap()) });
    app.set_ready();
    app
}

/// Every way to read the skill `team/NAME`, or to come across it.
pub(crate) fn reads(name: &str) -> Vec<(&'static str, Value)> {
    let (id, tool, uri) =
        (format!("team/{name}"), format!("skill_team_{name}"), format!("skill://team/{name}/SKILL.md"));
    vec![
        ("skills/list", json!({})),
        ("resources/list", json!({})),
        ("tools/list", json!({})),
        ("prompts/list", json!({})),
        ("skills/get", json!({"uri": uri})),
        ("resources/read", json!({"uri": uri})),
        ("resources/directory/read", json!({"uri": format!("skill://{id}")})),
        ("resources/directory/read", json!({"uri": "skill://team"})),
        ("prompts/get", json!({"name": tool})),
        ("tools/call", json!({"name": tool})),
        ("tools/call", json!({"name": "load_skill", "arguments": {"skill": id}})),
        ("tools/call", json!({"name": "find_skills", "arguments": {"query": name}})),
        (
            "tools/call",
            json!({"name": "read_skill_file", "arguments": {"skill": id, "path": "SKILL.md", "revision": 1}}),
        ),
    ]
}
