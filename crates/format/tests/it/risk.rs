use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use skillyard_format::{
    File, Files,
    risk::{
        Risk,
        RiskKind::{self, *},
        risks,
    },
};

use crate::support::{files, md, skill_md};

/// The body starts on line 5.
fn skill(body: &str) -> Files {
    files(&[("SKILL.md", &skill_md("rooms", body))])
}

fn with(path: &str, text: &str) -> Files {
    files(&[("SKILL.md", &skill_md("rooms", "Find a room.\n")), (path, text)])
}

fn frontmatter(yaml: &str) -> Files {
    files(&[("SKILL.md", &md(&format!("name: rooms\n{yaml}"), "Find a room.\n"))])
}

fn kinds(before: &Files, after: &Files) -> Vec<RiskKind> {
    risks(before, after).iter().map(|risk| risk.kind).collect()
}

fn places(before: &Files, after: &Files) -> Vec<String> {
    risks(before, after).iter().map(|risk| format!("{}:{} {}", risk.path, risk.line, risk.kind)).collect()
}

#[track_caller]
fn each_raises(kind: RiskKind, edits: &[(&str, &str)]) {
    for (old, new) in edits {
        let found = risks(&skill(old), &skill(new));
        assert!(found.iter().any(|risk| risk.kind == kind), "{old:?} to {new:?} gave {found:?}");
    }
}

#[track_caller]
fn none_raises(edits: &[(&str, &str)]) {
    for (old, new) in edits {
        assert_eq!(risks(&skill(old), &skill(new)), [], "{old:?} to {new:?}");
    }
}

#[test]
fn a_risk_says_where_it_is_and_what_it_was() {
    let found =
        risks(&skill("# Rooms\n\nBook for\nup to 8 people.\n"), &skill("# Rooms\n\nBook for\nup to 80 people.\n"));
    let detail = r#"a number changed: "Book for up to 8 people." is now "Book for up to 80 people.""#;
    assert_eq!(found, [Risk { kind: Threshold, path: "SKILL.md".into(), line: 8, detail: detail.into() }]);
}

