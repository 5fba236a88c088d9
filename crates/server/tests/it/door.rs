use serde_json::json;
use skillyard_server::{App, Options};

use crate::support::{MODERN, Rpc, TestApp, app};

fn list() -> Rpc {
    Rpc::new(MODERN, "skills/list", json!({}))
}

#[tokio::test]
async fn a_private_profile_cannot_be_told_from_a_missing_one() {
    let test = TestApp::start().await;
    let outsider = test.member("outsider").await;
    let answers = async || {
        let mut answers = Vec::new();
        for request in [list(), list().token("wrong"), list().token(&outsider), Rpc { method: "GET", ..list() }] {
            let answer = request.at("/mcp/q").send(&test.app).await;
            answers.push((answer.status.as_u16(), answer.headers.contains_key("www-authenticate"), answer.body));
        }
        answers
    };
    let missing = answers().await;
    test.rest("POST", "/profiles", json!({"name": "q", "collections": ["team"]})).await;
    assert_eq!(answers().await, missing);
    assert_eq!(
        missing.iter().map(|answer| (answer.0, answer.1)).collect::<Vec<_>>(),
        [(401, true), (401, true), (404, false), (401, true)]
    );
}

#[tokio::test]
async fn only_a_public_profile_may_be_cached_by_others() {
    let test = TestApp::start().await;
    assert_eq!(test.rpc(MODERN, "skills/list", json!({})).await["result"]["cacheScope"], "private");
    test.rest("PATCH", "/profiles/p", json!({"public": true})).await;
    assert_eq!(list().send(&test.app).await.json()["result"]["cacheScope"], "public");
    assert_eq!(list().at("/mcp").token(&test.token).send(&test.app).await.json()["result"]["cacheScope"], "private");
}

#[tokio::test]
async fn foreign_hosts_and_origins_are_refused_even_when_the_answer_is_cached() {
    let test = TestApp::start().await;
    let proxied = app(&test.registry, "https://skills.example.com", 1 << 20);
    for (app, host, origin, status) in [
        (&test.app, "localhost:7070", None, 200),
        (&test.app, "[::1]:7070", None, 200),
        (&test.app, "192.0.2.7:7070", Some("http://192.0.2.7:7070"), 200),
        (&test.app, "127.0.0.1:7070", Some("http://localhost:6274"), 200),
        (&test.app, "evil.example:7070", None, 403),
        (&test.app, "localhost.evil.example", None, 403),
        (&test.app, "localhost:7070@evil.example", None, 403),
        (&test.app, "localhost:7070", Some("http://evil.example"), 403),
        (&test.app, "localhost:7070", Some("null"), 403),
        (&proxied, "Skills.Example.com", Some("https://skills.example.com"), 200),
        (&proxied, "127.0.0.1:7070", Some("https://skills.example.com"), 200),
        (&proxied, "127.0.0.1:7070", Some("http://localhost:6274"), 403),
        (&proxied, "skills.example.com", Some("https://skills.example.com.evil.example"), 403),
    ] {
        let request = list().token(&test.token).header("host", host);
        let request = origin.map_or(request.clone(), |origin| request.header("origin", origin));
        assert_eq!(request.send(app).await.status, status, "{host} {origin:?}");
        assert_eq!(
            Rpc { method: "GET", ..request }.at("/api/v1/me").send(app).await.status,
            status,
            "REST: {host} {origin:?}"
        );
    }
}

#[tokio::test]
async fn a_request_over_four_mebibytes_is_refused() {
    let test = TestApp::start().await;
    let request = Rpc::new(MODERN, "skills/list", json!({"cursor": "x".repeat(4 << 20)}));
    assert_eq!(request.token(&test.token).send(&test.app).await.status, 413);
}

#[tokio::test]
async fn a_starting_server_is_healthy_but_not_ready() {
    let test = TestApp::start().await;
    let app = App::new(test.registry.clone(), Options::new("http://localhost".parse().unwrap()));
    let status = async |path| {
        Rpc { method: "GET", ..list() }.header("host", "probe.internal").at(path).send(&app).await.status.as_u16()
    };
    assert_eq!([status("/healthz").await, status("/readyz").await, status("/mcp/p").await], [200, 503, 503]);
    app.set_ready();
    assert_eq!(status("/readyz").await, 200);
}

#[tokio::test]
async fn a_mistyped_url_serves_nothing_and_says_where_mcp_is() {
    let test = TestApp::start().await;
    for path in ["//mcp/p", "/", "/p"] {
        let answer = list().at(path).token(&test.token).send(&test.app).await;
        assert!(answer.status == 404 && answer.json()["error"].as_str().unwrap().contains("/mcp/PROFILE"), "{path}");
    }
}
