use std::path::Path;

use skillyard_api::{MirrorStatus, Mirrored, NewSource, Side, Source, SourceKind, SourceUpdate, UpdateOptions};
use skillyard_format::{CollectionName, SkillId};

use crate::{
    Context, DONE, Outcome,
    credential::Credential,
    failure_if,
    output::{Output, counted, minute},
    progress,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a collection follow a git repository or a skills server. It is created if it is missing
    Set {
        #[arg(value_name = "C")]
        collection: CollectionName,
        /// An http or https URL, or a path on the server. A repository's may end in #REF or #REF:FOLDER
        url: String,
        /// A branch, tag or commit [default: the default branch]
        #[arg(long = "ref", value_name = "REF")]
        reference: Option<String>,
        /// The folder of the repository to follow
        #[arg(long, visible_alias = "subfolder")]
        folder: Option<String>,
        /// [default: found out by asking it]
        #[arg(long, value_name = "git|mcp")]
        kind: Option<SourceKind>,
        /// Minutes between updates; 0 for only when asked [default: 60]
        #[arg(long, value_name = "MINUTES")]
        every: Option<u32>,
        #[command(flatten)]
        credential: Credential,
    },
    /// Save what has changed upstream as drafts
    Update {
        #[arg(value_name = "C")]
        collection: CollectionName,
        /// Read what was refused again, although it has not changed
        #[arg(long)]
        retry: bool,
    },
    /// Settle a conflict by taking one side whole. To combine the two, edit the skill and take local
    Resolve {
        #[arg(value_name = "C/NAME")]
        skill: SkillId,
        #[arg(long, value_name = "upstream|local")]
        take: Side,
    },
    /// Show a source, with its conflicts and what was deleted upstream
    Show {
        #[arg(value_name = "C")]
        collection: CollectionName,
    },
    /// List the sources
    List,
    /// Stop following. The skills stay
    Remove {
        #[arg(value_name = "C")]
        collection: CollectionName,
    },
}

pub(crate) fn run(cx: &Context, command: Command) -> Outcome {
    let (client, out) = (cx.connection.client()?, &cx.out);
    let update = |collection: &CollectionName, options: UpdateOptions| {
        let update = (progress::spinner("Fetching"), client.update_source(collection, &options)?).1;
        out.result(&update, |update| report(out, update));
        let is_open = |it: &Mirrored| matches!(it.status, MirrorStatus::Conflict | MirrorStatus::Refused);
        failure_if(update.skills.iter().any(is_open))
    };
    match command {
        Command::Set { collection, mut url, reference, folder, kind, every, credential } => {
            if !url.contains("://") && Path::new(&url).exists() {
                url = std::path::absolute(url)?.to_string_lossy().into();
            }
            let new = NewSource { url, kind, reference, folder, credential: credential.read()?, minutes: every };
            let source = (progress::spinner("Asking it"), client.set_source(&collection, &new)?).1;
            out.result(&source, |source| {
                describe(out, source);
                out.hint(format_args!("To fetch its skills now, as drafts: `skillyard source update {collection}`."));
            });
        }
        Command::Update { collection, retry } => {
            return update(&collection, UpdateOptions { retry, ..Default::default() });
        }
        Command::Resolve { skill, take } => {
            return update(
                &skill.collection,
                UpdateOptions { skill: Some(skill.name), take: Some(take), retry: false },
            );
        }
        Command::Show { collection } => out.result(&client.source(&collection)?, |source| describe(out, source)),
        Command::List => out.result(&client.sources()?, |list| {
            let row = |it: &Source| {
                [it.collection.to_string(), it.settings.to_string(), it.attention.len().to_string(), state(it)]
            };
            out.table(["COLLECTION", "FOLLOWS", "TO LOOK AT", "STATE"], list.sources.iter().map(row));
        }),
        Command::Remove { collection } => {
            client.remove_source(&collection)?;
            out.result(&serde_json::json!({"removed": collection}), |_| {
                out.line(format_args!("{collection} follows nothing now."))
            });
        }
    }
    DONE
}

fn state(source: &Source) -> String {
    match (source.checked_at, &source.error) {
        (Some(at), Some(cause)) => format!("failed {}: {cause}", minute(at)),
        (Some(at), None) => format!("checked {}", minute(at)),
        (None, _) => "not fetched yet".into(),
    }
}

fn describe(out: &Output, source: &Source) {
    let Source { collection, settings, .. } = source;
    let schedule = if settings.minutes == 0 {
        "when asked".into()
    } else {
        format!("every {}", counted(settings.minutes as usize, "minute"))
    };
    let credential = if source.has_credential { ", with a credential" } else { "" };
    out.line(format_args!("{collection} follows {settings} ({}{credential}), {schedule}.", settings.kind));
    let commit = source.commit.as_ref().map(|commit| format!(" at commit {commit:.12}")).unwrap_or_default();
    out.lines(&format!("{}{commit}; {}", counted(source.skills, "skill"), state(source)));
    source.attention.iter().for_each(|skill| line(out, collection, skill));
}

fn line(out: &Output, collection: &CollectionName, skill: &Mirrored) {
    let id = skill.name.as_ref().map_or(skill.path.clone(), |name| format!("{collection}/{name}"));
    let revision =
        skill.revision.filter(|_| !skill.status.needs_attention()).map(|number| format!("revision {number}"));
    let deleted = || format!("gone upstream, and still here. To stop serving it: `skillyard withdraw {id}`");
    out.status(
        skill.status.as_str(),
        format_args!("{id}: {}", skill.error.clone().or(revision).unwrap_or_else(deleted)),
    );
    for conflict in &skill.conflicts {
        out.detail(format_args!("{}:{}", conflict.path, conflict.line));
        conflict.text.lines().for_each(|text| out.detail(format_args!("  {text}")));
    }
    if skill.status == MirrorStatus::Conflict {
        out.detail(format_args!(
            "Edit it until the two agree, or run `skillyard source resolve {id} --take upstream|local`."
        ));
    }
}

fn report(out: &Output, SourceUpdate { skills, source, .. }: &SourceUpdate) {
    let collection = &source.collection;
    skills.iter().filter(|it| it.status != MirrorStatus::Unchanged).for_each(|skill| line(out, collection, skill));
    let is_saved = |it: &&Mirrored| !it.status.needs_attention() && it.status != MirrorStatus::Unchanged;
    match skills.iter().filter(is_saved).count() {
        0 => out.line(format_args!("No new draft from {}.", source.settings)),
        saved => {
            out.line(format_args!("Saved {} from {}.", counted(saved, "draft"), source.settings));
            out.hint(format_args!(
                "Look at one with `skillyard review show {collection}/NAME`, then `skillyard publish {collection}`."
            ));
        }
    }
    let fresh: std::collections::HashSet<_> = skills.iter().map(|it| &it.path).collect();
    let earlier = source.attention.iter().filter(|old| !fresh.contains(&old.path)).count();
    if earlier > 0 {
        out.hint(format_args!(
            "Still to look at: {}. See `skillyard source show {collection}`.",
            counted(earlier, "skill")
        ));
    }
}
