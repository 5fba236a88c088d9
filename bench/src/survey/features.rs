//! What people do with a registry, through REST, the control plane, the CLI and the pages.

use std::{fs, time::Duration};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use skillyard_format::{File, Files, evals::to_run};

use super::stage::{CLI, Sample, Stage, repeated};
use crate::{
    client::{Call, Client, Endpoint, OAuthClient, Style},
    generate,
    report::once,
    servers::COLLECTION,
};

const PAGE_LIMIT: Duration = Duration::from_millis(50);
const INTERFACES: [&str; 4] = ["REST", "Control plane", CLI, "Page"];

/// What it is, and its request in each interface that has one. `@` is a skill, `$` its name, and `#` the collection.
type Feature = (&'static str, [&'static str; 4]);

#[rustfmt::skip]
const OF_THE_REGISTRY: &[Feature] = &[
    ("List collections", ["GET /collections", "list_collections {}", "collection list", "/"]),
    ("List skills", ["GET /skills", "list_skills {}", "list", "/c/#"]),
    ("Filter skills", ["", "", "", "/c/#?q=1"]),
    ("Search", ["", "", "", "/search?q=refund+policy"]),
    ("List reviews", ["GET /skills?in_review=true", r#"list_skills {"in_review":true}"#, "review list", "/inbox"]),
    ("Find no orphan", ["GET /skills?orphaned=true", r#"list_skills {"orphaned":true}"#, "list --orphaned", "/inbox?show=orphaned"]),
    ("Find no stale skill", ["", "", "list --stale 90d", "/inbox?show=stale"]),
    ("List drafts", ["", "", "", "/inbox?show=unreleased"]),
    ("Usage of all", ["GET /usage", "", "usage", "/usage"]),
    ("List profiles", ["GET /profiles", "", "profile list", "/profiles"]),
    ("Show a profile", ["GET /profiles/#", "", "profile show #", "/profiles/#"]),
    ("List people", ["GET /users", "", "user list", "/admin/people"]),
    ("A person's reach", ["GET /users/member/reach", "", "user reach member", "/admin/people/member"]),
    ("List tokens", ["GET /users/admin/tokens", "", "token list", "/account"]),
    ("The event log", ["GET /events", "", "audit log", "/admin/events"]),
    ("One person's events", ["GET /events?actor=admin", "", "", "/admin/events?actor=admin"]),
    ("The whole log as CSV", ["", "", "audit log --format csv", ""]),
    ("Show an eval", ["GET /skills/#/evaluated/evals/1", "", "evals #/evaluated 1", "/c/#/evaluated/evals/1"]),
    ("List evals", ["GET /skills/#/evaluated/evals", "", "evals #/evaluated", "/c/#/evaluated/evals"]),
];

/// In an order in which each can follow the one before. The reads see a draft on top of a release.
#[rustfmt::skip]
const OF_A_SKILL: &[(Feature, bool)] = &[
    (("Save an edit", [r#"PATCH /skills/@ {"base_revision":1,"edits":[{"op":"write","path":"new.md","text":"Ask first."}]}"#, r#"write_file {"skill":"@","base_revision":1,"path":"new.md","content":"Ask first."}"#, "import -c # $", ""]), true),
    (("Request a review", [r#"POST /skills/@/review {"act":"request"}"#, r#"request_review {"skill":"@"}"#, "review request @", ""]), true),
    (("Show a skill", ["GET /skills/@", r#"get_skill {"skill":"@"}"#, "show @", "/c/@"]), false),
    (("Review", ["GET /skills/@/review", r#"get_review {"skill":"@"}"#, "review show @", "/c/@/review"]), false),
    (("Diff from nothing", ["GET /skills/@/diff?from=0&to=1", r#"diff_revisions {"skill":"@","from":0,"to":1}"#, "diff @ 0 1", "/c/@/diff?from=0&to=1"]), false),
    (("History", ["GET /skills/@/history", r#"get_history {"skill":"@"}"#, "history @", "/c/@/history"]), false),
    (("Blame", ["GET /skills/@/blame", r#"blame_file {"skill":"@"}"#, "blame @", "/c/@/blame"]), false),
    (("Lint", ["GET /skills/@/lint?revision=1", r#"lint_skill {"skill":"@","revision":1}"#, "lint $", ""]), false),
    (("A skill's usage", ["GET /skills/@/usage", "", "usage @", "/c/@/usage"]), false),
    (("Releases", ["", "", "", "/c/@/releases"]), false),
    (("Comment", [r#"POST /skills/@/review {"act":"comment","text":"Why?"}"#, r#"add_comment {"skill":"@","text":"Why?"}"#, "review comment @ -m Why?", ""]), true),
    (("Stage", [r#"POST /skills/@/publish {"rollout":{"percent":50}}"#, r#"publish_skill {"skill":"@","percent":50}"#, "publish @ --percent 50", ""]), true),
    (("Publish", ["POST /skills/@/publish {}", r#"publish_skill {"skill":"@"}"#, "publish @", ""]), true),
    (("Report an outcome", [r#"POST /skills/@/outcomes {"outcome":"completed"}"#, "", "outcome @ completed", ""]), true),
    (("Pin", ["PUT /profiles/#/pins/@ {}", "", "profile pin # @", ""]), true),
    (("Roll back", ["POST /skills/@/rollback {}", r#"rollback_skill {"skill":"@"}"#, "rollback @", ""]), true),
    (("Restore", [r#"POST /skills/@/restore {"revision":1}"#, r#"restore_revision {"skill":"@","revision":1}"#, "restore @ 1", ""]), true),
    (("Withdraw", ["POST /skills/@/withdraw {}", r#"withdraw_skill {"skill":"@"}"#, "withdraw @", ""]), true),
    (("Archive", ["PUT /skills/@/archived", r#"archive_skill {"skill":"@"}"#, "archive @", ""]), true),
    (("Rename", [r#"POST /skills/@/move {"to":"@-2"}"#, r#"move_skill {"skill":"@","to":"@-2"}"#, "move @ @-2", ""]), true),
    (("Add a user", [r#"POST /users {"name":"$"}"#, "", "user add $", ""]), true),
    (("Grant a right", ["PUT /users/$/grants/#/read", "", "grant $ read #", ""]), true),
    (("Create a token", ["POST /users/$/tokens {}", "", "token create -u $", ""]), true),
];

/// Sends requests as the admin.
struct Sender {
    web: crate::client::Web,
    manage: Client,
    cookie: String,
}

pub(super) fn measure(stage: &mut Stage) -> Result<()> {
    let (mut web, admin) = (stage.web()?, Some(stage.skillyard.admin_token()));
    for user in 0..(stage.count / 10).min(1000) {
        web.json("POST", "/api/v1/users", admin, &json!({"name": format!("user-{user}")}))?;
    }
    let link = web.json("POST", "/api/v1/users/admin/link", admin, &json!({}))?;
    let cookie = web.sign_in(link["url"].as_str().context("the link has no url")?)?;
    // So that the control plane releases, and does not only ask for a confirmation.
    stage.skillyard.run(&["collection", "set", COLLECTION, "--ai-publish", "on"])?;
    record_an_eval(stage)?;
    stage.rest()?;

    let mut slowest_page = Duration::ZERO;
    let mut row = |stage: &mut Stage, what, way, request: &str, names: &[String], is_write| {
        let mut sender = Sender::connect(stage, &cookie)?;
        let samples = match names {
            [] => vec![repeated(|| sender.send(stage, way, request, ""))?],
            names => names.iter().map(|name| sender.send(stage, way, request, name)).collect::<Result<_>>()?,
        };
        if INTERFACES[way] == "Page" {
            slowest_page = samples.iter().map(|sample| sample.0).fold(slowest_page, Duration::max);
        }
        stage.record(INTERFACES[way], what, &samples, stage.floors.write * u32::from(is_write))
    };
    let present = |requests: [&'static str; 4]| requests.into_iter().enumerate().filter(|(_, it)| !it.is_empty());
    // Each interface has skills of its own, so that none finds another's work done. Those for pages are edited by REST.
    let shares = Vec::from_iter((0..4).map(|way| Vec::from_iter(stage.visited.iter().skip(way).step_by(4).cloned())));
    shares[2].iter().try_for_each(|name| fs::write(stage.folder.join(name).join("new.md"), "Ask first."))?;
    let mut sender = Sender::connect(stage, &cookie)?;
    shares[3].iter().try_for_each(|name| sender.send(stage, 0, OF_A_SKILL[0].0.1[0], name).map(drop))?;
    for &((what, requests), is_write) in OF_A_SKILL {
        present(requests).try_for_each(|(way, request)| row(stage, what, way, request, &shares[way], is_write))?;
        // The lists then have drafts and reviews to show.
        for &(what, requests) in OF_THE_REGISTRY.iter().filter(|_| what == "Request a review") {
            present(requests).try_for_each(|(way, request)| row(stage, what, way, request, &[], false))?;
        }
    }
    stage.sheet.hold_to(PAGE_LIMIT, "the slowest page", slowest_page);
    connect_a_client(stage)
}

/// Three requests, each of which writes.
fn connect_a_client(stage: &mut Stage) -> Result<()> {
    let (mut web, admin) = (stage.web()?, Some(stage.skillyard.admin_token()));
    let (client, path) = (OAuthClient::register(&mut web)?, format!("/mcp/{COLLECTION}"));
    let sample = repeated(|| {
        let link = web.json("POST", "/api/v1/users/member/link", admin, &json!({}))?["url"].take();
        Ok((once(|| client.access_token(&mut web, link.as_str().unwrap_or_default(), &path))?, 0))
    })?;
    stage.record("OAuth", "Sign in by a link, consent and get a token", &[sample], stage.floors.write * 3)
}

impl Sender {
    fn connect(stage: &Stage, cookie: &str) -> Result<Self> {
        let admin = stage.skillyard.endpoint(stage.skillyard.admin_token());
        let manage = Client::connect(&Endpoint { path: "/manage/mcp".into(), ..admin }, Style::Handshake)?;
        Ok(Self { web: stage.web()?, manage, cookie: format!("cookie: {cookie}\r\n") })
    }

    fn send(&mut self, stage: &Stage, way: usize, request: &str, name: &str) -> Result<Sample> {
        let request = request.replace('@', "#/$").replace('#', COLLECTION).replace('$', name);
        let (first, rest) = request.split_once(' ').unwrap_or((&request, ""));
        match INTERFACES[way] {
            "REST" => {
                let ((path, body), token) = (rest.split_once(' ').unwrap_or((rest, "")), stage.skillyard.admin_token());
                let headers = format!("authorization: Bearer {token}\r\ncontent-type: application/json\r\n");
                self.web.exchange(first, &format!("/api/v1{path}"), &headers, body)
            }
            CLI => {
                let mut command = stage.skillyard.command(&Vec::from_iter(request.split(' ')));
                crate::process::run(command.current_dir(&stage.folder)).map(|it| (it.elapsed, it.stdout.len()))
            }
            "Page" => self.web.exchange("GET", first, &self.cookie, ""),
            _ => self.manage.call(&Call::tool(first, serde_json::from_str(rest)?)).map(|it| (it.elapsed, it.length)),
        }
    }
}

/// Twenty tasks, each tried five times with and without the skill.
fn record_an_eval(stage: &mut Stage) -> Result<()> {
    let task = |id| json!({"id": id, "prompt": format!("Refund order {id}."), "must_say": ["refund"]});
    let suite = json!({"skill_name": "evaluated", "evals": Vec::from_iter((1..=20).map(task))}).to_string();
    let (mut web, path) = (stage.web()?, format!("/api/v1/skills/{COLLECTION}/evaluated"));
    let admin = Some(stage.skillyard.admin_token());
    web.json("POST", &path, admin, &json!({"description": "Refunds an order.", "body": "Refund it."}))?;
    let edit = json!({"op": "write", "path": "evals/evals.json", "text": suite});
    web.json("PATCH", &path, admin, &json!({"base_revision": 1, "edits": [edit]}))?;
    let attempts = vec![json!({"transcript": [{"by": "agent", "text": generate::markdown(2000, stage.seed)}]}); 5];
    let tasks = to_run(&Files::from_iter([("evals/evals.json".parse()?, File::plain(suite))]), None)?;
    let runs = tasks.iter().map(|task| {
        json!({"id": task.id, "digest": task.digest, "is_trigger_test": false, "attempts": {"none": attempts, "proposed": attempts}})
    });
    let eval = json!({"revision": 2, "model": "none", "tasks": Value::from_iter(runs)});
    let (mut sender, request) = (Sender::connect(stage, "")?, format!("POST /skills/@/evals {eval}"));
    let (took, _) = repeated(|| sender.send(stage, 0, &request, "evaluated"))?;
    stage.record("REST", "Record an eval", &[(took, request.len())], stage.floors.write)
}
