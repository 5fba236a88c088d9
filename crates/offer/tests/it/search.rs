use crate::support::Skills;

fn hits(skills: &Skills, query: &str) -> Vec<String> {
    skills.search(query, 5).iter().map(|release| release.id.to_string()).collect()
}

#[test]
fn a_task_in_plain_words_finds_its_skill_first() {
    let mut skills = Skills::default();
    skills.add("t/refund", "Refunds a customer's order.", "Check the invoice for the order.");
    skills.add("t/deploy", "Deploys a service.", "Run the canary. If a customer complains, roll back.");
    skills.add("t/invoice", "Sends invoices.", "Add the tax.");
    assert_eq!(hits(&skills, "the customer wants to be refunded")[0], "t/refund");
    assert_eq!(hits(&skills, "invoicing"), ["t/invoice", "t/refund"], "a description counts for more than a body");
    assert_eq!(hits(&skills, "CANARY"), ["t/deploy"]);
    assert!(hits(&skills, "zebra OR \"(*").is_empty());
}

#[test]
fn accents_and_unspaced_scripts_are_found() {
    let mut skills = Skills::default();
    skills.add("t/de", "Prüft Anfragen.", "").add("t/ja", "請求書を作成します。", "").add(
        "t/zh",
        "分析社会网络结构，使用Python。",
        "",
    );
    for (query, skill) in [
        ("pruft", "t/de"),
        ("Pru\u{308}ft", "t/de"),
        ("請求書がほしい", "t/ja"),
        ("帮我做网络分析", "t/zh"),
        ("ｐｙｔｈｏｎ", "t/zh"),
    ] {
        assert_eq!(hits(&skills, query), [skill], "{query}");
    }
}

#[test]
fn a_hidden_skill_is_no_hit_and_moves_none() {
    let mut skills = Skills::default();
    skills.add("t/a", "About apples.", "").add("t/b", "About pears.", "");
    for n in 0..5 {
        skills.add(&format!("hidden/s{n}"), "About apples.", "");
    }
    skills.add_with("t/manual", "description: About apples.\ndisable-model-invocation: true", "", &[]);
    // With the others counted, "apples" would be the commoner word and `b` would lead.
    assert_eq!(hits(&skills, "apples pears"), ["t/a", "t/b"]);
}

#[test]
fn function_words_find_nothing_and_neighbouring_words_count_for_more() {
    let mut skills = Skills::default();
    skills.add("t/a", "Review notes and code.", "What should I do about it?").add("t/b", "Notes on code review.", "");
    skills.add("t/ru", "Создаёт конфигурацию.", "");
    assert!(hits(&skills, "what should I do about my zebra").is_empty());
    assert_eq!(hits(&skills, "a code review"), ["t/b", "t/a"]);
    assert_eq!(hits(&skills, "состав конфигурации"), ["t/ru"]);
}

#[test]
fn languages_of_one_letter_are_told_apart() {
    let mut skills = Skills::default();
    skills.add("t/native", "Debugs C++.", "").add("t/managed", "Debugs C#.", "");
    assert_eq!(hits(&skills, "C# crashes"), ["t/managed"]);
}

#[test]
fn a_commit_that_was_cut_short_does_not_block_the_next() {
    let (folder, keys) = (tempfile::tempdir().unwrap(), ["a", "b"].map(skillyard_format::Digest::of));
    let open = || skillyard_offer::search::Index::open(folder.path()).unwrap().0;
    let (index, meta) = (open(), folder.path().join("meta.json"));
    let mut update = index.update(0).unwrap();
    keys.iter().for_each(|key| update.add_texts(*key, ["a", "b", "c", ""]).unwrap());
    update.commit().unwrap();
    let before = std::fs::read(&meta).unwrap();
    for _ in 0..2 {
        // This file is the last that a commit writes.
        std::fs::write(&meta, &before).unwrap();
        let index = open();
        let mut update = index.update(0).unwrap();
        update.remove(&keys[0]);
        assert!(update.commit().unwrap().digests().eq([&keys[1]]));
    }
}

#[test]
fn one_index_answers_each_view_by_what_it_holds_now() {
    let mut skills = Skills::default();
    skills.add("a/feed", "Feeds zebras.", "").add("b/count", "Counts zebras.", "");
    let index = skills.indexed();
    let found = |skills: &Skills| {
        let hits = index.search(&skills.view(), "zebras", 5).unwrap()?;
        Some(Vec::from_iter(hits.iter().map(|release| release.id.to_string())))
    };
    assert_eq!(found(&skills).unwrap(), ["a/feed", "b/count"]);
    let mut others = skills.shelves.remove("b").unwrap();
    assert_eq!(found(&skills).unwrap(), ["a/feed"]);
    others.remove(&others.get("count").unwrap().tool.clone());
    skills.shelves.insert("b".into(), others);
    assert_eq!(found(&skills).unwrap(), ["a/feed"]);
    assert_eq!(found(skills.add("a/feed", "Feeds lions.", "")), None);
}
