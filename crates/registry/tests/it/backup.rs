use std::{fs, io, path::PathBuf, sync::Arc};

use serde_json::json;
use skillyard_api::Right;
use skillyard_offer::{Library, signature::Statement};
use skillyard_registry::{Config, Credentials, Entrance, Error, Registry, restore_backup};
use tempfile::TempDir;

use crate::support::{Postgres, Yard, name, served, value};

on_both_engines!(
    a_backup_restores_into_either_engine,
    an_altered_or_broken_backup_restores_nothing,
    what_is_restored_is_signed_as_newer_than_all_before
);

fn saved(folder: &TempDir, name: &str, mut bytes: impl io::Read) -> PathBuf {
    io::copy(&mut bytes, &mut fs::File::create(folder.path().join(name)).unwrap()).unwrap();
    folder.path().join(name)
}

fn config(folder: &TempDir, database_url: Option<String>) -> Config {
    Config { database_url, ..Config::new(folder.path(), "https://skills.example.com") }
}

async fn restored_into_each_engine(file: &std::path::Path, check: impl AsyncFn(Arc<Registry>)) {
    let postgres = Postgres::create().await;
    for url in [None].into_iter().chain(postgres.iter().map(|it| Some(it.url.clone()))) {
        let folder = TempDir::new().unwrap();
        restore_backup(config(&folder, url.clone()), file, false).await.unwrap();
        let again = restore_backup(config(&folder, url.clone()), file, false).await;
        assert!(again.unwrap_err().to_string().contains("not empty"));
        check(Registry::open(config(&folder, url)).await.unwrap()).await;
    }
    if let Some(postgres) = postgres {
        postgres.remove().await;
    }
}

async fn a_backup_restores_into_either_engine(yard: &mut Yard) {
    yard.release("team/a", "one").await;
    yard.draft("team/a", "two").await;
    yard.profile("p", &["team"]).await;
    let (dana, token) = yard.user("dana", &[Right::Read]).await;
    yard.allow("p", "dana").await;
    assert!(matches!(yard.registry.back_up(&dana).await, Err(Error::AdminOnly(_))));
    let file = saved(&yard.folder, "copy", yard.registry.back_up(&yard.admin).await.unwrap());
    let checkpoint = yard.registry.verify(&yard.admin, &Default::default()).await.unwrap().checkpoint.unwrap();
    let facts = async |registry: &Arc<Registry>| {
        let admin = registry.authenticate(&yard.admin_token, Entrance::Api, "tests").unwrap();
        json!([
            registry.verify(&admin, &value(json!({"checkpoint": checkpoint}))).await.unwrap().problem,
            registry.keys(&admin).unwrap(),
            registry.skill(&admin, &name("team/a"), &Default::default()).await.unwrap(),
            served(&registry.reader(Credentials::new(Some(&token)), Some("p")).unwrap()),
        ])
    };
    let before = facts(&yard.registry).await;
    restored_into_each_engine(&file, async |registry| {
        assert_eq!(facts(&registry).await, before);
        registry.publish(&yard.admin, &name("team"), None, &Default::default()).await.unwrap();
        assert_eq!(served(&registry.reader(Credentials::new(Some(&token)), Some("p")).unwrap()), ["team/a@2"]);
    })
    .await;
}

async fn what_is_restored_is_signed_as_newer_than_all_before(yard: &mut Yard) {
    yard.release("team/a", "one").await;
    yard.profile("p", &["team"]).await;
    let file = saved(&yard.folder, "copy", yard.registry.back_up(&yard.admin).await.unwrap());
    yard.pass_hours(1);
    yard.release("team/a", "two").await;
    yard.pass_hours(1);
    let signed = |registry: &Arc<Registry>| {
        let reader = registry.reader(Credentials::new(Some(&yard.admin_token)), Some("p")).unwrap();
        let key = name(&registry.keys(&registry.operator()).unwrap().keys[0].key);
        reader.sign(reader.view().by_id("team/a").unwrap()).unwrap().open::<Statement>(key).unwrap()
    };
    let folder = TempDir::new().unwrap();
    let elsewhere = || Config { data_dir: folder.path().into(), database_url: None, ..yard.config() };
    restore_backup(elsewhere(), &file, false).await.unwrap();
    let (lost, restored) = (signed(&yard.registry), signed(&Registry::open(elsewhere()).await.unwrap()));
    assert!((lost.revision, restored.revision) == (2, 1) && restored.release > lost.release);
}

async fn an_altered_or_broken_backup_restores_nothing(yard: &mut Yard) {
    yard.release("team/a", "one").await;
    yard.tamper("UPDATE events SET actor = 'dana' WHERE number = 2").await;
    let (altered, folder) =
        (saved(&yard.folder, "copy", yard.registry.back_up(&yard.admin).await.unwrap()), TempDir::new().unwrap());
    let whole = fs::read(&altered).unwrap();
    for (bytes, cause) in
        [(&whole[..], "altered"), (&whole[..whole.len() / 2], "no whole"), (b"", "no whole"), (&[7; 999], "no whole")]
    {
        let refused = restore_backup(config(&folder, None), &saved(&yard.folder, "bad", bytes), false).await;
        assert!(refused.as_ref().is_err_and(|error| error.to_string().contains(cause)), "{refused:?}");
    }
    assert!(restore_backup(config(&folder, None), &altered, true).await.unwrap().problem.is_some());
}

/// The fixtures are never written again. Every later format must open them.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_database_of_each_format_opens_whole() {
    let check = async |registry: Arc<Registry>| {
        let token = "skyd_7227ce21dda9b5c7d08107d380bad1e88ade688a85103d47cadbb8f428bfd0dc";
        let reader = registry.reader(Credentials::new(Some(token)), Some("sales")).unwrap();
        assert_eq!(served(&reader), ["team/new@2", "team/refund@3"]);
        let (admin, refund) = (registry.operator(), name("team/refund"));
        let checkpoint =
            json!({"checkpoint": "32:sha256:1416e637b07c6edf6f1ea8dbce7211f3192f0efc2d19ca439f68d9aba4228e7a"});
        let report = registry.verify(&admin, &value(checkpoint)).await.unwrap();
        assert_eq!((report.problem, report.revisions, report.redacted_files), (None, 6, 1));
        assert_eq!(registry.keys(&admin).unwrap().keys[0].key, "ed25519:TIahyNiZIgd551abrlkftgzZWU7FTu9Vzsi3J3Oy1xk");
        let moved = registry.skill(&admin, &name("team/new"), &Default::default()).await.unwrap().skill;
        assert_eq!(json!(moved.tool_name), "skill_team_old");
        let logo = registry.file(&admin, &refund, &value(json!({"path": "logo.png"}))).await.unwrap();
        assert_eq!(&logo[..], b"\x89PNG\0\xff");
        registry.restore(&admin, &name("team/new"), value(json!({"revision": 1}))).await.unwrap();
    };
    for packed in [&include_bytes!("../fixtures/format-1.db.gz")[..], include_bytes!("../fixtures/format-2.db.gz")] {
        let folder = TempDir::new().unwrap();
        let file = saved(&folder, "skillyard.db", flate2::read::GzDecoder::new(packed));
        restored_into_each_engine(&file, check).await;
        check(Registry::open(config(&folder, None)).await.unwrap()).await;
    }
}
