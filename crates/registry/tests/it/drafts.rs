use skillyard_api::{FileQuery, ImportOptions, ImportReport, RevisionQuery, Route, SkillQuery};

use crate::support::{Yard, found, name, skill_md};

on_both_engines!(
    drafts_of_either_format_are_found_by_their_own_words_in_any_case,
    an_import_says_which_edit_it_replaces,
    a_message_that_holds_a_secret_is_refused,
    only_an_empty_collection_is_deleted_and_its_rights_go_with_it,
    a_slip_of_the_finger_gets_only_a_name_that_the_caller_may_know,
    importing_again_changes_nothing,
    a_refused_skill_stops_no_other,
    a_dry_run_reports_the_same_and_saves_nothing,
    revisions_keep_their_bytes_and_share_unchanged_files,
    the_original_of_a_repaired_file_can_be_fetched,
    a_skill_keeps_the_name_that_it_was_given,
    tool_names_never_collide_or_move,
    racing_writers_lose_no_revision,
    lists_and_exports_are_whole_past_one_page,
);

fn summary(report: &ImportReport) -> Vec<String> {
    report
        .skills
        .iter()
        .map(|skill| {
            format!("{} {} {}", skill.source, skill.name.as_ref().map_or("-", |name| name.as_str()), skill.status)
        })
        .collect()
}

async fn file(yard: &Yard, id: &str, revision: Option<u32>, original: bool) -> String {
    let bytes = yard
        .registry
        .file(&yard.admin, &name(id), &FileQuery { path: name("SKILL.md"), revision, original })
        .await
        .unwrap();
    String::from_utf8(bytes.into()).unwrap()
}

async fn importing_again_changes_nothing(yard: &mut Yard) {
    assert_eq!(summary(&yard.draft("team/a", "one").await), ["a a created"]);
    let events = yard.count("SELECT COUNT(*) FROM events").await;
    assert_eq!(summary(&yard.draft("team/a", "one").await), ["a a unchanged"]);
    assert_eq!(yard.count("SELECT COUNT(*) FROM events").await, events);
    assert_eq!(summary(&yard.draft("team/a", "two").await), ["a a updated"]);
}

async fn a_refused_skill_stops_no_other(yard: &mut Yard) {
    let twice = "---\nname: a\ndescription: One.\ndescription: Two.\n---\n";
    let report = yard.import("team", &[("a/SKILL.md", twice), ("b/SKILL.md", &skill_md("b", ""))]).await;
    assert_eq!(summary(&report), ["a - refused", "b b created"]);
    assert_eq!(
        report.skills[0].error.as_deref(),
        Some("SKILL.md:4: description is given twice, here and on line 3. Keep the one that you mean.")
    );
}

async fn a_dry_run_reports_the_same_and_saves_nothing(yard: &mut Yard) {
    let files = [("a/SKILL.md", "Ask for the budget."), ("b/SKILL.md", "")];
    let options = ImportOptions { dry_run: true, ..Default::default() };
    let dry = yard.registry.import(&yard.admin, &name("team"), found(&files), &options).await.unwrap();
    assert!(yard.registry.collections(&yard.admin).unwrap().collections.is_empty());
    assert_eq!(yard.count("SELECT COUNT(*) FROM collections").await, 0);
    assert_eq!(serde_json::to_value(dry).unwrap(), serde_json::to_value(yard.import("team", &files).await).unwrap());
}

async fn revisions_keep_their_bytes_and_share_unchanged_files(yard: &mut Yard) {
    let (one, two) = (skill_md("a", "one").replace('\n', "\r\n"), skill_md("a", "two"));
    for text in [&one, &two] {
        yard.import("team", &[("a/SKILL.md", text), ("a/run.sh", "echo"), ("a/empty", "")]).await;
    }
    assert_eq!((file(yard, "team/a", Some(1), false).await, file(yard, "team/a", None, false).await), (one, two));
    assert_eq!(yard.count("SELECT COUNT(*) FROM blobs").await, 4);
    let revision = yard.registry.skill(&yard.admin, &name("team/a"), &RevisionQuery::default()).await.unwrap().revision;
    assert_eq!(
        (
            revision.record.number,
            revision.record.by.author.as_str(),
            &*revision.record.by.client,
            revision.record.route
        ),
        (2, "admin", "tests", Route::Import)
    );
    assert_eq!(revision.files.iter().map(|file| file.executable).collect::<Vec<_>>(), [false, false, true]);
}

