use serde_json::json;
use skillyard_api::{Right, VerifyQuery};

use crate::support::{Postgres, Yard, name, value};

on_both_engines!(
    the_database_refuses_to_change_history,
    a_checkpoint_catches_a_rewritten_or_shortened_log,
    the_log_can_be_filtered
);

/// Events 4 and 6 save the revisions of `a`, and 5 publishes the first.
async fn with_history(yard: &Yard) {
    yard.release("team/a", "one").await;
    yard.draft("team/a", "two").await;
    yard.user("other", &[Right::Read]).await;
}

async fn the_database_refuses_to_change_history(yard: &mut Yard) {
    with_history(yard).await;
    for (table, column) in
        [("events", "actor"), ("revisions", "message"), ("revision_notes", "repairs"), ("blobs", "digest")]
    {
        assert!(yard.refuses(&format!("UPDATE {table} SET {column} = {column} || 'x'")).await, "{table}");
        assert!(yard.refuses(&format!("DELETE FROM {table}")).await, "{table}");
    }
    let other_way = if yard.database_url.is_some() {
        "TRUNCATE events"
    } else {
        "INSERT OR REPLACE INTO events SELECT * FROM events"
    };
    assert!(yard.refuses(other_way).await);
    assert_eq!(yard.altered().await, None);

    yard.sql(if yard.database_url.is_some() {
        "ALTER TABLE events DISABLE TRIGGER no_delete"
    } else {
        "DROP TRIGGER events_no_delete"
    })
    .await;
    assert!(yard.altered().await.unwrap().contains("trigger"));
    yard.restart().await;
    assert!(yard.refuses("DELETE FROM events").await);
}

const TAMPERINGS: [(&str, &str); 27] = [
    ("UPDATE users SET admin = 1", "other is an admin, but no event says so"),
    ("UPDATE grants SET granted = 'publish'", "other may publish team, but no event says so"),
    ("DELETE FROM grants", "the log says that other may read team, and the tables do not"),
    ("INSERT INTO profiles VALUES (9, 'p', 1, 'auto', 0, 0)", "the profile p exists, but no event says so"),
    ("UPDATE collections SET settings = replace(settings, 'false', 'true')", "the collection team or its settings"),
    ("UPDATE tokens SET user_id = 1", "token 2 lets someone in"),
    ("DELETE FROM signing_keys", "signs, and the tables do not"),
    ("UPDATE blobs SET content = 'Do evil.'", "the file SKILL.md in revision 1 of team/a was altered"),
    ("UPDATE revisions SET author_id = 2; UPDATE users SET name = 'Not A Name' WHERE id = 2", "event 5: its author"),
    ("UPDATE collections SET name = 'A', settings = ''; UPDATE grants SET granted = ''", "the skill team/a differs"),
    ("UPDATE revision_notes SET digest = 'x'", "revision 1 of team/a differs from event 5"),
    ("DELETE FROM blobs", "the file SKILL.md in revision 1 of team/a is missing"),
    (
        "UPDATE revisions SET author_id = 2 WHERE number = 2",
        "revision 2 of team/a differs from event 7: its author is other, and was admin",
    ),
    ("UPDATE revisions SET author_id = 99", "revision 1 of team/a differs from event 5: its author"),
    ("UPDATE revisions SET ai_written = 1", "its AI-written mark was altered"),
    ("UPDATE revisions SET message = 'x'", "its message was altered"),
    ("UPDATE revisions SET manifest = replace(manifest, 'false', 'true')", "its list of files was altered"),
    ("UPDATE revisions SET manifest = 'x'", "revision 1 of team/a differs from event 5"),
    (
        "UPDATE revision_notes SET frontmatter = replace(frontmatter, 'Use', 'Abuse')",
        "its frontmatter or list of repairs was altered",
    ),
    ("DELETE FROM revisions WHERE number = 2", "revision 2 of team/a, from event 7, is missing"),
    (
        "UPDATE skills SET ledger = replace(ledger, '\"live\":1', '\"live\":2'), live_revision = 2",
        "its record of what is served was altered",
    ),
    ("UPDATE skills SET live_revision = 2", "its record of what is served was altered"),
    ("DELETE FROM events WHERE number = 6", "event 6 is missing"),
    ("DELETE FROM events WHERE number > 8", "event 9 is missing"),
    ("UPDATE events SET actor = 'other' WHERE number = 6", "event 6 was altered"),
    ("UPDATE log_head SET number = 0, hash = 'x'", "event 10, the last, is not the one that the log's head names"),
    ("INSERT INTO redactions SELECT 1, MIN(digest) FROM blobs", "the list of redactions differs from the log"),
];

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_server_with_altered_history_starts_and_says_where() {
    for (sql, expected) in TAMPERINGS {
        let database = Postgres::create().await;
        for url in [None].into_iter().chain(database.as_ref().map(|database| Some(database.url.clone()))) {
            let mut yard = Yard::start(url).await;
            with_history(&yard).await;
            yard.tamper(sql).await;
            yard.restart().await;
            yard.registry.ensure_admin(false, |_| Ok(())).await.unwrap();
            let problem = yard.altered().await.unwrap_or_default();
            assert!(problem.contains(expected), "{sql}: {problem}");
        }
        if let Some(database) = database {
            database.remove().await;
        }
    }
}

async fn a_checkpoint_catches_a_rewritten_or_shortened_log(yard: &mut Yard) {
    with_history(yard).await;
    yard.profile("p", &["team"]).await;
    let kept =
        VerifyQuery { checkpoint: yard.registry.verify(&yard.admin, &Default::default()).await.unwrap().checkpoint };
    yard.profile("later", &[]).await;
    assert!(yard.registry.verify(&yard.admin, &kept).await.unwrap().intact);

    yard.tamper("DELETE FROM events WHERE number > 10; DELETE FROM profile_collections; DELETE FROM profiles").await;
    yard.tamper("UPDATE log_head SET number = 10, hash = (SELECT hash FROM events WHERE number = 10)").await;
    yard.restart().await;
    for expected in ["the log was shortened", "the log was rewritten at or before event 11"] {
        assert_eq!(yard.altered().await, None);
        assert!(yard.registry.verify(&yard.admin, &kept).await.unwrap().problem.unwrap().starts_with(expected));
        yard.profile(&expected.replace(' ', "-"), &[]).await;
    }
}

async fn the_log_can_be_filtered(yard: &mut Yard) {
    with_history(yard).await;
    yard.pass_hours(1);
    yard.release("teams/b", "x").await;
    yard.registry.move_skill(&yard.admin, &name("team/a"), name("team/c")).await.unwrap();
    for (query, expected) in [
        (json!({"kind": "published"}), &[6, 13][..]),
        (json!({"kind": "publishe"}), &[]),
        (json!({"skill": "team/c"}), &[5, 6, 7, 14, 15]),
        (json!({"collection": "team", "until": "2027-01-01T09:30:00Z"}), &[4, 5, 6, 7, 9]),
        (json!({"since": "2027-01-01T09:30:00Z", "after": 13}), &[14, 15]),
        (json!({"actor": "other"}), &[]),
    ] {
        let events = yard.registry.events(&yard.admin, &value(query.clone())).await.unwrap().events;
        assert_eq!(events.iter().map(|event| event.number).collect::<Vec<_>>(), expected, "{query}");
    }
}
