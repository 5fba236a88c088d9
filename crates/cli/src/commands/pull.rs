use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail, ensure};
use rayon::prelude::*;
use serde::Serialize;
use skillyard_api::{
    ArchiveFormat, Client, ClientError, ErrorBody, ErrorCode, ExportQuery, RevisionQuery, Skill, SkillQuery,
};
use skillyard_format::{
    Digest, Files, SkillId, SkillPath,
    archive::read_export,
    merge::{Merged, merge},
    source::Source,
};

use super::{skills, sync};
use crate::{
    Context, Outcome,
    base::{Base, digest_of, download},
    disk, failure_if, progress,
    target::Target,
};

/// Past this many skills, listing their collections is quicker than asking for each.
const MANY: usize = 50;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// [default: the skills that were pulled into DIR before]
    #[arg(value_name = "C[/NAME]")]
    target: Option<Target>,
    /// Each skill gets a folder of its own in it
    #[arg(default_value = ".")]
    dir: PathBuf,
}

#[derive(Serialize)]
struct Pulled {
    skill: SkillId,
    path: String,
    revision: u32,
    /// `created`, `updated`, `merged`, `unchanged`, `conflict` or `refused`.
    status: &'static str,
    conflicts: Vec<SkillPath>,
    error: Option<String>,
}

