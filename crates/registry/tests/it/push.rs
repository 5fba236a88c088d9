use skillyard_api::{FileQuery, PushOptions, PushStatus, Pushed, Right};
use skillyard_format::Digest;
use skillyard_registry::{Actor, Error, Result};

use crate::support::{Yard, found, name, skill_md};

on_both_engines!(
    racing_edits_to_different_lines_are_all_kept,
    an_edit_never_overwrites_a_colleagues,
    a_merge_takes_the_right_to_read,
);

async fn push(yard: &Yard, actor: &Actor, base: Option<Digest>, text: &str) -> Result<Pushed> {
    let candidate = found(&[("SKILL.md", text)]).candidates.remove(0);
    yard.registry.push(actor, &name("team/a"), candidate, &PushOptions { base, ..Default::default() }).await
}

async fn latest(yard: &Yard) -> String {
    let query = FileQuery { path: name("SKILL.md"), revision: None, original: false };
    String::from_utf8(yard.registry.file(&yard.admin, &name("team/a"), &query).await.unwrap().into()).unwrap()
}

async fn racing_edits_to_different_lines_are_all_kept(yard: &mut Yard) {
    let first = skill_md("a", &(0..12).map(|n| format!("step {n}: open\n\n")).collect::<String>());
    let base = push(yard, &yard.admin, None, &first).await.unwrap().digest;
    let edits: Vec<_> =
        (0..12).map(|n| first.replace(&format!("step {n}: open"), &format!("step {n}: done"))).collect();
    let pushed =
        futures_util::future::try_join_all(edits.iter().map(|edit| push(yard, &yard.admin, base, edit))).await.unwrap();
    assert_eq!(pushed.iter().filter(|pushed| pushed.status == PushStatus::Merged).count(), 11);
    assert_eq!(latest(yard).await, first.replace("open", "done"));
    assert_eq!(
        push(yard, &yard.admin, base, &edits[3]).await.unwrap().status,
        PushStatus::Unchanged,
        "a repeated push applies once"
    );
}

async fn an_edit_never_overwrites_a_colleagues(yard: &mut Yard) {
    let first = skill_md("a", "one");
    let base = push(yard, &yard.admin, None, &first).await.unwrap().digest;
    let theirs = first.replace("one", "theirs").replace("name: a", "license: MIT\nname: a");
    assert_eq!(push(yard, &yard.admin, base, &theirs).await.unwrap().status, PushStatus::Updated);

    let conflict = push(yard, &yard.admin, base, &first.replace("one", "mine")).await.unwrap();
    assert_eq!(
        (conflict.status, &*conflict.conflicts[0].text),
        (PushStatus::Conflict, "<<<<<<< yours\nmine\n=======\ntheirs\n>>>>>>> theirs\n")
    );
    let invalid_together =
        push(yard, &yard.admin, base, &first.replace("needs a.\n", "needs a.\nlicense: other\n")).await.unwrap();
    assert!(invalid_together.error.unwrap().contains("license is given twice"));
    assert_eq!(push(yard, &yard.admin, None, &first).await.unwrap().status, PushStatus::Conflict);
    assert_eq!(
        push(yard, &yard.admin, Some(Digest::of("elsewhere")), &first).await.unwrap().status,
        PushStatus::Refused
    );
    assert_eq!(push(yard, &yard.admin, base, &skill_md("b", "")).await.unwrap().status, PushStatus::Refused);
    assert_eq!(latest(yard).await, theirs);
}

async fn a_merge_takes_the_right_to_read(yard: &mut Yard) {
    let base = push(yard, &yard.admin, None, &skill_md("a", "one")).await.unwrap().digest;
    yard.draft("team/a", "a draft").await;
    let (author, _) = yard.user("author", &[Right::Author]).await;
    assert!(matches!(
        push(yard, &author, base, &skill_md("a", "mine")).await,
        Err(Error::NeedsRight { right: Right::Read, .. })
    ));
}
