//! Checks the log against itself, and then what is stored against the log.

mod access;

use std::collections::{BTreeMap, HashMap, HashSet};

use skillyard_api::{self as api, Checkpoint, EventQuery, Verification, VerifyQuery};
use skillyard_format::{Digest, SkillId, SkillPath};

use crate::{
    Actor, Registry, Result,
    event::{FileRedacted, RevisionSaved, SkillEvent, Table},
    ledger::{Act, Ledger},
    store::{self, Connection, Store, audit::StoredRevision},
};

const EVENTS_PER_READ: i64 = 1000;

/// `Err` is the first thing that was altered.
type Verdict<T = ()> = std::result::Result<T, String>;

/// What the log says that the tables hold.
#[derive(Default)]
struct Expected {
    revisions: BTreeMap<(i64, i64), (api::Event, RevisionSaved)>,
    skills: BTreeMap<i64, ExpectedSkill>,
    redacted: HashSet<Digest>,
    access: access::Access,
}

struct ExpectedSkill {
    id: SkillId,
    tool: String,
    owner: String,
    latest: u32,
    ledger: Ledger,
}

impl Registry {
    pub async fn verify(&self, actor: &Actor, query: &VerifyQuery) -> Result<Verification> {
        self.catalog.load().admin(actor, "verify the history")?;
        verify_store(&self.store, query).await
    }
}

pub(super) async fn verify_store(store: &Store, query: &VerifyQuery) -> Result<Verification> {
    let (mut snapshot, mut report) = (store.snapshot().await?, Verification::default());
    let verdict = check_all(store, &mut snapshot, query.checkpoint, &mut report).await?;
    Ok(Verification { intact: verdict.is_ok(), checkpoint: verdict.clone().ok(), problem: verdict.err(), ..report })
}

async fn check_all(
    store: &Store,
    connection: &mut Connection,
    kept: Option<Checkpoint>,
    report: &mut Verification,
) -> Result<Verdict<Checkpoint>> {
    let mut expected = Expected::default();
    let end = match check_log(connection, kept, &mut expected, report).await? {
        Ok(end) => end,
        altered => return Ok(altered),
    };
    let mut files = HashMap::new();
    let verdict = check_revisions(connection, &mut expected, &mut files, report).await?;
    let verdict = verdict.and(check_skills(connection, &mut expected).await?);
    let verdict = verdict.and(expected.access.check(connection).await?);
    let (intact, altered) = store::audit::files(store, connection).await?;
    let listed = store::audit::redactions(connection).await?;
    let guards = match store::append_only::is_in_force(store, connection).await? {
        true => Ok(end),
        false => {
            Err("a trigger that keeps history from being changed is gone. Restart the server to put it back.".into())
        }
    };
    (report.files, report.redacted_files) = (intact.len() as u64, expected.redacted.len() as u64);
    Ok(verdict.and_then(|()| check_files(&expected, files, (&intact, &altered), listed)).and(guards))
}

