use std::time::Duration;

use axum::body::Body;
use http_body_util::BodyExt;
use serde_json::{Value, json};

use crate::support::{LEGACY, MODERN, Rpc, TestApp};

struct Stream(Body);

impl Stream {
    async fn open(app: &TestApp, version: &str, token: &str) -> Self {
        let all = json!({"notifications": {"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true}});
        let request = Rpc::new(version, "subscriptions/listen", all).token(token);
        let request = if version == MODERN { request } else { Rpc { method: "GET", body: String::new(), ..request } };
        let mut stream = Self(request.open(&app.app).await.into_body());
        if version == MODERN {
            assert_eq!(stream.next().await.unwrap(), "notifications/subscriptions/acknowledged");
        }
        stream
    }

    /// The next notification's method, or `None` when the stream ends.
    async fn next(&mut self) -> Option<String> {
        loop {
            // The limit only turns a test that would hang into one that fails.
            let frame = tokio::time::timeout(Duration::from_secs(60), self.0.frame())
                .await
                .unwrap()?
                .unwrap()
                .into_data()
                .unwrap();
            if let Some(data) = str::from_utf8(&frame).unwrap().lines().find_map(|line| line.strip_prefix("data: ")) {
                return serde_json::from_str::<Value>(data).unwrap()["method"].as_str().map(str::to_owned);
            }
        }
    }

    async fn expect(&mut self, lists: &[&str]) {
        for list in lists {
            assert_eq!(self.next().await.unwrap(), format!("notifications/{list}/list_changed"));
        }
    }
}

#[tokio::test]
async fn both_styles_hear_of_exactly_the_lists_that_changed() {
    for version in [LEGACY, MODERN] {
        let app = TestApp::start().await;
        let mut stream = Stream::open(&app, version, &app.member("member").await).await;
        app.release("team/a", "one").await;
        stream.expect(&["tools", "prompts", "resources"]).await;
        app.release("team/a", "two").await;
        stream.expect(&["resources"]).await;

        app.release("hidden/b", "one").await;
        app.import("team", &[("SKILL.md", b"---\nname: draft\ndescription: A draft.\n---\n")]).await;
        app.rest("PATCH", "/profiles/p", json!({"skill_tools": "off"})).await;
        stream.expect(&["tools"]).await;
        app.rest("PUT", "/skills/team/a/archived", Value::Null).await;
        stream.expect(&["prompts", "resources"]).await;

        app.rest("PATCH", "/users/member", json!({"disabled": true})).await;
        assert_eq!(stream.next().await, None, "the stream ends with its user's access");
    }
}

#[tokio::test]
async fn a_subscription_hears_only_what_it_asked_for() {
    let app = TestApp::start().await;
    let request = Rpc::new(MODERN, "subscriptions/listen", json!({"notifications": {"resourcesListChanged": true}}));
    let mut stream = Stream(request.token(&app.token).open(&app.app).await.into_body());
    stream.next().await;
    app.release("team/a", "one").await;
    stream.expect(&["resources"]).await;
}
