use std::{collections::BTreeMap, fs};

use serde_json::Value;

use crate::support::{Home, repository};

const HEAD: &str =
    "# Commands\n\nThis page is generated from `skillyard --help`, by `INSTA_UPDATE=always cargo test`.\n";

fn describe(home: &Home, words: &str, page: &mut String) {
    let whole = home.ok(format!("{words} -h").trim_start()).out;
    let help = if words.is_empty() { &whole } else { whole.split("\nCommon options:").next().unwrap() };
    let lines = help.trim_end().lines().filter(|line| !line.contains("Print help") && !line.starts_with("  help "));
    let text = Vec::from_iter(lines.map(str::trim_end)).join("\n");
    *page += &format!("\n## skillyard{words}\n\n```text\n{}\n```\n", text.trim_end_matches("Options:").trim_end());
    let commands = text.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    commands.for_each(|line| describe(home, &format!("{words} {}", line.split_whitespace().next().unwrap()), page));
}

fn is_current(file: &str, page: &str) {
    let path = repository().join(file);
    if std::env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        fs::write(&path, page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "run `INSTA_UPDATE=always cargo test`");
}

#[test]
fn the_command_reference_is_what_the_program_says() {
    let mut page = HEAD.to_owned();
    describe(&Home::new(), "", &mut page);
    is_current("docs/commands.md", &page);
}

const API_HEAD: &str = "# REST API

This page is generated from `/api/v1/openapi.json`, by `INSTA_UPDATE=always cargo test`. That document also explains each
member. Paths start with `/api/v1`, and take `Authorization: Bearer TOKEN`. A refusal is an `ErrorBody`. In a
[type](#types), `?` marks a member that may be left out.
";

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn listed(parts: impl Iterator<Item = String>, between: &str) -> String {
    Vec::from_iter(parts).join(between)
}

fn shape(schema: &Value) -> String {
    let member = |(name, of): (&String, &Value)| {
        format!("{name}{}: {}", if items(&schema["required"]).any(|it| it == name) { "" } else { "?" }, shape(of))
    };
    let whole = match () {
        () if schema["$ref"].is_string() => return schema["$ref"].as_str().unwrap().rsplit('/').next().unwrap().into(),
        () if schema["enum"].is_array() => return listed(items(&schema["enum"]).map(Value::to_string), " or "),
        () if schema["oneOf"].is_array() => return listed(items(&schema["oneOf"]).map(shape), " or "),
        () if schema["allOf"].is_array() => return listed(items(&schema["allOf"]).map(shape), " and "),
        () if schema["items"].is_object() => Some(format!("[{}]", shape(&schema["items"]))),
        () if schema["properties"].is_object() => {
            Some(format!("{{{}}}", listed(members(&schema["properties"]).map(member), ", ")))
        }
        () if schema["additionalProperties"].is_object() => {
            Some(format!("{{…: {}}}", shape(&schema["additionalProperties"])))
        }
        () => None,
    };
    let mut kinds = items(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str);
    let first = kinds.next().unwrap_or("any");
    listed([whole.unwrap_or(first.into())].into_iter().chain(kinds.map(str::to_owned)), " or ")
}

fn content(message: &Value) -> String {
    let one =
        |(kind, it): (&String, &Value)| if kind == "application/json" { shape(&it["schema"]) } else { kind.clone() };
    listed(members(&message["content"]).map(one).map(|it| format!("`{it}`")), " or ")
}

#[test]
fn the_api_reference_is_what_the_server_says() {
    let home = Home::new();
    let (server, http) = (home.start("serve"), reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]));
    let url = format!("{}/api/v1/openapi.json", server.fact("url"));
    let document: Value = http.build().unwrap().get(url).send().unwrap().json().unwrap();
    let mut sections = BTreeMap::<_, String>::new();
    for (path, item) in members(&document["paths"]) {
        for (method, it) in members(item) {
            let query = items(&it["parameters"]).filter(|it| it["in"] == "query");
            let query = listed(query.map(|it| format!("`{}`", it["name"].as_str().unwrap())), ", ");
            let about = listed(
                [&it["summary"], &it["description"]]
                    .into_iter()
                    .filter_map(Value::as_str)
                    .map(|it| it.replace('\n', " ")),
                " ",
            );
            let (status, answer) = members(&it["responses"]).find(|(status, _)| *status != "default").unwrap();
            let (request, body) =
                (format!("{} {}", method.to_uppercase(), &path["/api/v1".len()..]), content(&it["requestBody"]));
            *sections.entry(it["tags"][0].as_str().unwrap()).or_default() +=
                &format!("| `{request}` | {about} | {query} | {body} | {status} {} |\n", content(answer));
        }
    }
    let mut page = API_HEAD.to_owned();
    for (tag, rows) in sections {
        let title = tag[..1].to_uppercase() + &tag[1..];
        page +=
            &format!("\n## {title}\n\n| Request | | Query | Body | Answer |\n| --- | --- | --- | --- | --- |\n{rows}");
    }
    let types = members(&document["components"]["schemas"]).map(|(name, it)| format!("| {name} | `{}` |\n", shape(it)));
    is_current("docs/api.md", &format!("{page}\n## Types\n\n| Name | |\n| --- | --- |\n{}", listed(types, "")));
}