async fn check_log(
    connection: &mut Connection,
    kept: Option<Checkpoint>,
    expected: &mut Expected,
    report: &mut Verification,
) -> Result<Verdict<Checkpoint>> {
    let (mut end, mut after) = (Checkpoint { number: 0, hash: Digest::from([0; 32]) }, i64::MIN);
    let mut size = EVENTS_PER_READ;
    loop {
        let page = match store::events::page(connection, &EventQuery { after, ..Default::default() }, None, size).await
        {
            Ok(page) => page,
            // One value that the driver cannot take fails its whole page.
            Err(_) if std::mem::replace(&mut size, 1) > 1 => continue,
            Err(error) => vec![Err(error)],
        };
        if page.is_empty() {
            break;
        }
        for event in page {
            let number = end.number + 1;
            let problem = match event {
                Err(error) => format!("event {number} cannot be read: {error}"),
                Ok(event) if event.number < number => format!("event {} was put before the first", event.number),
                Ok(event) if event.number > number => {
                    format!("event {number} is missing: the next is {}", event.number)
                }
                Ok(event) if store::events::link(end.hash, &event) != event.hash => {
                    format!("event {number} was altered: it does not match its hash")
                }
                Ok(event) if kept.is_some_and(|kept| kept.number == number && kept.hash != event.hash) => format!(
                    "the log was rewritten at or before event {number}, or the checkpoint is another registry's: their hashes differ"
                ),
                Ok(event) => {
                    (end, after, report.events) = (Checkpoint { number, hash: event.hash }, number, report.events + 1);
                    match expected.take_in(event) {
                        Some(()) => continue,
                        None => format!("event {number} was altered: it is none that Skillyard writes"),
                    }
                }
            };
            return Ok(Err(problem));
        }
    }
    let last = end.number;
    Ok(match (store::audit::head(connection).await?, kept) {
        (Some((head, _)), _) if head > last => {
            Err(format!("event {} is missing: the log should end at {head}", last + 1))
        }
        (_, Some(kept)) if kept.number > last => Err(format!(
            "the log was shortened: it ends at event {last}, and the checkpoint is of event {}",
            kept.number
        )),
        (head, _) if head != Some((last, end.hash)) => {
            Err(format!("event {last}, the last, is not the one that the log's head names"))
        }
        _ => Ok(end),
    })
}

impl Expected {
    fn take_in(&mut self, mut event: api::Event) -> Option<()> {
        let (key, body) = (event.subject_id, std::mem::take(&mut event.body));
        if event.subject == Table::Release.as_str() {
            self.skills.get_mut(&key)?.ledger.apply(&serde_json::from_str::<Act>(&body).ok()?, event.at);
        } else if event.subject == Table::Redaction.as_str() {
            self.redacted.insert(serde_json::from_str::<FileRedacted>(&body).ok()?.digest);
        } else if event.subject == Table::Skill.as_str() {
            match serde_json::from_str(&body).ok()? {
                SkillEvent::RevisionSaved(saved) => {
                    let (id, tool, owner) = (saved.skill.clone(), saved.tool.clone(), event.actor.clone());
                    let skill = self.skills.entry(key).or_insert(ExpectedSkill {
                        id,
                        tool,
                        owner,
                        latest: 0,
                        ledger: Ledger::default(),
                    });
                    (skill.id, skill.latest) = (saved.skill.clone(), saved.revision);
                    self.revisions.insert((key, saved.revision.into()), (event, saved));
                }
                SkillEvent::OwnerChanged { owner, .. } => self.skills.get_mut(&key)?.owner = owner.to_string(),
                SkillEvent::Renamed { .. } => {}
            }
        } else if Table::IN_CATALOG.iter().any(|table| event.subject == table.as_str()) {
            self.access.take_in(key, serde_json::from_str(&body).ok()?);
        }
        Some(())
    }

    fn name(&self, (skill, number): (i64, i64)) -> String {
        let id = self.skills.get(&skill).map_or(format!("the skill with id {skill}"), |skill| skill.id.to_string());
        format!("revision {number} of {id}")
    }
}

/// By digest, the first revision that holds a file, and where.
type Holders = HashMap<Digest, ((i64, i64), SkillPath)>;

async fn check_revisions(
    connection: &mut Connection,
    expected: &mut Expected,
    files: &mut Holders,
    report: &mut Verification,
) -> Result<Verdict> {
    let problem = store::audit::revisions(connection, |key, stored| {
        let Some((event, saved)) = expected.revisions.remove(&key) else {
            return Some(format!("{} is stored, but no event records it", expected.name(key)));
        };
        let difference = match &stored {
            Ok(stored) => difference(stored, &event, &saved, &expected.redacted),
            Err(_) => Some("its author, its list of files or another of its columns cannot be read".into()),
        };
        for (path, digest) in stored.map(|stored| stored.files).unwrap_or_default() {
            files.entry(digest).or_insert((key, path));
        }
        report.revisions += u64::from(difference.is_none());
        difference.map(|what| format!("{} differs from event {}: {what}", expected.name(key), event.number))
    })
    .await?;
    let missing = expected.revisions.first_key_value();
    let missing =
        missing.map(|(&key, (event, _))| format!("{}, from event {}, is missing", expected.name(key), event.number));
    Ok(problem.or(missing).map_or(Ok(()), Err))
}