impl Pulled {
    fn new(skill: &SkillId, folder: &Path, revision: u32, outcome: Result<(&'static str, Vec<SkillPath>)>) -> Self {
        let (status, conflicts, error) = match outcome {
            Ok((status, conflicts)) => (status, conflicts, None),
            Err(error) => ("refused", Vec::new(), Some(format!("{error:#}"))),
        };
        Self { skill: skill.clone(), path: folder.to_string_lossy().into(), revision, status, conflicts, error }
    }
}

/// A skill's latest revision, and the folder that should get it.
struct Wanted {
    id: SkillId,
    revision: u32,
    digest: Digest,
    folder: PathBuf,
}

pub(crate) fn run(cx: &Context, args: Args) -> Outcome {
    let client = cx.connection.client()?;
    let (wanted, mut skills) = wanted(&client, &args)?;
    let (bar, synced) =
        (progress::bar("Pulling", wanted.len()), sync::synced(wanted.iter().map(|it| it.folder.as_path())));
    let pull = |wanted: &Wanted, files| {
        bar.inc(1);
        let outcome = match synced.contains(&wanted.folder) {
            true => Err(anyhow!("`sync` keeps this folder at the release, for a client. Pull into another one.")),
            false => pull(&client, wanted, files),
        };
        Pulled::new(&wanted.id, &wanted.folder, wanted.revision, outcome)
    };
    let mut waiting: BTreeMap<_, _> = wanted.iter().map(|it| ((&it.id, &it.folder), it)).collect();
    // One download for all is quicker, unless most are here already.
    if let Some(Target { collection, skill: None }) = &args.target
        && wanted.iter().filter(|it| !it.folder.exists()).count() * 2 > wanted.len()
    {
        let by_name: HashMap<_, _> = wanted.iter().map(|it| (&it.id.name, it)).collect();
        let query = ExportQuery { skill: None, revision: None, format: Some(ArchiveFormat::Tar) };
        // What it does not bring is asked for by itself, with an error of its own.
        let _ = read_export(client.export(collection, &query)?, |name, files| -> Result<()> {
            if let Some(&it) = by_name.get(&name).filter(|it| digest_of(&files) == Some(it.digest)) {
                skills.extend(waiting.remove(&(&it.id, &it.folder)).map(|it| pull(it, Some(files))));
            }
            Ok(())
        });
    }
    skills.par_extend(waiting.into_par_iter().map(|(_, it)| pull(it, None)));
    skills.sort_by(|a, b| a.path.cmp(&b.path));
    drop(bar);
    cx.out.result(&serde_json::json!({"skills": skills}), |_| {
        for pulled in &skills {
            cx.out.status(pulled.status, format_args!("{}, revision {}, in {}", pulled.skill, pulled.revision, pulled.path));
            pulled.error.iter().for_each(|error| cx.out.detail(error));
            for path in &pulled.conflicts {
                cx.out.detail(format_args!("{path}: both versions are there, between markers or as {path}.theirs (empty if they removed it). Keep what you want, then push."));
            }
        }
        if skills.is_empty() {
            cx.out.line("The collection has no skills.");
        }
    });
    failure_if(skills.iter().any(|pulled| matches!(pulled.status, "conflict" | "refused")))
}

/// With the refusals of those that were pulled before, and cannot be had now.
fn wanted(client: &Client, args: &Args) -> Result<(Vec<Wanted>, Vec<Pulled>)> {
    let at = |skill: &Skill, folder: Option<&Path>| Wanted {
        folder: folder.map_or_else(|| args.dir.join(skill.name.as_str()), Path::to_owned),
        id: skill.id(),
        revision: skill.latest_revision,
        digest: skill.latest_digest,
    };
    let one = |id: &SkillId| client.skill(id, &RevisionQuery::default()).map(|it| it.skill);
    let all = |collection| skills::all(client, SkillQuery { collection: Some(collection), ..Default::default() });
    let (mut wanted, mut refused) = (Vec::new(), Vec::new());
    match args.target.clone() {
        Some(Target { collection, skill: None }) => wanted.extend(all(collection)?.iter().map(|skill| at(skill, None))),
        Some(Target { collection, skill: Some(name) }) => {
            let id = SkillId { collection, name };
            let is_its_folder = Base::read(&args.dir)?.is_some_and(|base| base.skill == id);
            wanted.push(at(&one(&id)?, is_its_folder.then_some(&args.dir)));
        }
        None => {
            let pulled = pulled_before(&args.dir)?;
            ensure!(
                !pulled.is_empty(),
                "nothing was pulled into {} before. Name what to pull: `skillyard pull C[/NAME]`.",
                args.dir.display()
            );
            let collections =
                pulled.iter().filter(|_| pulled.len() > MANY).map(|(base, _)| base.skill.collection.clone());
            let listed = BTreeSet::from_iter(collections).into_iter().flat_map(|it| all(it).unwrap_or_default());
            let listed: HashMap<_, _> = listed.map(|skill| (skill.id(), skill)).collect();
            for (Base { skill: id, revision, .. }, folder) in &pulled {
                match listed.get(id).cloned().map_or_else(|| one(id), Ok) {
                    Ok(skill) => wanted.push(at(&skill, Some(folder))),
                    Err(
                        error @ ClientError::Refused(ErrorBody {
                            code: ErrorCode::NotFound | ErrorCode::Forbidden | ErrorCode::Conflict,
                            ..
                        }),
                    ) => {
                        refused.push(Pulled::new(id, folder, *revision, Err(error.into())));
                    }
                    Err(error) => return Err(error.into()),
                }
            }
        }
    }
    Ok((wanted, refused))
}

fn pulled_before(dir: &Path) -> Result<Vec<(Base, PathBuf)>> {
    let candidates = Source::open(dir)?.find_skills().map(|found| found.candidates).unwrap_or_default();
    let folders = candidates.iter().map(|candidate| disk::folder_of(dir, candidate));
    folders.filter_map(|folder| Base::read(&folder).map(|base| base.map(|base| (base, folder))).transpose()).collect()
}

/// `at_hand` are the revision's files, if they have come already.
fn pull(
    client: &Client,
    Wanted { id, revision, digest, folder }: &Wanted,
    at_hand: Option<Files>,
) -> Result<(&'static str, Vec<SkillPath>)> {
    let latest = || at_hand.map_or_else(|| download(client, id, *revision), Ok);
    let local = disk::read(folder)?;
    let (status, before, Merged { files, conflicts }, theirs) = match (local, Base::read(folder)?) {
        (Some(_), Some(base)) if base.skill != *id => bail!("the folder holds {}. Pull into another one.", base.skill),
        (Some(local), Some(base)) => {
            let local = base.completed(local);
            base.unresolved(&local)?;
            if base.digest == *digest {
                return Ok(("unchanged", Vec::new()));
            }
            let theirs = latest()?;
            let is_edited = digest_of(&local) != Some(base.digest);
            let common = if is_edited { download(client, id, base.revision)? } else { local.clone() };
            // A revision with a redacted file comes with a placeholder for it, and so with another digest.
            let recorded = || {
                client.skill(id, &RevisionQuery { revision: Some(base.revision) }).map(|it| it.revision.record.digest)
            };
            ensure!(
                digest_of(&common) == Some(base.digest) || recorded()? == base.digest,
                "the folder was pulled from another server, so its edits cannot be merged. Pull into a new one."
            );
            let merged = merge(&common, &local, &theirs);
            (if is_edited { "merged" } else { "updated" }, local, merged, theirs)
        }
        (Some(local), None) => {
            ensure!(
                digest_of(&local) == Some(*digest),
                "the folder holds other files, and was not pulled. Move it away, or pull into another one."
            );
            ("unchanged", local.clone(), Merged { files: local.clone(), conflicts: Vec::new() }, local)
        }
        (None, _) => {
            let theirs = latest()?;
            ("created", Default::default(), Merged { files: theirs.clone(), conflicts: Vec::new() }, theirs)
        }
    };
    // The files come first. If the base moved first and this were cut short, a push would undo the colleague's edit.
    disk::write(folder, &before, &files)?;
    let mut base = Base::new(id.clone(), *revision, &theirs)?;
    base.conflicts = conflicts;
    base.write(folder)?;
    Ok((if base.conflicts.is_empty() { status } else { "conflict" }, base.conflicts))
}
