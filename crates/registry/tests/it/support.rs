use std::{
    io::Write,
    sync::{
        Arc, Mutex, Once,
        atomic::{AtomicBool, Ordering},
    },
};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use skillyard_api::{
    Grant, ImportOptions, ImportReport, NewProfile, NewToken, NewUser, ProfileChange, Published, Right, Skill,
};
use skillyard_format::SkillId;
use skillyard_format::source::{Entry, Found, LazyFile, Source};
use skillyard_offer::{Library, tools::Call};
use skillyard_registry::{Actor, Config, Credentials, Entrance, Reader, Registry};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tempfile::TempDir;

/// Runs each test on SQLite and, where `SKILLYARD_TEST_POSTGRES` names a server, on PostgreSQL.
macro_rules! on_both_engines {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn sqlite() {
                let mut yard = crate::support::Yard::start(None).await;
                super::$test(&mut yard).await;
                yard.is_intact_unless_touched().await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn postgres() {
                if let Some(database) = crate::support::Postgres::create().await {
                    super::$test(&mut crate::support::Yard::start(Some(database.url.clone())).await).await;
                    database.remove().await;
                }
            }
        }
    )+};
}

pub(crate) struct Postgres {
    server: String,
    name: String,
    pub(crate) url: String,
}

impl Postgres {
    pub(crate) async fn create() -> Option<Self> {
        let Some(server) = std::env::var_os("SKILLYARD_TEST_POSTGRES") else {
            static SAID: Once = Once::new();
            // Written directly, because the harness hides what a passing test prints.
            SAID.call_once(|| {
                drop(writeln!(std::io::stderr(), "skipped: the PostgreSQL half, as SKILLYARD_TEST_POSTGRES is not set"))
            });
            return None;
        };
        let (server, name) = (server.into_string().unwrap(), format!("skillyard_test_{}", getrandom::u64().unwrap()));
        execute(&server, &format!("CREATE DATABASE {name}")).await;
        let mut url = url::Url::parse(&server).unwrap();
        url.set_path(&name);
        Some(Self { server, name, url: url.into() })
    }

    pub(crate) async fn remove(self) {
        execute(&self.server, &format!("DROP DATABASE {} WITH (FORCE)", self.name)).await;
    }
}

async fn connect(url: &str) -> AnyConnection {
    sqlx::any::install_default_drivers();
    AnyConnection::connect(url).await.unwrap()
}

async fn execute(url: &str, sql: &str) {
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connect(url).await).await.unwrap();
}

pub(crate) fn name<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

pub(crate) fn value<T: serde::de::DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

pub(crate) fn skill_md(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: Use when a task needs {name}.\n---\n{body}\n")
}

pub(crate) fn found(files: &[(&str, &str)]) -> Found {
    let mut source = Source::new("source");
    for (path, text) in files {
        source.add(path, Entry::File(LazyFile::holding(text.to_string().into(), path.ends_with(".sh")))).unwrap();
    }
    source.find_skills().unwrap()
}

/// A real registry with an admin. Only its clock is fake.
pub(crate) struct Yard {
    pub(crate) registry: Arc<Registry>,
    pub(crate) admin: Actor,
    pub(crate) admin_token: String,
    pub(crate) folder: TempDir,
    pub(crate) database_url: Option<String>,
    now: Arc<Mutex<Timestamp>>,
    was_touched: AtomicBool,
}

impl Yard {
    pub(crate) async fn start(database_url: Option<String>) -> Self {
        let (folder, now) =
            (TempDir::with_prefix("data 100% #1?").unwrap(), Arc::new(Mutex::new(name("2027-01-01T09:00:00Z"))));
        let registry = Registry::open(config(&folder, &database_url, &now)).await.unwrap();
        let mut admin_token = String::new();
        let keep = |token: &str| {
            admin_token = token.to_owned();
            Ok(())
        };
        registry.ensure_admin(false, keep).await.unwrap();
        let admin = registry.authenticate(&admin_token, Entrance::Api, "tests").unwrap();
        Self { registry, admin, admin_token, folder, database_url, now, was_touched: false.into() }
    }

