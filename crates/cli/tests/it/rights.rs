//! Every use case, against every kind of actor, through each entrance.

use std::collections::BTreeSet;

use reqwest::{blocking::Client, redirect::Policy};
use serde_json::{Value, json};
use skillyard_format::{File, archive::ArchiveWriter};

use crate::support::{Home, Server, repository, run, skill_md};

/// Use cases | who may | REST | its body | command | control plane tool. `-` means that the entrance does not offer it.
/// `{n}` is a fresh name, of which a profile exists for `{doomed}`, and `{token}` is one of `other`'s.
/// `{ready}` is a skill with two releases and a draft, all by `writer`. The guard refuses the address of the
/// webhooks and the repository, once the caller has been let in. `{upstream}` sets up a source and a connector at `{up}`.
const TABLE: &str = r#"
me                     | anyone  | GET /me                                   | -                   | whoami                         | get_writing_guide {}
users                  | audit   | GET /users                                | -                   | user list                      | -
add_user               | admin   | POST /users                               | {"name":"{n}"}      | user add {n}                   | -
change_user            | admin   | PATCH /users/other                        | {"disabled":false}  | user enable other              | -
reach                  | audit   | GET /users/other/reach                    | -                   | user reach other               | -
create_sign_in_link    | admin   | POST /users/other/link                    | -                   | user link other                | -
set_grant              | admin   | PUT /users/other/grants/team/read         | -                   | grant other read team          | -
set_grant              | admin   | DELETE /users/other/grants/team/read      | -                   | grant other read team --revoke | -
tokens                 | audit   | GET /users/other/tokens                   | -                   | token list -u other            | -
create_token           | admin   | POST /users/other/tokens                  | {}                  | token create -u other          | -
revoke_token           | admin   | DELETE /tokens/{token}                    | -                   | token revoke {token}           | -
groups                 | audit   | GET /groups                               | -                   | group list                     | -
add_group              | admin   | POST /groups                              | {"name":"{n}"}      | group add {n}                  | -
change_group           | admin   | PATCH /groups/writers                     | {"leave":["other"]} | group leave writers other      | -
events                 | audit   | GET /events                               | -                   | audit log                      | -
collections            | anyone  | GET /collections                          | -                   | collection list                | list_collections {}
create_collection      | admin   | POST /collections                         | {"name":"{n}"}      | collection create {n}          | -
change_collection      | admin   | PATCH /collections/team                   | {"lean":false}      | collection set team --lean off | -
delete_collection      | admin   | DELETE /collections/{empty}               | -                   | collection delete {empty}      | -
import check_upload    | author  | POST /collections/team/import             | zip                 | import {n} -c team             | -
import check_admin     | author  | POST /collections/team/import/git         | {"url":"http://127.0.0.1:9/"} | -                    | -
push                   | author  | POST /skills/team/{n}/revisions           | zip                 | push {n} -c team               | -
export                 | read    | GET /collections/team/export              | -                   | export team -o {n}.zip         | -
skills                 | read    | GET /skills?collection=team               | -                   | list team                      | list_skills {"collection":"team"}
skill                  | read    | GET /skills/team/notes                    | -                   | show team/notes                | get_skill {"skill":"team/notes"}
file                   | read    | GET /skills/team/notes/file?path=SKILL.md | -                   | show team/notes -f SKILL.md    | read_file {"skill":"team/notes","path":"SKILL.md"}
lint                   | read    | GET /skills/team/notes/lint               | -                   | -                              | lint_skill {"skill":"team/notes"}
publish                | publish | POST /collections/team/publish            | -                   | publish team                   | -
publish                | publish | POST /skills/team/notes/publish           | -                   | publish team/notes             | publish_skill {"skill":"team/{ready}"}
set_archived           | publish | PUT /skills/team/notes/archived           | -                   | archive team/notes             | archive_skill {"skill":"team/notes"}
set_archived           | publish | DELETE /skills/team/notes/archived        | -                   | archive team/notes --undo      | -
profiles               | anyone  | GET /profiles                             | -                   | profile list                   | -
profile                | member  | GET /profiles/team                        | -                   | profile show team              | -
lint_profile           | member  | GET /profiles/team/lint                   | -                   | -                              | -
create_profile         | admin   | POST /profiles                            | {"name":"{n}"}      | profile create {n}             | -
change_profile         | admin   | PATCH /profiles/team                      | {"deny":["other"]}  | profile deny team other        | -
delete_profile         | admin   | DELETE /profiles/{doomed}                 | -                   | profile delete {doomed}        | -
reader                 | load    | MCP /mcp/team                             | -                   | -                              | -
set_password           | browser | PAGE /account/password                    | password=twelve+letters | -                              | -
allow_client           | browser | PAGE {authorize}                          | decision=allow      | -                              | -
events                 | audit   | GET /events/csv                           | -                   | audit log --format csv         | -
verify                 | audit   | GET /audit                                | -                   | audit verify                   | -
history                | read    | GET /skills/team/notes/history            | -                   | history team/notes             | get_history {"skill":"team/notes"}
diff                   | read    | GET /skills/team/notes/diff               | -                   | diff team/notes                | diff_revisions {"skill":"team/notes"}
blame                  | read    | GET /skills/team/notes/blame              | -                   | blame team/notes               | blame_file {"skill":"team/notes"}
review                 | read    | GET /skills/team/notes/review             | -                   | review show team/notes         | get_review {"skill":"team/notes"}
create_skill           | author  | POST /skills/team/{n}                     | {"description":"New.","body":"x"} | -                              | create_skill {"collection":"team","name":"{n}","description":"New.","body":"x"}
edit_skill             | author  | PATCH /skills/team/{ready}                | {"base_revision":3,"edits":[{"op":"body","text":"x"}]} | -                              | update_skill {"skill":"team/{ready}","base_revision":3,"body":"x"}
edit_skill             | author  | -                                         | -                   | -                              | write_file {"skill":"team/{ready}","base_revision":3,"path":"b.md","content":"x"}
edit_skill             | author  | -                                         | -                   | -                              | move_file {"skill":"team/{ready}","base_revision":3,"path":"a.md","new_path":"b.md"}
edit_skill             | author  | -                                         | -                   | -                              | delete_file {"skill":"team/{ready}","base_revision":3,"path":"a.md"}
edit_skill             | several | -                                         | -                   | -                              | replace_text {"skill":"team/{ready}","base_revision":3,"old_text":"Third","new_text":"x"}
restore                | author  | POST /skills/team/{ready}/restore         | {"revision":1}      | restore team/{ready} 1         | restore_revision {"skill":"team/{ready}","revision":1}
move_skill             | author  | POST /skills/team/{ready}/move            | {"to":"team/{n}-x"} | move team/{ready} team/{n}-x   | move_skill {"skill":"team/{ready}","to":"team/{n}-x"}
redact                 | admin   | POST /skills/team/{ready}/redact          | {"path":"a.md","revisions":[3],"reason":"x"} | redact team/{ready} a.md -r 3 --reason x | -
roll_back              | publish | POST /skills/team/{ready}/rollback        | -                   | rollback team/{ready}          | rollback_skill {"skill":"team/{ready}"}
abort_rollouts         | publish | DELETE /collections/team/rollouts         | -                   | rollback team                  | -
withdraw               | publish | POST /skills/team/{ready}/withdraw        | -                   | withdraw team/{ready}          | withdraw_skill {"skill":"team/{ready}"}
set_deprecation        | publish | PUT /skills/team/notes/deprecation        | -                   | deprecate team/notes           | deprecate_skill {"skill":"team/notes"}
set_deprecation        | publish | DELETE /skills/team/notes/deprecation     | -                   | deprecate team/notes --undo    | -
set_owner              | publish | PUT /skills/team/notes/owner              | {"owner":"other"}   | owner team/notes other         | set_owner {"skill":"team/notes","owner":"reader"}
add_to_review          | ask     | POST /skills/team/{ready}/review          | {"act":"request"}   | review request team/{ready}    | request_review {"skill":"team/{ready}"}
add_to_review          | comment | POST /skills/team/notes/review            | {"act":"comment","text":"x"} | review comment team/notes -m x | add_comment {"skill":"team/notes","text":"x"}
add_to_review          | judge   | POST /skills/team/{ready}/review          | {"act":"approve"}   | review approve team/{ready}    | give_verdict {"skill":"team/{ready}","verdict":"approve"}
record_eval            | ask     | POST /skills/team/measured/evals          | {eval}              | -                              | -
evals                  | read    | GET /skills/team/measured/evals           | -                   | evals team/measured            | -
eval                   | read    | GET /skills/team/measured/evals/1         | -                   | evals team/measured 1          | -
eval_task              | read    | GET /skills/team/measured/evals/1/tasks/1 | -                   | -                              | -
usage                  | read    | GET /skills/team/notes/usage              | -                   | usage team/notes               | -
usage_overview         | read    | GET /usage?collection=team                | -                   | usage team                     | -
loaders                | follow  | GET /skills/team/notes/loaders            | -                   | usage team/notes --who         | -
report_outcome         | report  | POST /skills/team/notes/outcomes          | {"outcome":"failed"} | outcome team/notes failed     | -
set_pin                | admin   | PUT /profiles/team/pins/team/notes        | -                   | profile pin team team/notes    | -
set_pin                | admin   | DELETE /profiles/team/pins/team/notes     | -                   | profile unpin team team/notes  | -
webhooks               | audit   | GET /webhooks                             | -                   | webhook list                   | -
add_webhook            | admin   | POST /webhooks                            | {"url":"http://127.0.0.1:9/"} | webhook add http://127.0.0.1:9/ | -
test_webhook           | admin   | POST /webhooks/{hook}/test                | -                   | -                              | -
remove_webhook         | admin   | DELETE /webhooks/{hook}                   | -                   | webhook remove {hook}          | -
set_source source_address | admin | PUT /collections/team/source            | {"url":"{up}"}      | source set team {up}           | -
sources                | anyone  | GET /sources                              | -                   | source list                    | -
source                 | read    | GET /collections/team/source              | -                   | source show team               | -
source                 | several | POST /collections/team/source/update      | -                   | source update team             | -
remove_source          | admin   | DELETE /collections/team/source{upstream} | -                   | source remove team{upstream}   | -
remove_connector       | admin   | DELETE /profiles/team/connectors/up{upstream} | -               | connector remove team up{upstream} | -
set_connector connector_address | admin | PUT /profiles/team/connectors/up   | {"url":"{up}"}      | connector add team up {up}     | -
connectors             | audit   | GET /profiles/team/connectors             | -                   | connector list team            | -
connector              | admin   | POST /profiles/team/connectors/up/check   | -                   | connector check team up        | -
accept_tools           | admin   | POST /profiles/team/connectors/up/accept  | {"digests":[]}      | -                              | -
back_up                | admin   | POST /backups                             | -                   | backup {n}.db                  | -
keys                   | anyone  | GET /keys                                 | -                   | key list                       | -
retire_key             | admin   | DELETE /keys/{key}                        | -                   | key retire {key}               | -
rotate_key             | admin   | POST /keys                                | -                   | key rotate                     | -
confirmation answer_confirmation | browser | PAGE {confirm}                            | decision=confirm    | -                              | -
"#;