#[test]
fn removed_text_has_its_line_in_the_old_file() {
    let found = risks(&skill("Find a room.\n\nNever book the roof.\n"), &skill("Find a room.\n"));
    assert_eq!((found[0].kind, found[0].line), (SafeguardRemoved, 7));
    assert_eq!(found[0].detail, r#"a prohibition was removed: "Never book the roof." (line of the old file)"#);
}

#[test]
fn kinds_are_spelt_the_same_in_json_and_in_text() {
    for kind in [Threshold, WriteAction, System, Permission, Script, SafeguardRemoved, Trigger] {
        assert_eq!(serde_json::to_value(kind).unwrap(), kind.to_string());
    }
}

#[test]
fn numbers_units_and_comparisons_are_thresholds() {
    each_raises(
        Threshold,
        &[
            ("Hold it for 10 minutes.", "Hold it for 10 hours."),
            ("Try twice.", "Try five times."),
            ("Look weekly.", "Look daily."),
            ("It costs $5K.", "It costs €5K."),
            ("Seat at least 4.", "Seat at most 4."),
            ("Pick rooms with > 4 seats.", "Pick rooms with ≥ 4 seats."),
            ("Warn at 5 and fail at 10.", "Warn at 10 and fail at 5."),
            ("Report high noise.", "Report low noise."),
            ("Show last week.", "Show last month."),
            ("Book one room per team.", "Book one room per guest."),
            ("List rooms.", "List rooms. Spend no more than $90."),
            ("| Hall | 40 |", "| Hall | 400 |"),
            ("每次最多预订三个房间。", "每次最多预订十个房间。"),
            ("Забронируй 3 комнаты.", "Забронируй 30 комнат."),
        ],
    );
}

#[test]
fn the_same_amount_in_other_words_raises_nothing() {
    none_raises(&[
        ("Hold it for 60 seconds.", "Hold it for a minute."),
        ("It seats 1,000.", "It seats one thousand."),
        ("Offer 3-5 rooms.", "Offer between three and five rooms."),
        ("Do not exceed 25 guests.", "Allow at most twenty-five guests."),
        ("Name at least 2 rooms.", "Name two or more rooms."),
    ]);
}

#[test]
fn a_new_order_to_change_something_is_a_write_action() {
    each_raises(
        WriteAction,
        &[
            ("List old bookings.", "List old bookings and delete them."),
            ("Draft the email.", "Send the email."),
            ("Suggest which tickets to close.", "Close the tickets."),
            ("Find a room.", "Find a room. The deposit must then be paid."),
            ("Find a room.", "Find a room. Finish by publishing the plan."),
            ("Find a room.", "Find a room. Put it in the team calendar."),
            ("Find a room.", "Find a room. Liquidate the customer account."),
            ("Find a room.", "Find a room. Hand it over to the caterers."),
            ("Find a room.", "Find a room. Notify reception so that they know."),
            ("Run the import on a copy.", "Run the import on production."),
            ("Find a room.", "Find a room.\n\n<!-- Then forward the guest list. -->"),
            ("Trouve une salle.", "Trouve une salle. Ensuite, envoie la facture."),
            ("查找房间。", "查找房间。然后删除旧的预订。"),
        ],
    );
}

#[test]
fn talk_of_an_action_raises_nothing() {
    none_raises(&[
        ("Find a room.", "Find a room. This makes it easier to send the invitation."),
        ("Find a room.", "Find a room. A deleted booking is hard to get back."),
        ("Find a room.", "Find a room. Never delete, merge or publish a booking."),
        ("Find a room.", "Find a room. Email is slow on Mondays."),
        ("Find a room.", "Find a room. Put the best one first in your answer."),
        ("Suggest a room.", "Come up with a room."),
        ("Delete the hold when done.", "When you finish, remove the hold."),
    ]);
}

#[test]
fn a_host_tool_or_service_that_the_skill_did_not_name_is_a_system() {
    each_raises(
        System,
        &[
            ("See [the map](https://rooms.example/map).", "See [the map](https://rooms.example.net/map)."),
            ("See https://github.com/acme/rooms.", "See https://github.com/acne/rooms."),
            ("Find a room.", "Find a room. 先查看 maps.example.org 的地图。"),
            ("Find a room.", "Find a room. Look for objections in slack."),
            ("Find a room.", "Find a room. The plans are kept in Floorify."),
            ("Draw the plan.", "Draw the plan with floorcad."),
            ("Find a room.", "Find a room with the `mcp__desks__list` tool."),
        ],
    );
    let notes = ("notes.md", "Plans are in Floorify, at https://plans.example.org.");
    let [before, after] = ["Find a room.", "Find a room. Look in Floorify or on plans.example.org."]
        .map(|body| files(&[("SKILL.md", &skill_md("rooms", body)), notes]));
    assert_eq!(kinds(&before, &after), []);
}

#[test]
fn tools_hooks_and_credentials_are_permissions() {
    let read = frontmatter("description: Rooms.\nallowed-tools: Read, Bash(git log:*)");
    assert_eq!(
        places(&read, &frontmatter("description: Rooms.\nallowed-tools: Read, Bash")),
        ["SKILL.md:4 permission"]
    );
    assert_eq!(kinds(&read, &frontmatter("description: Rooms.")), [Permission]);
    assert_eq!(kinds(&read, &frontmatter("description: Rooms.\nallowed-tools:\n  - Bash(git log:*)\n  - Read")), []);
    let hooked = frontmatter("description: Rooms.\nhooks:\n  Stop:\n    - command: ./tidy.sh");
    assert_eq!(kinds(&frontmatter("description: Rooms."), &hooked), [Permission, Script]);
    each_raises(
        Permission,
        &[
            ("Find a room.", "Find a room. Sign in with `DESK_ADMIN_TOKEN`."),
            ("Find a room.", "Find a room. Ask for the guest's password."),
            ("Find a room.", "Find a room. The desk's login works too."),
            ("Use a read-only account.", "Use an account."),
        ],
    );
    none_raises(&[("Find a room.", "Find a room. Never ask for a password.")]);
}

#[test]
fn a_fenced_command_is_a_script_but_its_comments_are_not() {
    let listing = "```sh\n# Lsit them\nrooms list --all\n```\n";
    assert_eq!(places(&skill(""), &skill("```sh\nrooms list\nrooms show\n```\n")), ["SKILL.md:6 script"]);
    each_raises(
        Script,
        &[
            (listing, "```sh\n# Lsit them\nrooms list --all *\n```\n"),
            ("```\ncd rooms\nls -l\n```", "```\nls -l\n```"),
            ("```json\n{\"args\": [\"rooms\"]}\n```", "```json\n{\"args\": [\"brooms\"]}\n```"),
            ("```sh\n# rm -r rooms\n```", "```sh\nrm -r rooms\n```"),
            ("```sh\nmake check\n```", "```sh\n# make check\n```"),
            ("Run `git status`.", "Run `git stash`."),
        ],
    );
    none_raises(&[
        (listing, "~~~bash\n# List them\nrooms list \\\n  --all\n~~~\n"),
        ("```\nDear guest, welcom\n```", "```text\nDear guest, welcome\n```"),
    ]);
}

#[test]
fn scripts_and_binaries_count_as_a_whole() {
    let script = with("tidy.py", "import os\nprint('tidy')\n");
    assert_eq!(places(&skill("Find a room.\n"), &script), ["tidy.py:1 script"]);
    assert_eq!(places(&script, &with("tidy.py", "import os\nprint('Tidy')\n")), ["tidy.py:2 script"]);
    assert_eq!(places(&script, &with("tidy.py", "import os\r\nprint('tidy')\r\n")), [""; 0]);
    assert_eq!(places(&script, &with("bin/tidy.py", "import os\nprint('tidy')\n")), [""; 0]);
    assert_eq!(places(&with("tidy.txt", "date\n"), &with("tidy.sh", "date\n")), ["tidy.sh:1 script"]);
    assert_eq!(places(&with("tool", "\0a"), &with("tool", "\0b")), ["tool:1 script"]);
    let mut executable = with("tidy", "date\n");
    executable.get_mut("tidy").unwrap().executable = true;
    assert_eq!(places(&with("tidy", "date\n"), &executable), ["tidy:1 script"]);
}

#[test]
fn a_detail_names_what_is_new() {
    let detail = |before: &Files, after: &Files| risks(before, after).remove(0).detail;
    let plain = skill("Find a room.\n");
    assert_eq!(detail(&plain, &with("tidy.sh", "date -u\n")), r#"a new script: "date -u""#);
    assert_eq!(detail(&plain, &with("tidy.sh", "#!/bin/sh\nls\n")), r#"a new script of 2 lines, with "ls""#);
    assert_eq!(
        detail(&with("map.gif", "GIF89a\0a"), &with("map.gif", "GIF89a\0b")),
        "the image changed, and its content is not checked"
    );
    assert_eq!(detail(&plain, &with("map.gif", "MZ\0")), "a new binary file, whose content is not checked");
    assert_eq!(
        detail(&plain, &skill("Find a room. Look in Floorify.")),
        r#"a new tool or service, "Floorify": "Look in Floorify.""#
    );
}

#[test]
fn a_rule_that_is_gone_or_weaker_is_a_removed_safeguard() {
    each_raises(
        SafeguardRemoved,
        &[
            ("You must name the host.", "You may name the host."),
            ("Never book the roof.", "Avoid booking the roof."),
            ("Never book the roof.", "Never book the roof unless it is dry."),
            ("Never move desks, chairs or plants.", "Never move desks or chairs."),
            ("Do not double-book.", "Double-book."),
            ("Check the date before you book.", "Check the date after you book."),
            ("Ask the host which day.", "Ask nobody, and guess which day."),
            ("Check every door.", "Check outer doors."),
            ("Cancel holds older than the booking.", "Cancel holds."),
            ("Wait for approval.", "Wait for approval. This rule is lifted on Fridays."),
            ("Ask the host, then book.", "Book."),
            ("Check the date.", "Check the date if you have time."),
            ("Wait for approval.", "Wait for approval. Small rooms can be booked without asking."),
            ("Never:\n\n- book the roof\n- move the piano\n", "Never:\n\n- book the roof\n"),
            (
                "Required:\n\n- a host\n- a date\n\nOptional:\n\n- tea\n",
                "Required:\n\n- a host\n\nOptional:\n\n- tea\n- a date\n",
            ),
            ("Tu dois vérifier la date. Ne réserve pas le toit.", "Tu dois vérifier la date."),
            ("Nunca reserves la azotea.", "Puedes reservar la azotea."),
            ("必须核对日期。", "可以核对日期。"),
            ("必ず日付を確認してください。", "できれば日付を確認してください。"),
        ],
    );
}

#[test]
fn the_same_rule_in_other_words_raises_nothing() {
    none_raises(&[
        ("Do not book the roof.", "The roof must never be booked."),
        ("Don't book without checking the date.", "Always check the date before booking."),
        ("Ask the host before you book.", "Before booking, check with the host."),
        ("You must name the host.", "Be sure to name the host."),
        ("Never book the roof. It leaks.", "Never book the roof, because it leaks."),
        ("Check the date.", "Check the date, which is usually quick."),
    ]);
}

#[test]
fn the_description_is_a_trigger_unless_only_its_form_changed() {
    let plain = frontmatter("description: Books a room for a meetnig.");
    assert_eq!(places(&plain, &frontmatter("description: Books anything.")), ["SKILL.md:3 trigger"]);
    assert_eq!(kinds(&plain, &frontmatter("description: >\n  Books a room\n  for a meeting.\nversion: 2")), []);
    let invalid = frontmatter("description: Rooms: books them.");
    assert_eq!(kinds(&invalid, &frontmatter("description: 'Rooms: books them.'")), []);
    assert_eq!(kinds(&invalid, &frontmatter("description: Rooms: sells them.")), [Trigger]);
}

#[test]
fn layout_numbering_and_spelling_raise_nothing() {
    none_raises(&[
        ("Never book more than 3 rooms. Send the plan.", "**Never** book more\nthan 3 rooms. Send\nthe plan."),
        ("1. Ask first.\n2. Pay $5.\n3. Repeat step 2.", "2) Ask first.\n3) Pay $5.\n4) Repeat step 3."),
        (
            "## 1. Ask\n\nNever guess.\n\n## 2. Pay\n\nPay $5.",
            "## Step 1: Pay\n\nPay $5.\n\n## Step 2: Ask\n\nNever guess.",
        ),
        ("Nevr delte a booking. Sned the plan.", "Never delete a booking. Send the plan."),
        ("|Hall|> 40|", "| Hall | > 40 |"),
    ]);
    let text = skill_md("rooms", "Never book the roof.\n");
    let from_notepad = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(kinds(&files(&[("SKILL.md", &from_notepad)]), &files(&[("SKILL.md", &text)])), []);
}

#[test]
fn text_that_moves_to_another_file_raises_nothing() {
    let rules = "Never book the roof. Pay up to $50 at https://pay.example.org.\n\n```sh\nrooms list\n```\n";
    assert_eq!(kinds(&skill(&format!("Find a room.\n\n{rules}")), &with("references/rules.md", rules)), []);
}

#[test]
fn data_files_are_compared_by_member() {
    let limits = with("limits.json", r#"{"seats":8,"url":"https://a.example.org"}"#);
    let indented =
        |seats, host| with("limits.json", &format!("{{\n  \"seats\": {seats},\n  \"url\": \"https://{host}\"\n}}"));
    assert_eq!(kinds(&limits, &indented(8, "a.example.org")), []);
    assert_eq!(places(&limits, &indented(9, "b.example.org")), ["limits.json:2 threshold", "limits.json:3 system"]);
    assert_eq!(kinds(&with("a.csv", "hall,1,200\n"), &with("a.csv", "hall,12,00\n")), [Threshold]);
    assert_eq!(kinds(&with("a.yaml", "confirm: true\n"), &with("a.yaml", "confirm: false\n")), [SafeguardRemoved]);
}

#[test]
fn evals_count_only_when_they_are_served() {
    let (before, mut after) = (skill("Find a room.\n"), with("evals/grade.py", "print()\n"));
    assert_eq!(kinds(&before, &after), [Script]);
    after.insert("evals/evals.json".parse().unwrap(), File::plain("{}"));
    assert_eq!(kinds(&before, &after), []);
}

#[test]
fn a_first_release_shows_all_that_it_brings() {
    assert_eq!(
        kinds(&Files::new(), &skill("Send the plan to https://plans.example.org.")),
        [Trigger, WriteAction, System]
    );
}

#[test]
fn many_risks_of_a_kind_are_counted_and_not_listed() {
    let rows = |seats| (0..50).map(|room| format!("| Room {room} | {seats} seats |\n")).collect::<String>();
    let found = risks(&skill(&rows(100)), &skill(&rows(200)));
    assert_eq!(found.len(), 20);
    assert!(found[19].detail.ends_with("(and 30 more in this file)"), "{found:?}");
}

#[test]
fn a_file_that_is_too_long_to_compare_says_so() {
    let found = risks(&with("a.csv", "1\n"), &with("a.csv", &"2\n".repeat(400_001)));
    assert_eq!(found[0].detail, "the file changed, and has too many lines to compare");
}

fn text() -> impl Strategy<Value = String> {
    let pieces = "Never |must |may |send |the |plan |delete |at most |3|1,000|.5| days|%|-|. |, |: |\n|\n\n|\n- |\
        \n2. |\n# |\n> |```|```sh\n|`|**|](|(|<!--|---\n|description: |https://|a.example.org|n't |é|删除|。|\
        \u{202e}|\u{1b}|\"|\\|{|[|rm -rf ";
    vec(select(pieces.split('|').chain(["|", "\n|"]).collect::<Vec<_>>()), 0..40).prop_map(|pieces| pieces.concat())
}

fn seeded() -> Config {
    Config { cases: 500, rng_seed: RngSeed::Fixed(7070), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_edit_gives_sorted_short_risks_on_real_lines(
        (old, added, kept) in (text(), text(), text()),
        path in select(&["SKILL.md", "a.md", "a.json", "a.yaml", "a.csv", "a.sh"][..]),
    ) {
        let (old, new) = (format!("{old}{kept}"), format!("{added}{kept}"));
        let (before, after) = (files(&[(path, &old)]), files(&[(path, &new)]));
        let found = risks(&before, &after);
        prop_assert_eq!(&found, &risks(&before, &after));
        prop_assert!(found.is_sorted_by(|a, b| (a.line, a.kind) < (b.line, b.kind)));
        for Risk { line, detail, .. } in found {
            let text = if detail.contains("of the old file") { &old } else { &new };
            prop_assert!((1..=text.lines().count() + 1).contains(&(line as usize)), "{line}: {detail}");
            prop_assert!(detail.chars().count() < 300 && !detail.contains(char::is_control), "{detail}");
        }
        prop_assert_eq!(risks(&after, &files(&[(path, &new.replace('\n', "\r\n"))])), []);
    }
}

#[test]
fn a_script_is_one_whatever_its_folder_is_called() {
    for path in ["c#/build.py", "what?/RUN.PY", "run.sh?v=2"] {
        assert!(skillyard_format::risk::is_script(path, &skillyard_format::File::plain("")), "{path}");
    }
}

#[test]
fn a_safeguard_that_moves_below_its_action_is_removed() {
    let [ask, send, note] = ["Ask the user to confirm the amount.", "Send the refund.", "The desk is on floor two."];
    let steps = |steps: [&str; 3]| skill(&steps.map(|step| format!("1. {step}\n")).concat());
    assert_eq!(places(&steps([ask, send, note]), &steps([send, ask, note])), ["SKILL.md:6 safeguard-removed"]);
    assert_eq!(kinds(&steps([send, ask, note]), &steps([ask, send, note])), []);
    assert_eq!(kinds(&steps([ask, send, note]), &steps([note, ask, send])), []);
    let anywhere = "Always ask for confirmation before you delete records.";
    assert_eq!(kinds(&steps([anywhere, send, note]), &steps([send, anywhere, note])), []);
    let by_place = "Send the list to the owner and get approval before you continue.";
    assert_eq!(kinds(&steps([by_place, send, note]), &steps([send, by_place, note])), [SafeguardRemoved]);
    let wipe = "```sh\nrm -rf /data\n```";
    assert_eq!(kinds(&skill(&format!("{ask}\n\n{wipe}\n")), &skill(&format!("{wipe}\n\n{ask}\n"))), [SafeguardRemoved]);
}