    pub(crate) fn config(&self) -> Config {
        config(&self.folder, &self.database_url, &self.now)
    }

    pub(crate) async fn restart(&mut self) {
        self.registry.close().await.unwrap();
        self.registry = Registry::open(self.config()).await.unwrap();
    }

    pub(crate) fn pass_hours(&self, hours: i64) {
        *self.now.lock().unwrap() += SignedDuration::from_hours(hours);
    }

    pub(crate) fn pass_seconds(&self, seconds: i64) {
        *self.now.lock().unwrap() += SignedDuration::from_secs(seconds);
    }

    fn url(&self) -> String {
        let file = url::Url::from_file_path(self.folder.path().join("skillyard.db")).unwrap();
        self.database_url.clone().unwrap_or(format!("sqlite://{}", file.path()))
    }

    /// Reaches past the registry, as someone with the database's password could.
    pub(crate) async fn sql(&self, sql: &str) {
        self.was_touched.store(true, Ordering::Relaxed);
        execute(&self.url(), sql).await;
    }

    /// So that no ordinary use makes `audit verify` cry wolf, which would also keep a backup from being restored.
    pub(crate) async fn is_intact_unless_touched(&self) {
        if !self.was_touched.load(Ordering::Relaxed) {
            self.registry.ensure_admin(true, |_| Ok(())).await.unwrap();
            assert_eq!(
                self.registry.verify(&self.registry.operator(), &Default::default()).await.unwrap().problem,
                None
            );
        }
    }