/// These take no actor: a secret is their proof, or the server calls them itself. The registry's tests cover them.
const WITHOUT_AN_ACTOR: &str = "register_client registered_client exchange end_connection link_holder sign_in_with_link \
    sign_in_with_password sign_in_with_provider operator ensure_admin is_untouched next restore_backup";

/// Each kind of actor, and the words of the table that let it in. The last eight all belong to admins.
const ACTORS: [(&str, &str); 15] = [
    ("anonymous", ""),
    ("stranger", "anyone"),
    ("member", "anyone member load report"),
    ("reader", "anyone read comment report"),
    ("author-by-group", "anyone author ask comment"),
    ("publisher", "anyone publish ask comment judge follow"),
    ("publishing-service", "anyone publish ask comment follow"),
    ("admin", "anyone member load read author publish audit admin ask comment judge several follow report"),
    ("read-only", "anyone member load read audit follow"),
    ("manage", "anyone read author publish ask comment judge several"),
    ("narrowed", "load"),
    ("connected", "load"),
    ("session", "browser"),
    ("disabled", ""),
    ("revoked", ""),
];

/// With the verifier, from RFC 7636, appendix B.
const AUTHORIZE: &str = "/oauth/authorize?response_type=code&code_challenge_method=S256\
    &code_challenge=E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";