fn difference(
    stored: &StoredRevision,
    event: &api::Event,
    saved: &RevisionSaved,
    redacted: &HashSet<Digest>,
) -> Option<String> {
    let (stamp, by) = (&stored.stamp, &stored.stamp.by);
    if by.author.as_str() != event.actor {
        return Some(format!("its author is {}, and was {}", by.author, event.actor));
    }
    let is_redacted = stored.files.iter().any(|(path, digest)| path.is_skill_md() && redacted.contains(digest));
    let checks = [
        ("client", (&by.client, by.client_verified) == (&event.client, event.client_verified)),
        ("route", (stamp.route, stamp.restored_from) == (saved.route, saved.restored_from)),
        ("AI-written mark", stamp.ai_written == saved.ai_written),
        ("message", stamp.message == saved.message),
        ("time", stamp.created_at == event.at),
        ("name", stored.name == saved.skill.name.as_str()),
        ("digest", stamp.digest == saved.digest),
        ("list of files", stored.listing == saved.seals.listing),
        (
            "frontmatter or list of repairs",
            stored.notes_are_of && stored.notes.map_or(is_redacted, |notes| notes == saved.seals.notes),
        ),
    ];
    checks.iter().find(|(_, agrees)| !agrees).map(|(what, _)| format!("its {what} was altered"))
}

async fn check_skills(connection: &mut Connection, expected: &mut Expected) -> Result<Verdict> {
    let mut seen = HashSet::new();
    for (key, stored) in store::audit::skills(connection).await? {
        let Some(skill) = expected.skills.get(&key) else {
            return Ok(Err(format!("the skill with id {key} is stored, but no event records it")));
        };
        let altered = match stored {
            Err(_) => Some("row"),
            Ok((row, columns_agree)) => {
                let checks = [
                    ("name", row.skill_id() == skill.id && row.tool.as_str() == skill.tool),
                    ("owner", row.owner.as_str() == skill.owner),
                    ("latest revision", row.latest == skill.latest),
                    ("record of what is served", row.ledger == skill.ledger && columns_agree),
                ];
                checks.iter().find(|(_, agrees)| !agrees).map(|&(what, _)| what)
            }
        };
        if let Some(what) = altered {
            return Ok(Err(format!("the skill {} differs from the log: its {what} was altered", skill.id)));
        }
        seen.insert(key);
    }
    let missing = expected.skills.iter().find(|(key, _)| !seen.contains(key));
    Ok(missing.map_or(Ok(()), |(_, skill)| Err(format!("the skill {} is missing, or its row was altered", skill.id))))
}

fn check_files(
    expected: &Expected,
    holders: Holders,
    (intact, altered): (&HashSet<Digest>, &HashSet<String>),
    listed_as_redacted: HashSet<String>,
) -> Verdict {
    let is_wrong = |digest: &Digest| {
        intact.contains(digest) == expected.redacted.contains(digest)
            || !altered.is_empty() && altered.contains(&digest.to_string())
    };
    if let Some((digest, (key, path))) =
        holders.iter().filter(|(digest, _)| is_wrong(digest)).min_by_key(|&(_, place)| place)
    {
        let what = match () {
            () if expected.redacted.contains(digest) => "was redacted, and is stored again",
            () if altered.contains(&digest.to_string()) => "was altered: its bytes do not match its digest",
            () => "is missing, and no event redacts it",
        };
        return Err(format!("the file {path} in {} {what} ({digest})", expected.name(*key)));
    }
    if let Some(key) = altered.iter().min() {
        return Err(format!("the stored file {key:?}, which no revision holds, does not match its digest"));
    }
    let recorded: HashSet<_> = expected.redacted.iter().map(Digest::to_string).collect();
    let stray = recorded.symmetric_difference(&listed_as_redacted).min();
    stray.map_or(Ok(()), |key| Err(format!("the list of redactions differs from the log, at {key:?}")))
}