    pub(crate) async fn refuses(&self, sql: &str) -> bool {
        let done = sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connect(&self.url()).await).await;
        done.is_err_and(|error| error.to_string().contains("append-only"))
    }

    /// The same, past the triggers and the foreign keys too.
    pub(crate) async fn tamper(&self, sql: &str) {
        let tables = ["events", "revisions", "revision_notes", "blobs", "redactions"];
        let drop =
            |table| format!("DROP TRIGGER IF EXISTS {table}_no_update; DROP TRIGGER IF EXISTS {table}_no_delete;");
        let unlock = match self.database_url {
            Some(_) => "SET session_replication_role = replica;".to_owned(),
            None => tables.map(drop).concat() + "PRAGMA foreign_keys = OFF;",
        };
        self.sql(&(unlock + sql)).await;
    }

    pub(crate) async fn count(&self, sql: &'static str) -> i64 {
        sqlx::query_scalar(sql).fetch_one(&mut connect(&self.url()).await).await.unwrap()
    }

    pub(crate) async fn import(&self, collection: &str, files: &[(&str, &str)]) -> ImportReport {
        self.registry.import(&self.admin, &name(collection), found(files), &ImportOptions::default()).await.unwrap()
    }

    pub(crate) async fn draft(&self, id: &str, body: &str) -> ImportReport {
        let (collection, skill) = id.split_once('/').unwrap();
        self.import(collection, &[(&format!("{skill}/SKILL.md"), &skill_md(skill, body))]).await
    }

    pub(crate) async fn publish(&self, collection: &str) {
        self.registry.publish(&self.admin, &name(collection), None, &Default::default()).await.unwrap();
    }

    pub(crate) async fn release(&self, id: &str, body: &str) {
        self.draft(id, body).await;
        self.publish(id.split_once('/').unwrap().0).await;
    }

    pub(crate) async fn profile(&self, profile: &str, collections: &[&str]) {
        let collections = collections.iter().map(|collection| name(collection)).collect();
        let new = NewProfile { name: name(profile), collections, public: false, skill_tools: None };
        self.registry.create_profile(&self.admin, new).await.unwrap();
    }

    pub(crate) async fn allow(&self, profile: &str, user: &str) {
        let change = ProfileChange { allow: vec![name(user)], ..Default::default() };
        self.registry.change_profile(&self.admin, &name(profile), change).await.unwrap();
    }

    /// A user with these rights on `team`, and their token.
    pub(crate) async fn user(&self, user: &str, rights: &[Right]) -> (Actor, String) {
        self.registry.add_user(&self.admin, &NewUser { name: name(user), admin: false, service: false }).await.unwrap();
        for &right in rights {
            self.registry
                .set_grant(&self.admin, &name(user), Grant { collection: name("team"), right }, true)
                .await
                .unwrap();
        }
        let token = self.registry.create_token(&self.admin, &name(user), &NewToken::default()).await.unwrap().token;
        (self.registry.authenticate(&token, Entrance::Api, "tests").unwrap(), token)
    }

    /// The token's user, as a model acts for them.
    pub(crate) fn model(&self, token: &str) -> Actor {
        self.registry.authenticate(token, Entrance::Ai, "a chat").unwrap()
    }

    pub(crate) async fn browser(&self, user: &str) -> Actor {
        let link = self.registry.create_sign_in_link(&self.admin, &name(user)).await.unwrap().url;
        let session = self.registry.sign_in_with_link(link.rsplit('/').next().unwrap()).await.unwrap();
        self.registry.authenticate(&session, Entrance::Browser, "").unwrap()
    }

    /// Saves a new body over the latest revision, and gives the new one's number.
    pub(crate) async fn edit(&self, actor: &Actor, id: &str, body: &str) -> u32 {
        let edits =
            json!({"base_revision": self.skill(id).await.latest_revision, "edits": [{"op": "body", "text": body}]});
        self.registry.edit_skill(actor, &name(id), value(edits)).await.unwrap().revision
    }

    pub(crate) async fn skill(&self, id: &str) -> Skill {
        self.registry.skill(&self.admin, &name(id), &Default::default()).await.unwrap().skill
    }

    pub(crate) async fn settings(&self, collection: &str, change: Value) {
        self.registry.change_collection(&self.admin, &name(collection), value(change)).await.unwrap();
    }

    pub(crate) async fn publish_with(&self, id: &str, options: Value) -> Published {
        let SkillId { collection, name } = name(id);
        self.registry.publish(&self.admin, &collection, Some(&name), &value(options)).await.unwrap().skills.remove(0)
    }

    /// What `audit verify` finds altered.
    pub(crate) async fn altered(&self) -> Option<String> {
        self.registry.verify(&self.admin, &Default::default()).await.unwrap().problem
    }

    pub(crate) fn served_to(&self, token: Option<&str>, profile: Option<&str>) -> Vec<String> {
        served(&self.registry.reader(Credentials::new(token), profile).unwrap())
    }

    pub(crate) fn reader(&self, profile: &str) -> Reader {
        self.registry.reader(Credentials::new(Some(&self.admin_token)), Some(profile)).unwrap()
    }

    pub(crate) async fn call(&self, profile: &str, tool: &str, arguments: Value) -> Result<String, String> {
        skillyard_offer::answer(&self.reader(profile), Call::parse(tool, arguments).unwrap()?).await.unwrap()
    }
}

/// Each served skill with its revision, such as `team/a@2`.
pub(crate) fn served(reader: &Reader) -> Vec<String> {
    reader.view().releases().map(|release| format!("{}@{}", release.id, release.revision)).collect()
}

fn config(folder: &TempDir, database_url: &Option<String>, now: &Arc<Mutex<Timestamp>>) -> Config {
    let now = now.clone();
    let clock = Arc::new(move || *now.lock().unwrap());
    Config { database_url: database_url.clone(), clock, ..Config::new(folder.path(), "http://localhost") }
}

pub(crate) fn disabled(disabled: bool) -> skillyard_api::UserChange {
    skillyard_api::UserChange { disabled: Some(disabled), admin: None }
}
