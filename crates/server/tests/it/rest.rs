use serde_json::{Value, json};

use crate::support::{TestApp, skill_md};

#[tokio::test]
async fn the_openapi_document_is_as_published() {
    let app = TestApp::start().await;
    let document = app.request("", "GET", "/openapi.json", "").await.json();
    let text = document.to_string();
    for reference in text.split("\"#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(document["components"]["schemas"].get(name).is_some(), "{name} is referred to, but not defined");
    }
    insta::assert_json_snapshot!(document);
}

#[tokio::test]
async fn every_operation_needs_a_token_and_names_its_parameters() {
    let app = TestApp::start().await;
    let document = app.request("", "GET", "/openapi.json", "").await.json();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let answer = app
                .request("wrong", &method.to_uppercase(), &path["/api/v1".len()..].replace(['{', '}'], ""), "{}")
                .await;
            assert_eq!(
                (answer.status.as_u16(), &answer.json()["code"]),
                (401, &json!("unauthenticated")),
                "{method} {path}"
            );
            let in_path =
                operation["parameters"].as_array().map_or(0, |all| all.iter().filter(|it| it["in"] == "path").count());
            assert_eq!(in_path, path.matches('{').count(), "{method} {path}");
        }
    }
}

#[tokio::test]
async fn every_refusal_is_json_that_names_the_cause() {
    let app = TestApp::start().await;
    let member = app.member("member").await;
    for (token, method, path, body, status, cause) in [
        (&app.token, "POST", "/collections", r#"{"name": "team"}"#, 409, "exists already"),
        (&app.token, "POST", "/collections", r#"{"name": "My Team"}"#, 400, "not a valid collection name"),
        (&app.token, "PATCH", "/profiles/p", r#"{"pubilc": false}"#, 400, "pubilc"),
        (&app.token, "PATCH", "/profiles/p", r#"{"deny": ["nobody"]}"#, 404, "no user or group nobody"),
        (&app.token, "GET", "/skills/team/Bad", "", 400, "not a valid skill name"),
        (&app.token, "GET", "/skills/team/a/file?path=../x", "", 400, "leaves the skill"),
        (&app.token, "POST", "/collections/team/import?dryrun=true", "", 400, "dryrun"),
        (&app.token, "POST", "/collections/team/import", "plain text", 400, "a zip"),
        (&app.token, "POST", "/collections/team/import", "PK\u{3}\u{4}broken", 400, "damaged"),
        (&app.token, "POST", "/users/admin/tokens", r#"{"name": "a\u0000"}"#, 400, "must be text"),
        (&app.token, "GET", "/nothing", "", 404, "openapi.json"),
        (&member, "GET", "/users", "", 403, "only an admin"),
    ] {
        let answer = app.request(token, method, path, body).await;
        assert!(
            answer.status == status && answer.json()["error"].as_str().unwrap().contains(cause),
            "{path}: {} {:?}",
            answer.status,
            answer.body
        );
    }
}

#[tokio::test]
async fn a_lone_skill_md_can_be_uploaded_and_fetched_as_inert_bytes() {
    let app = TestApp::start().await;
    let text = skill_md("a", "<script>alert(1)</script>");
    let report = app
        .request(&app.token, "POST", "/collections/team/import?file_name=SKILL.md&message=Why", text.clone())
        .await
        .json();
    assert_eq!(report["skills"][0]["status"], "created");
    let file = app.request(&app.token, "GET", "/skills/team/a/file?path=SKILL.md", "").await;
    assert_eq!((file.body, file.headers["content-type"].to_str().unwrap()), (text.into(), "application/octet-stream"));
    assert_eq!(app.rest("GET", "/skills/team/a", Value::Null).await["revision"]["message"], "Why");
}