fn rows() -> Vec<[&'static str; 6]> {
    TABLE.trim().lines().map(|row| Vec::from_iter(row.split('|').map(str::trim)).try_into().unwrap()).collect()
}

struct Company {
    home: Home,
    url: String,
    http: Client,
    cookie_name: String,
    client_id: String,
    /// A run of `team/measured`.
    eval: String,
    /// The tokens of `admin` and of `writer`.
    admins: [String; 2],
    _server: Server,
}

impl Company {
    fn start() -> Self {
        let home = Home::new();
        let server = home.start("serve --allow-private localhost");
        home.write("notes/SKILL.md", skill_md("notes", "Released."));
        let steps = "import notes -c team;publish team;profile create team -c team;profile create open --public;user add other;user add stranger;\
            user add member;profile allow team member;user add reader;grant reader read team;user add author-by-group;\
            group add writers;group join writers author-by-group;grant writers author team;\
            user add publishing-service --service;grant publishing-service publish team;\
            user add disabled --admin;user add writer --admin;user add publisher;grant publisher publish team";
        steps.split(';').for_each(|step| drop(home.ok(step)));
        let run = home.record_an_eval("team/measured");
        let http = Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).build().unwrap();
        let url = server.fact("url").to_owned();
        let described = json!({"redirect_uris": ["https://client.example/back"]});
        let client: Value = http.post(format!("{url}/oauth/register")).json(&described).send().unwrap().json().unwrap();
        let client_id = client["client_id"].as_str().unwrap().into();
        let mut company = Self {
            home,
            url,
            http,
            cookie_name: String::new(),
            client_id,
            eval: json!({"revision": 1, "model": "m", "tasks": run["runs"]}).to_string(),
            admins: Default::default(),
            _server: server,
        };
        company.cookie_name = company.sign_in().0;
        company.admins = ["-u admin", "-u writer"].map(|user| company.token(user).0);
        company
    }

    fn sign_in(&self) -> (String, String) {
        let link = self.home.ok("user link admin --json").json();
        let answer = self.http.post(link["url"].as_str().unwrap()).send().unwrap();
        let (name, rest) = answer.headers()["set-cookie"].to_str().unwrap().split_once('=').unwrap();
        (name.into(), rest.split(';').next().unwrap().into())
    }

    fn token(&self, options: &str) -> (String, String) {
        let issued = self.home.ok(&format!("token create --json {options}")).json();
        (issued["token"].as_str().unwrap().into(), issued["id"].to_string())
    }

    fn secret_of(&self, actor: &str) -> String {
        match actor {
            "anonymous" => "none".into(),
            "read-only" => self.token("--read-only").0,
            "manage" => self.token("--manage").0,
            "narrowed" => self.token("--profile team").0,
            "session" => self.sign_in().1,
            "disabled" => (self.token("-u disabled").0, self.home.ok("user disable disabled")).0,
            "revoked" => {
                let (token, id) = self.token("-u admin");
                (token, self.home.ok(&format!("token revoke {id}"))).0
            }
            "connected" => {
                let (_, sent) =
                    self.request(&self.sign_in().1, &self.fill("PAGE {authorize}", ""), b"decision=allow".into());
                let code = sent.split_once("code=").unwrap().1.split('&').next().unwrap();
                let form = format!(
                    "grant_type=authorization_code&client_id={}&code={code}&code_verifier={VERIFIER}",
                    self.client_id
                );
                let tokens: Value =
                    serde_json::from_str(&self.request("", "PAGE /oauth/token", form.into()).1).unwrap();
                tokens["access_token"].as_str().unwrap().into()
            }
            user => self.token(&format!("-u {user}")).0,
        }
    }

    fn fill(&self, text: &str, fresh: &str) -> String {
        if text.contains("{doomed}") {
            self.home.ok(&format!("profile create {fresh}"));
        }
        if text.contains("{empty}") {
            self.home.ok(&format!("collection create {fresh}"));
        }
        let token = if text.contains("{token}") { self.token("-u other").1 } else { String::new() };
        let as_admin = |line: &str, body: Value| self.request(&self.admins[0], line, body.to_string().into()).1;
        let made = |key: &str, line, body, member| match text.contains(key) {
            true => serde_json::from_str::<Value>(&as_admin(line, body)).unwrap()[member].to_string(),
            false => String::new(),
        };
        let up = format!("{}/mcp/open", self.url.replace("127.0.0.1", "localhost"));
        made("{upstream}", "PUT /collections/team/source", json!({"url": up}), "url");
        made("{upstream}", "PUT /profiles/team/connectors/up", json!({"url": up}), "url");
        let hook = made("{hook}", "POST /webhooks", json!({"url": "http://127.0.0.1:9/"}), "id");
        if text.contains("{key}") {
            let signing: Value = serde_json::from_str(&as_admin("GET /keys", json!({}))).unwrap();
            signing["keys"].as_array().unwrap()[1..]
                .iter()
                .for_each(|key| drop(as_admin(&format!("DELETE /keys/{}", key["id"]), json!({}))));
        }
        let keys = made("{key}", "POST /keys", json!({}), "keys");
        let text =
            &text.replace("{key}", &serde_json::from_str::<Value>(&keys).unwrap_or_default()[1]["id"].to_string());
        made("{confirm}", "PUT /skills/team/notes/owner", json!({"owner": "other"}), "owner");
        let confirm = made("{confirm}", "TOOL set_owner", json!({"skill": "team/notes", "owner": "member"}), "url");
        let text =
            text.replace("{hook}", &hook).replace("{confirm}", &confirm.trim_matches('"').replace(&self.url, ""));
        let authorize = format!("{AUTHORIZE}&client_id={}", self.client_id);
        text.replace("{n}", fresh)
            .replace("{up}", &up)
            .replace("{upstream}", "")
            .replace("{eval}", &self.eval)
            .replace("{doomed}", fresh)
            .replace("{empty}", fresh)
            .replace("{token}", &token)
            .replace("{authorize}", &authorize)
    }

    /// Those who must be refused share one skill, which saves making it for each of them.
    fn ready(&self, text: &str, fresh: &str, is_allowed: bool) -> String {
        if !(is_allowed && text.contains("{ready}")) {
            return text.replace("{ready}", "notes");
        }
        let body = |base: u32, text: &str| json!({"base_revision": base, "edits": [{"op": "body", "text": text}]});
        let mut third = body(2, "Third.");
        third["edits"].as_array_mut().unwrap().push(json!({"op": "write", "path": "a.md", "text": fresh}));
        for (method, path, body) in [
            ("POST", "", json!({"description": "Ready.", "body": "First."})),
            ("POST", "/publish", json!({})),
            ("PATCH", "", body(1, "Second.")),
            ("POST", "/publish", json!({})),
            ("PATCH", "", third),
        ] {
            assert!(
                self.request(&self.admins[1], &format!("{method} /skills/team/{fresh}{path}"), body.to_string().into())
                    .0
            );
        }
        text.replace("{ready}", fresh)
    }

    /// Whether it was let in, and the answer. Anything but a success or a refusal of the caller fails the test.
    fn request(&self, secret: &str, line: &str, body: Vec<u8>) -> (bool, String) {
        let (method, path) = line.split_once(' ').unwrap();
        let post = self.http.post(format!("{}{path}", self.url));
        let request = match method {
            "PAGE" => post
                .header("cookie", format!("{}={secret}", self.cookie_name))
                .header("content-type", "application/x-www-form-urlencoded")
                .body(body),
            "MCP" => post.bearer_auth(secret).header("accept", "application/json, text/event-stream").json(
                &json!({"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": {"uri": "skill://team/notes/SKILL.md"}}),
            ),
            "TOOL" => {
                let params = json!({"name": path, "arguments": serde_json::from_slice::<Value>(&body).unwrap()});
                let answer = self.manage(secret, "tools/call", params);
                let text = answer["result"]["content"][0]["text"].as_str().unwrap_or_default().to_owned();
                assert!(answer["code"] == "unauthenticated" || answer["result"]["isError"] == false || is_refusal(&text), "{answer}");
                return (answer["result"]["isError"] == false, text);
            }
            _ => self
                .http
                .request(method.parse().unwrap(), format!("{}/api/v1{path}", self.url))
                .bearer_auth(secret)
                .header("content-type", "application/json")
                .body(body),
        };
        let answer = request.send().unwrap();
        let (status, location) = (answer.status().as_u16(), answer.headers().get("location").cloned());
        let text = location.map_or_else(|| answer.text().unwrap(), |to| to.to_str().unwrap().into());
        if text.contains("is a private address") {
            return (true, text);
        }
        assert!(matches!(status, 200..=204 | 303 | 401 | 403 | 404) || is_refusal(&text), "{line}: {status} {text}");
        (if method == "MCP" { text.contains("Released.") } else { status < 400 && !text.starts_with("/sign-in") }, text)
    }

    fn manage(&self, secret: &str, method: &str, params: Value) -> Value {
        let post =
            self.http.post(format!("{}/manage/mcp", self.url)).header("accept", "application/json, text/event-stream");
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        post.bearer_auth(secret).json(&message).send().unwrap().json().unwrap()
    }
}

