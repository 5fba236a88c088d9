use crate::support::Skills;

#[test]
fn pages_cover_every_skill_once_while_skills_are_added() {
    let mut skills = Skills::default();
    for n in 0..300 {
        skills.add(&format!("{}/s{n:03}", if n < 150 { "a" } else { "b" }), "Text.", "");
    }
    let before = skills.view();
    let first = before.page(None, |_| true);
    let after = skills.add("a/aaa", "Text.", "").view();
    let second = after.page(first.next, |_| true);
    let listed: Vec<_> = first.releases.iter().chain(&second.releases).map(|release| &release.id).collect();
    assert_eq!(listed, before.releases().map(|release| &release.id).collect::<Vec<_>>());
    assert_eq!((first.releases.len(), second.next), (200, None));
}

#[test]
fn a_body_changes_the_resources_alone_and_a_description_every_list() {
    let mut skills = Skills::default();
    let first = skills.add("t/a", "One.", "one").view().listings();
    let body = skills.add("t/a", "One.", "two").view().listings();
    assert!(body.tools == first.tools && body.prompts == first.prompts && body.resources != first.resources);
    let described = skills.add("t/a", "Two.", "two").view().listings();
    assert!(described.tools != body.tools && described.prompts != body.prompts);
    assert_eq!(skills.add("hidden/b", "Text.", "").view().listings(), described);
}

#[test]
fn skill_tools_are_listed_up_to_forty_skills() {
    let mut skills = Skills::default();
    for n in 0..40 {
        skills.add(&format!("t/s{n}"), "Text.", "");
    }
    assert!(skills.view().lists_skill_tools());
    let over = skills.add("t/one-more", "Text.", "").view();
    assert!(!over.lists_skill_tools());
    assert_eq!(skills.add("t/another", "Text.", "").view().listings().tools, over.listings().tools);
}
