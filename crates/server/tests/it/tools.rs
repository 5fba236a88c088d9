use serde_json::{Value, json};

use crate::support::{LEGACY, MODERN, TestApp, VERSIONS};

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn what_a_client_without_the_extension_sees() {
    let app = TestApp::start().await;
    app.release("team/lead-check", "Ask for the budget.").await;
    app.release_files(
        "team",
        &[("SKILL.md", b"---\nname: wipe\ndescription: Wipes.\ndisable-model-invocation: true\n---\nWipe it.\n")],
    )
    .await;
    insta::assert_json_snapshot!(json!({
        "tools": app.rpc(LEGACY, "tools/list", json!({})).await["result"],
        "call": app.rpc(LEGACY, "tools/call", json!({"name": "skill_team_lead_check"})).await["result"],
        "bad arguments": app.rpc(LEGACY, "tools/call", json!({"name": "load_skill", "arguments": {"skill": 1}})).await["result"],
        "unknown tool": app.rpc(LEGACY, "tools/call", json!({"name": "other"})).await["error"],
        "prompts": app.rpc(LEGACY, "prompts/list", json!({})).await["result"],
        "prompt": app.rpc(LEGACY, "prompts/get", json!({"name": "skill_team_wipe", "arguments": {"task": "Lead 7"}})).await["result"],
    }));
}

#[tokio::test]
async fn unlisted_skill_tools_can_still_be_called() {
    let app = TestApp::start().await;
    app.release("team/a", "Body.").await;
    assert_eq!(names(&app.rpc(MODERN, "tools/list", json!({})).await["result"]["tools"]).len(), 4);
    app.rest("PATCH", "/profiles/p", json!({"skill_tools": "off"})).await;
    assert_eq!(
        names(&app.rpc(MODERN, "tools/list", json!({})).await["result"]["tools"]),
        ["find_skills", "load_skill", "read_skill_file"]
    );
    assert_eq!(app.rpc(MODERN, "tools/call", json!({"name": "skill_team_a"})).await["result"]["isError"], false);
}

#[tokio::test]
async fn each_older_version_is_agreed_to() {
    let app = TestApp::start().await;
    for version in &VERSIONS[..3] {
        let hello =
            json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}});
        let result = app.rpc(version, "initialize", hello).await["result"].take();
        assert_eq!(result["protocolVersion"], *version);
        assert_eq!(result["capabilities"]["extensions"]["io.modelcontextprotocol/skills"]["directoryRead"], true);
    }
}
