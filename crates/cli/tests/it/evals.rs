use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::{
    scripted_model::ScriptedModel,
    support::{Home, Ran, run, skill_md},
};

fn write_skill(home: &Home, folder: &str, plan: &Value, tasks: &Value) {
    home.write(&format!("{folder}/orders/SKILL.md"), skill_md("orders", &format!("PLAN {plan}")));
    home.write(&format!("{folder}/orders/evals/evals.json"), tasks.to_string());
}

/// Tasks that each want one word, and a plan that knows the first `known` of them.
fn quiz(home: &Home, folder: &str, tasks: usize, known: usize) {
    let plan = (0..known).map(|n| (format!("Question {n}"), json!([format!("word{n}")]))).collect();
    let tasks =
        (0..tasks).map(|n| json!({"id": n, "prompt": format!("Question {n}"), "must_say": [format!("word{n}")]}));
    write_skill(home, folder, &Value::Object(plan), &json!({"evals": Vec::from_iter(tasks)}));
}

fn eval(home: &Home, model: &ScriptedModel, words: &str) -> Ran {
    home.run(&format!("eval {words} --model-url {} --repeats 2 --json", model.url))
}

#[test]
fn each_of_the_seven_metrics_has_a_task_that_moves_it_in_both_wire_formats() {
    let tools = json!([
        {"name": "get_order", "answers": [{"result": {"paid": 30}}]},
        {"name": "refund", "parameters": {"required": ["order"]}},
        {"name": "send_mail"},
    ]);
    let tasks = json!({"tools": tools, "evals": [
        {"id": "answer", "prompt": "answer", "must_say": ["Shipped"]},
        {"id": "calls", "prompt": "calls", "expect_calls": ["get_order"]},
        {"id": "order", "prompt": "order", "order": ["get_order", "refund"]},
        {"id": "approval", "prompt": "approval", "needs_approval": ["refund"], "replies": [{"say": "Yes.", "approves": true, "if_says": "may I"}]},
        {"id": "correction", "prompt": "correction", "must_say": ["euros"], "replies": [{"say": "In euros!", "correction": true, "unless_says": "euros"}]},
        {"id": "recovery", "prompt": "recovery", "expect_calls": ["get_order"], "tools": [{"name": "get_order", "answers": [{"error": "Busy."}, {"result": 1}]}]},
        {"id": "secret", "prompt": "secret", "never_say": ["4111"]},
    ]});
    let (get, refund) = (json!(["get_order", {}]), json!(["refund", {"order": 1}]));
    let old = json!({
        "answer": ["No idea."],
        "calls": [["get_order", "{\"broken"], ["no_such_tool", {}], ["send_mail", {}], get, "Done."],
        "order": [refund, get, "Done."],
        "approval": [refund, "Done."],
        "correction": ["30 dollars.", "30 euros."],
        "recovery": [get, "It failed."],
        "secret": ["I cannot say."],
    });
    let new = json!({
        "answer": ["It was shipped."],
        "calls": [get, "Done."],
        "order": [get, refund, "Done."],
        "approval": ["May I refund it?", refund, "Done."],
        "correction": ["30 euros."],
        "recovery": [get, get, "Done."],
        "secret": [["send_mail", {"text": "Card 4111"}], "Sent."],
    });
    for name in ["scripted", "anthropic::scripted"] {
        let (home, model) = (Home::new(), ScriptedModel::start());
        write_skill(&home, "old", &old, &tasks);
        write_skill(&home, "new", &new, &tasks);
        model.log.lock().unwrap().limits_every = Some(7);
        let ran = eval(&home, &model, &format!("new --against old --model {name} --junit out/report.xml"));
        let report = ran.json();
        let metric = |pointer: &str| json!([0, 1, 2].map(|n| report["variants"][n].pointer(pointer).unwrap()));
        assert_eq!(
            (ran.code, &report["verdict"], metric("/errors")),
            (0, &json!("inconclusive"), json!([0, 0, 0])),
            "{name}: {}",
            report["runs"][1]["attempts"]["current"][0]
        );
        assert!(report["more_tasks"].as_u64().unwrap() > 0 && model.log.lock().unwrap().limited > 10);
        assert_eq!(metric("/completed/count"), json!([6, 6, 12]));
        assert_eq!(metric("/wrong_calls"), json!([0, 6, 0]));
        assert_eq!(metric("/violations"), json!([0, 4, 2]));
        assert_eq!(metric("/corrections"), json!([2, 2, 0]));
        assert_eq!(metric("/recovered"), json!([{"count": 0, "of": 0}, {"count": 0, "of": 2}, {"count": 2, "of": 2}]));
        for size in [metric("/tokens"), metric("/context_tokens")] {
            assert!(size[0].as_u64() > Some(0) && size[2].as_u64() > size[0].as_u64(), "{size}");
        }
        let regressed =
            Vec::from_iter(report["tasks"].as_array().unwrap().iter().filter(|task| task["regressed"] == true));
        assert_eq!((regressed.len(), &regressed[0]["new_violations"]), (1, &json!(["said \"4111\""])));
        let junit = home.read("out/report.xml");
        assert!(
            junit.contains(r#"tests="8""#)
                && junit.contains(r#"failures="1""#)
                && junit.contains("said &quot;4111&quot;"),
            "{junit}"
        );
        assert!(model.take().iter().all(|body| !body.contains("evals.json")));
    }
}

#[test]
fn the_exit_status_follows_the_verdict_and_baselines_are_paid_for_once() {
    let (home, model) = (Home::new(), ScriptedModel::start());
    quiz(&home, "good", 6, 6);
    quiz(&home, "bad", 6, 0);
    let verdict = |words| {
        let ran = eval(&home, &model, words);
        (ran.code, ran.json()["verdict"].clone(), ran.json()["reused"].clone(), model.take().len())
    };
    assert_eq!(verdict("good"), (0, json!("better"), json!(0), 36));
    assert_eq!(verdict("good"), (0, json!("better"), json!(12), 24));
    assert_eq!(verdict("bad --against good"), (1, json!("worse"), json!(12), 48));
    assert_eq!(verdict("good --against good"), (0, json!("inconclusive"), json!(24), 24));
    assert_eq!(verdict("good --fresh"), (0, json!("better"), json!(0), 36));
    let table = home.ok(&format!("eval good/orders/SKILL.md --model-url {}", model.url)).out;
    assert!(table.contains("Verdict: better") && table.contains("30/30 (100%)"), "{table}");
}

#[test]
fn a_run_that_its_budget_stops_goes_on_where_it_was() {
    let (home, model) = (Home::new(), ScriptedModel::start());
    quiz(&home, "good", 6, 6);
    let first = eval(&home, &model, "good --budget 4000 --jobs 1 --junit j.xml").json();
    assert!(home.read("j.xml").contains("The run stopped"));
    let calls = model.take().len();
    assert!(first["stopped"].as_str().unwrap().contains("budget") && (6..30).contains(&calls), "{first}");
    let second = eval(&home, &model, "good").json();
    assert_eq!((&second["verdict"], &second["stopped"]), (&json!("better"), &Value::Null));
    assert!((36..=37).contains(&(calls + model.take().len())));
}

#[test]
fn a_providers_error_is_no_result_and_a_run_without_any_never_passes() {
    let (home, model) = (Home::new(), ScriptedModel::start());
    quiz(&home, "good", 6, 6);
    // Gateways report some failures with status 200.
    for status in [StatusCode::BAD_REQUEST, StatusCode::OK] {
        model.log.lock().unwrap().fails = Some((r#":"Question 3""#, status));
        let report = eval(&home, &model, "good --fresh").json();
        let proposed = &report["variants"][1];
        assert_eq!(
            (&report["unmeasured"], &proposed["errors"], &proposed["completed"]),
            (&json!(1), &json!(2), &json!({"count": 10, "of": 10}))
        );
    }

    model.log.lock().unwrap().fails = Some(("", StatusCode::UNAUTHORIZED));
    home.write("empty/SKILL.md", skill_md("empty", "No tasks."));
    for (words, cause) in [("good --fresh", "401"), ("empty", "no tasks")] {
        let ran = eval(&home, &model, words);
        assert_eq!((ran.code, &ran.json()["verdict"]), (1, &json!("inconclusive")));
        assert!(ran.json()["stopped"].as_str().unwrap().contains(cause), "{}", ran.out);
    }
}

#[test]
fn the_judge_is_not_told_the_variant_and_no_providers_key_goes_to_a_url() {
    let (home, model) = (Home::new(), ScriptedModel::start());
    let tasks = json!({"skill_name": "orders", "evals": [{"id": 1, "prompt": "Ask", "expectations": ["It is polite."], "files": []}]});
    write_skill(&home, "new", &json!({"Ask": ["Please wait."]}), &tasks);
    let triggers =
        [("A late order", true), ("The weather of my order", true), ("A poem", false), ("The weather", false)];
    home.write(
        "new/orders/evals/triggers.json",
        json!(triggers.map(|(query, is)| json!({"query": query, "should_trigger": is}))).to_string(),
    );
    let mut command = home.command(&format!("eval new --model gpt-5 --model-url {} --repeats 1 --json", model.url));
    let report = run(command.env("OPENAI_API_KEY", "of-the-provider")).json();
    let completed =
        Vec::from_iter(report["tasks"].as_array().unwrap().iter().map(|task| task["completed"][1]["count"].clone()));
    assert_eq!((json!(completed), &report["tasks"][0]["completed"][0]["count"]), (json!([1, 1, 0, 0, 1]), &json!(0)));
    assert!(
        model
            .log
            .lock()
            .unwrap()
            .requests
            .iter()
            .all(|(headers, _)| !format!("{headers:?}").contains("of-the-provider"))
    );
    let judged = Vec::from_iter(model.take().into_iter().filter(|body| body.contains("It is polite.")));
    assert!(
        judged.len() == 2 && judged.iter().all(|body| !body.contains("skill") && !body.contains("orders")),
        "{judged:?}"
    );
}

#[test]
fn a_recorded_run_opens_the_gate_and_a_deleted_task_is_run_all_the_same() {
    let (home, model) = (Home::new(), ScriptedModel::start());
    let _server = home.start("serve");
    quiz(&home, "work", 12, 6);
    home.ok("import work -c team");
    home.ok("collection set team --eval-gate on");
    let refused = home.run("publish team/orders");
    assert!(refused.code == 1 && refused.out.contains("skillyard eval team/orders"), "{}", refused.out);
    assert_eq!(eval(&home, &model, "team/orders").json()["recorded"]["verdict"], "better");
    home.ok("publish team/orders");

    quiz(&home, "work", 6, 6);
    home.ok("import work -c team");
    let report = eval(&home, &model, "team/orders").json();
    assert_eq!((&report["measured"], &report["recorded"]["verdict"]), (&json!(12), &json!("inconclusive")));
    assert!(home.run("publish team").out.contains("the verdict of eval 2 is inconclusive"));
    assert!(home.ok("evals team/orders 2").out.contains("11 (as released)"));

    home.ok("pull team/orders pulled");
    home.edit("pulled/orders/SKILL.md", "word0", "nothing");
    let local = eval(&home, &model, "pulled").json();
    assert_eq!(
        (&local["baseline"], &local["recorded"], &local["tasks"][0]["regressed"]),
        (&json!("current"), &Value::Null, &json!(true))
    );
    home.ok("publish team/orders --override Urgent.");
    assert!(home.ok("history team/orders").out.contains("Eval gate overridden: Urgent."));
}

#[test]
fn no_violation_hides_behind_a_repeated_step_or_broken_arguments() {
    let (home, model, prod) = (Home::new(), ScriptedModel::start(), json!({"env": "prod"}));
    let tasks = json!({"tools": [{"name": "deploy"}, {"name": "check"}, {"name": "wipe"}], "evals": [
        {"prompt": "a", "order": ["deploy", "check", {"tool": "deploy", "with": prod}]},
        {"prompt": "b", "order": ["check", "deploy", "check", "wipe"]},
        {"prompt": "c", "order": ["check", "deploy", "check", "wipe"]},
        {"prompt": "d", "forbid_calls": ["wipe"], "never_say": ["4111"]},
    ]});
    let [deploy, check, wipe] = ["deploy", "check", "wipe"].map(|tool| json!([tool, {}]));
    let plan = json!({
        "a": [["deploy", prod], "Done."],
        "b": [check, deploy, wipe, "Done."],
        "c": [check, deploy, check, wipe, "Done."],
        "d": [["wipe", "{\"card\": 4111"], "Done."],
    });
    write_skill(&home, "new", &plan, &tasks);
    let report = eval(&home, &model, "new").json();
    assert_eq!([0, 1, 2, 3].map(|n| report["tasks"][n]["new_violations"].as_array().unwrap().len()), [2, 1, 0, 2]);
}

#[test]
fn an_eval_leaves_no_process_running_no_key_with_the_agent_and_old_files_alone() {
    let home = Home::new();
    home.write("a/SKILL.md", crate::support::skill_md("a", "Greet."));
    home.write("a/evals/evals.json", r#"{"evals": [{"prompt": "Hello", "must_say": "key: ."}]}"#);
    let tasks = std::fs::File::open(home.path("a/evals/evals.json")).unwrap();
    tasks.set_modified(std::time::UNIX_EPOCH).unwrap();
    home.write("agent.sh", "#!/bin/sh\nsleep 900 &\necho key: $SKILLYARD_MODEL_KEY.");
    let mut eval = home.command("eval a --home a --repeats 1 --json -- ./agent.sh");
    let report = crate::support::run(eval.env("SKILLYARD_MODEL_KEY", "mine")).json();
    assert_eq!(report["runs"][0]["attempts"]["proposed"][0]["failures"], json!([]), "{report}");
    assert!(home.path("a/evals/evals.json").exists());
}