fn is_refusal(text: &str) -> bool {
    ["this needs the", "you have no access", "is read-only", "must come from a person"]
        .iter()
        .any(|words| text.contains(words))
}

#[test]
fn each_actor_gets_exactly_its_use_cases_and_hidden_looks_like_missing() {
    let company = Company::start();
    let secrets = ACTORS.map(|(actor, _)| company.secret_of(actor));
    for (row, [_, who, line, body, command, tool]) in rows().into_iter().enumerate() {
        for (column, ((actor, words), secret)) in ACTORS.iter().zip(&secrets).enumerate() {
            let is_listed = words.split(' ').any(|word| word == who);
            let (tool, arguments) =
                tool.split_once(' ').map_or(("-".into(), ""), |(name, json)| (format!("TOOL {name}"), json));
            let elsewhere = is_listed && *actor != "manage";
            for (entrance, line, body, expected) in [("r", line, body, elsewhere), ("t", &tool, arguments, is_listed)] {
                let fresh = format!("{entrance}{row}-{column}");
                let filled = company.fill(&company.ready(&format!("{line}|{body}"), &fresh, expected), &fresh);
                let Some((line, body)) = filled.split_once('|').filter(|_| line != "-") else { continue };
                let mut zip = ArchiveWriter::zip(Vec::new());
                let file = File::plain(skill_md(&fresh, "New.").into_bytes());
                zip.add(&fresh, &[("SKILL.md".parse().unwrap(), file)].into()).unwrap();
                let bytes = |body: &str| if body == "-" { Vec::new() } else { body.into() };
                let zip = (body == "zip").then(|| zip.finish().unwrap());
                let (let_in, answer) = company.request(secret, line, zip.clone().unwrap_or(bytes(body)));
                assert_eq!(let_in, expected, "{actor}: {line}: {answer}");
                if *actor == "stranger" && tool != "TOOL get_writing_guide" {
                    let body = zip.unwrap_or(bytes(&body.replace("team", "gone")));
                    assert_eq!(
                        answer.replace("team", "gone"),
                        company.request(secret, &line.replace("team", "gone"), body).1,
                        "{line}"
                    );
                    assert!(!let_in || !answer.contains("team"), "{line}: {answer}");
                }
            }
            if command != "-" {
                let fresh = format!("c{row}-{column}");
                company.home.write(&format!("{fresh}/SKILL.md"), skill_md(&fresh, "New."));
                let mut command =
                    company.home.command(&company.fill(&company.ready(command, &fresh, elsewhere), &fresh));
                let ran = run(command.env("SKILLYARD_URL", &company.url).env("SKILLYARD_TOKEN", secret));
                assert_eq!(ran.code, i32::from(!elsewhere), "{actor}: {command:?}: {}{}", ran.out, ran.err);
            }
        }
    }
}