async fn the_original_of_a_repaired_file_can_be_fetched(yard: &mut Yard) {
    let written = "---\nname: a\ndescription: Use when: asked\n---\n";
    yard.import("team", &[("a/SKILL.md", written)]).await;
    assert_eq!(file(yard, "team/a", None, false).await, "---\nname: a\ndescription: \"Use when: asked\"\n---\n");
    assert_eq!(file(yard, "team/a", None, true).await, written);
}

async fn a_skill_keeps_the_name_that_it_was_given(yard: &mut Yard) {
    let [sales, support, legal] = ["sales", "support", "legal"].map(|team| skill_md("start", team));
    let (sales, support) = (("sales/start/SKILL.md", &*sales), ("support/start/SKILL.md", &*support));
    yard.import("team", &[sales]).await;
    assert_eq!(
        summary(&yard.import("team", &[sales, support]).await),
        ["sales/start start unchanged", "support/start support-start created"]
    );
    assert_eq!(summary(&yard.import("team", &[support]).await), ["support/start support-start unchanged"]);
    assert_eq!(
        summary(&yard.import("team", &[("v2/support/start/SKILL.md", &legal)]).await),
        ["v2/support/start support-start updated"]
    );
}

async fn tool_names_never_collide_or_move(yard: &mut Yard) {
    let long = "a-skill-with-a-name-that-goes-on-well-past-the-limit";
    for id in ["a-b/c".to_owned(), "a/b-c".to_owned(), format!("a/{long}-1"), format!("a/{long}-2")] {
        yard.release(&id, "one").await;
    }
    let tools = async |yard: &Yard| {
        let skills = yard.registry.skills(&yard.admin, &SkillQuery::default()).await.unwrap().skills;
        skills.into_iter().map(|skill| skill.tool_name).collect::<Vec<_>>()
    };
    let minted = tools(yard).await;
    assert_eq!(minted[3], "skill_a_b_c");
    assert!(
        minted[2].starts_with("skill_a_b_c_") && minted[0] != minted[1] && minted.iter().all(|tool| tool.len() <= 46),
        "{minted:?}"
    );

    yard.registry.set_archived(&yard.admin, &name("a-b/c"), true).await.unwrap();
    yard.release("a/b-c", "two").await;
    yard.restart().await;
    assert_eq!(tools(yard).await, minted[..3]);
}

async fn racing_writers_lose_no_revision(yard: &mut Yard) {
    let bodies: Vec<_> = (0..20).map(|writer| format!("writer {writer}")).collect();
    let reports = futures_util::future::join_all(bodies.iter().map(|body| yard.draft("team/a", body))).await;
    for (report, body) in reports.iter().zip(&bodies) {
        assert_eq!(file(yard, "team/a", report.skills[0].revision, false).await, skill_md("a", body));
    }
}

async fn lists_and_exports_are_whole_past_one_page(yard: &mut Yard) {
    // Hyphens and digits sort differently in a database's usual collation.
    let mut names: Vec<_> = (0..1010).map(|n| if n % 2 == 0 { format!("s-{n}") } else { format!("s{n}") }).collect();
    names.sort();
    let files: Vec<_> = names.iter().map(|skill| (format!("{skill}/SKILL.md"), skill_md(skill, ""))).collect();
    yard.import("team", &files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>()).await;

    let first = yard.registry.skills(&yard.admin, &SkillQuery::default()).await.unwrap();
    let second =
        yard.registry.skills(&yard.admin, &SkillQuery { after: first.next, ..Default::default() }).await.unwrap();
    assert_eq!(
        first.skills.iter().chain(&second.skills).map(|skill| skill.name.to_string()).collect::<Vec<_>>(),
        names
    );
    assert!(second.next.is_none());

    let (mut export, mut exported) =
        (yard.registry.export(&yard.admin, &name("team"), &Default::default()).await.unwrap(), Vec::new());
    while let skills @ [_, ..] = &export.next().await.unwrap()[..] {
        exported.extend(skills.iter().map(|(name, _)| name.to_string()));
    }
    assert_eq!(exported, names);
}

