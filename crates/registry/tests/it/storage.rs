use serde_json::json;
use skillyard_api::{FileQuery, NewProfile};
use skillyard_registry::{Config, Credentials, Entrance, Error, Registry};

use crate::support::{Postgres, Yard, name, served, value};

on_both_engines!(
    a_restart_serves_the_same,
    a_second_server_is_kept_out_of_the_data_folder,
    a_newer_database_is_refused,
    a_write_that_is_retried_applies_once,
    an_altered_file_is_never_served,
    the_admin_is_created_once_and_can_be_recovered,
);

async fn a_restart_serves_the_same(yard: &mut Yard) {
    yard.release("team/a", "one").await;
    yard.release("team/a", "two").await;
    yard.release("team/gone", "one").await;
    yard.draft("team/a", "draft").await;
    yard.registry.set_archived(&yard.admin, &name("team/gone"), true).await.unwrap();
    yard.profile("p", &["team"]).await;
    yard.restart().await;
    assert_eq!(served(&yard.reader("p")), ["team/a@2"]);
    assert!(yard.call("p", "skill_team_a", json!({})).await.unwrap().contains("two"));
}

async fn a_second_server_is_kept_out_of_the_data_folder(yard: &mut Yard) {
    assert!(matches!(Registry::open(yard.config()).await, Err(Error::DataFolderInUse(_))));
}

async fn a_newer_database_is_refused(yard: &mut Yard) {
    yard.registry.close().await.unwrap();
    yard.sql("INSERT INTO schema_versions VALUES (99)").await;
    assert!(matches!(Registry::open(yard.config()).await, Err(Error::NewerDatabase { found: 99, .. })));
}

async fn an_altered_file_is_never_served(yard: &mut Yard) {
    yard.release("team/a", "one").await;
    yard.tamper("UPDATE blobs SET content = substr(content, 2)").await;
    let query = FileQuery { path: name("SKILL.md"), revision: None, original: false };
    assert!(matches!(yard.registry.file(&yard.admin, &name("team/a"), &query).await, Err(Error::Corrupt(_))));
}

async fn the_admin_is_created_once_and_can_be_recovered(yard: &mut Yard) {
    assert!(yard.registry.is_untouched().await.unwrap());
    yard.registry.ensure_admin(false, |_| panic!("there is an admin")).await.unwrap();
    assert!(yard.registry.ensure_admin(true, |_| Err(std::io::ErrorKind::StorageFull.into())).await.is_err());
    assert_eq!(yard.count("SELECT COUNT(*) FROM tokens").await, 1);

    let (sender, token) = std::sync::mpsc::channel();
    yard.registry
        .ensure_admin(true, |token| sender.send(token.to_owned()).map_err(std::io::Error::other))
        .await
        .unwrap();
    let admin = yard.registry.authenticate(&token.recv().unwrap(), Entrance::Cli, "").unwrap();
    assert!(yard.registry.me(&yard.admin).is_err());
    yard.registry.create_collection(&admin, &name("team")).await.unwrap();
    assert!(!yard.registry.is_untouched().await.unwrap());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_second_node_on_postgres_follows_the_log() {
    let Some(database) = Postgres::create().await else { return };
    let (first, folder) = (Yard::start(Some(database.url.clone())).await, tempfile::tempdir().unwrap());
    let second = Registry::open(Config { data_dir: folder.path().into(), ..first.config() }).await.unwrap();
    first.release("team/a", "one").await;
    // A write catches up first, so this node knows the collection before any poll.
    let profile = NewProfile { name: name("p"), collections: vec![name("team")], public: true, skill_tools: None };
    second.create_profile(&first.admin, profile).await.unwrap();

    let mut changes = second.changes();
    first.release("team/a", "two").await;
    let stop = tokio_util::sync::CancellationToken::new();
    tokio::join!(second.run(stop.clone()), async {
        changes.changed().await.unwrap();
        stop.cancel();
    });
    assert_eq!(served(&second.reader(Credentials::new(None), Some("p")).unwrap()), ["team/a@2"]);
    database.remove().await;
}

async fn a_write_that_is_retried_applies_once(yard: &mut Yard) {
    let create = async |yard: &Yard, key| {
        let actor = yard.admin.clone().once_for(key, Default::default()).unwrap();
        yard.registry.create_token(&actor, &name("admin"), &Default::default()).await.map(drop)
    };
    let before = yard.count("SELECT count(*) FROM tokens").await;
    let (first, second) = tokio::join!(create(yard, "one"), create(yard, "one"));
    assert!(matches!([first, second], [Ok(()), Err(Error::Applied { .. })] | [Err(Error::Applied { .. }), Ok(())]));
    yard.restart().await;
    assert!(matches!(create(yard, "one").await, Err(Error::Applied { .. })));
    create(yard, "two").await.unwrap();
    assert_eq!(yard.count("SELECT count(*) FROM tokens").await, before + 2);

    yard.release("team/a", "one").await;
    for _ in 0..2 {
        let (actor, new) =
            (yard.admin.clone().once_for("three", Default::default()).unwrap(), value(json!({"outcome": "completed"})));
        yard.registry.report_outcome(&actor, &name("team/a"), &new).await.unwrap();
    }
    assert_eq!(yard.count("SELECT count(*) FROM outcomes").await, 1);
}