#[test]
fn every_use_case_has_a_row() {
    let mut written = BTreeSet::from(["reader".to_owned()]);
    for (bytes, _) in
        Home::new().tree(&repository().join("crates/registry/src/use_cases").to_string_lossy()).into_values()
    {
        let source = String::from_utf8(bytes).unwrap().replace("pub async fn ", "pub fn ");
        written.extend(source.split("pub fn ").skip(1).map(|rest| rest.split(['(', '<']).next().unwrap().to_owned()));
    }
    let listed = rows()
        .into_iter()
        .map(|row| row[0])
        .chain(crate::pages::rows().map(|row| row[0]))
        .chain([WITHOUT_AN_ACTOR])
        .flat_map(str::split_whitespace);
    assert_eq!(written, listed.map(str::to_owned).collect());
}

#[test]
fn every_rest_operation_and_every_tool_has_a_row() {
    let company = Company::start();
    for tool in company.manage(&company.admins[0], "tools/list", json!({}))["result"]["tools"].as_array().unwrap() {
        assert!(rows().iter().any(|row| row[5].split(' ').next() == tool["name"].as_str()), "{}", tool["name"]);
    }
    let document: Value = serde_json::from_str(&company.request("", "GET /openapi.json", Vec::new()).1).unwrap();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let operation = format!("{} {}", method.to_uppercase(), path.trim_start_matches("/api/v1"));
            let fits = |row: &[&str; 6]| {
                let (wanted, given) = (operation.split('/'), row[2].split('?').next().unwrap().split('/'));
                wanted.clone().count() == given.clone().count()
                    && wanted.zip(given).all(|(a, b)| a == b.trim_end_matches("{upstream}") || a.starts_with('{'))
            };
            assert!(rows().iter().any(fits), "{operation}");
        }
    }
    assert_eq!(document["components"]["schemas"]["Right"]["enum"], json!(["read", "author", "publish"]));
}

#[test]
fn commands_say_what_access_remains_and_never_repeat_a_secret() {
    let company = Company::start();
    company.home.ok("profile allow team writers");
    for command in ["grant author-by-group author team --revoke", "profile deny team author-by-group"] {
        assert!(company.home.ok(command).err.contains("because: group writers"), "{command}");
    }
    let secret = company.token("-u other").0;
    let ran = company.home.run(&format!("token revoke {secret}"));
    assert!(ran.code == 1 && ran.err.contains("token list") && !ran.err.contains(&secret), "{}", ran.err);
}