async fn drafts_of_either_format_are_found_by_their_own_words_in_any_case(yard: &mut Yard) {
    yard.import("team", &[("a/SKILL.md", "---\nname: a\ndescription: Über Rückgaben.\n---\n")]).await;
    let undone = ["events_by_actor", "members_by_group", "skills_by_standing", "notes_by_digest", "mirrors_by_skill"];
    yard.sql(&undone.map(|index| format!("DROP INDEX {index};")).concat()).await;
    yard.sql("ALTER TABLE skills DROP words; DELETE FROM schema_versions WHERE version = 2").await;
    yard.restart().await;
    yard.import("team", &[("b/SKILL.md", "---\nname: b\ndescription: Über anderes.\n---\n")]).await;
    for (words, hits) in [("über", 2), ("RÜCKGABEN", 1), ("script", 0), ("name", 0)] {
        assert_eq!(yard.registry.search_skills(&yard.admin, words).await.unwrap().len(), hits, "{words}");
    }
}

async fn an_import_says_which_edit_it_replaces(yard: &mut Yard) {
    yard.draft("team/a", "one").await;
    yard.edit(&yard.user("dana", &[skillyard_api::Right::Author]).await.0, "team/a", "hers").await;
    let notes = yard.draft("team/a", "one").await.skills.remove(0).notes.concat();
    assert!(notes.contains("by dana") && notes.contains("skillyard restore team/a 2"), "{notes}");
    assert_eq!(yard.draft("team/a", "three").await.skills[0].notes, [""; 0]);
}

async fn a_message_that_holds_a_secret_is_refused(yard: &mut Yard) {
    yard.release("team/a", "one").await;
    let refused = yard.registry.withdraw(&yard.admin, &name("team/a"), format!("It had {}", yard.admin_token)).await;
    let said = refused.unwrap_err().to_string();
    assert!(said.contains("secret") && !said.contains(&yard.admin_token), "{said}");
}

async fn only_an_empty_collection_is_deleted_and_its_rights_go_with_it(yard: &mut Yard) {
    let (registry, admin, team) = (&yard.registry, &yard.admin, name("team"));
    yard.draft("team/a", "one").await;
    yard.profile("p", &["team"]).await;
    let (dana, _) = yard.user("dana", &[skillyard_api::Right::Read]).await;
    let refusal = async || registry.delete_collection(admin, &team).await.unwrap_err().to_string();
    assert!(refusal().await.contains("skillyard move team/a"));
    registry.create_collection(admin, &name("other")).await.unwrap();
    registry.move_skill(admin, &name("team/a"), name("other/a")).await.unwrap();
    assert!(refusal().await.contains("profile detach p team"));
    registry.delete_profile(admin, &name("p")).await.unwrap();
    registry.delete_collection(admin, &team).await.unwrap();
    assert_eq!(registry.collections(admin).unwrap().collections.len(), 1);
    registry.create_collection(admin, &team).await.unwrap();
    assert!(registry.collections(&dana).unwrap().collections.is_empty());
    assert_eq!(yard.altered().await, None);
}

async fn a_slip_of_the_finger_gets_only_a_name_that_the_caller_may_know(yard: &mut Yard) {
    yard.draft("team/refund", "one").await;
    let (stranger, _) = yard.user("stranger", &[]).await;
    for (id, meant) in [("taem/refund", "Did you mean team?"), ("team/refudn", "Did you mean team/refund?")] {
        let said = async |actor| yard.registry.history(actor, &name(id)).await.unwrap_err().to_string();
        assert!(said(&yard.admin).await.ends_with(meant) && !said(&stranger).await.contains("Did you"), "{id}");
    }
}
