//! What follows from a new upstream version for the skill here.

use skillyard_api::{Conflict, MirrorStatus, Route, Side};
use skillyard_format::{
    Bundle, Files, Problem, SkillName,
    import::Prepared,
    merge::{Merged, merge},
    repair,
};

use crate::{
    Result, blocking,
    catalog::Catalog,
    store::{self, Connection, skills::SkillRow},
    use_cases::{drafts::redacted_paths, files::files_of, push::described},
};

const CONFLICTS_KEPT: usize = 20;
const CONFLICT_CHARS: usize = 4000;

pub(super) enum Step {
    Nothing,
    /// The upstream's version is saved as it is, as the base of the next merge. Then come these files, if any.
    Save(MirrorStatus, Option<Box<Bundle>>),
    Stop(String, Vec<Conflict>),
}

pub(super) fn named(skill: Prepared, name: &SkillName) -> std::result::Result<Prepared, Problem> {
    Ok(Prepared { bundle: repair::named(skill.bundle, name)?, ..skill })
}

/// A file that an admin has redacted stays out, for as long as the upstream has it.
pub(super) fn without_redacted(mut skill: Prepared, catalog: &Catalog) -> Prepared {
    for path in Vec::from_iter(redacted_paths(&skill, &catalog.redacted).cloned()) {
        let mut files = skill.bundle.files().clone();
        if let Some(bundle) = files.remove(&path).and_then(|_| Bundle::new(files).ok()) {
            skill.originals.remove(&path);
            skill.repairs.push(format!("left out {path}, which an admin has redacted"));
            skill.bundle = bundle;
        }
    }
    skill
}

/// `theirs` already has the skill's name.
pub(super) async fn reconcile(
    connection: &mut Connection,
    catalog: &Catalog,
    skill: &SkillRow,
    theirs: &Bundle,
    take: Option<Side>,
) -> Result<Step> {
    let (digest, update) = (theirs.manifest().digest(), Step::Save(MirrorStatus::Updated, None));
    let stamps = store::revisions::stamps(connection, skill.id, (0, skill.latest)).await?;
    let is_upstreams = |stamp: &&store::revisions::Stamp| {
        stamp.route == Route::Source && stamp.provenance.as_ref().is_some_and(|it| !it.edited)
    };
    let base = stamps.iter().rfind(is_upstreams);
    let imported = || stamps.iter().rfind(|stamp| stamp.digest == digest);
    let base = match base {
        Some(base) if base.digest == digest && take != Some(Side::Upstream) => return Ok(Step::Nothing),
        _ if take == Some(Side::Upstream) || skill.digest == digest => return Ok(update),
        Some(base) if base.digest == skill.digest => return Ok(update),
        base => base.or_else(imported),
    };
    let numbers = [skill.latest].into_iter().chain(base.map(|base| base.number));
    let mut revisions =
        store::revisions::get(connection, &Vec::from_iter(numbers.map(|number| (skill.id, number)))).await?;
    revisions.sort_by_key(|revision| revision.stamp.number);
    let mut sides = files_of(connection, catalog, &Vec::from_iter(&revisions)).await?;
    let (ours, base, theirs) = (sides.pop().unwrap_or_default(), sides.pop(), theirs.clone());
    blocking(move || combined(base, ours, &theirs, take)).await
}

fn combined(base: Option<Files>, ours: Files, theirs: &Bundle, take: Option<Side>) -> Step {
    let stop = |cause: &str, merged: Merged| {
        let cut = |it: Conflict| Conflict { text: it.text.chars().take(CONFLICT_CHARS).collect(), ..it };
        Step::Stop(cause.into(), described(merged).into_iter().take(CONFLICTS_KEPT).map(cut).collect())
    };
    let files = match (take, base) {
        // It stays the team's own.
        (Some(Side::Local), None) => return Step::Nothing,
        (Some(Side::Local), _) => ours,
        (_, None) => {
            let both = merge(&Files::new(), &ours, theirs.files());
            return stop("a skill of this name is here already, and did not come from there", both);
        }
        (_, Some(base)) => {
            // A rename here is no edit, and must not collide with a change on the next line.
            let renamed = Bundle::new(base.clone()).and_then(|it| repair::named(it, theirs.name()));
            let base = renamed.map_or(base, Bundle::into_files);
            let merged = merge(&base, &ours, theirs.files());
            if !merged.conflicts.is_empty() {
                return stop("an edit here and the upstream change the same lines", merged);
            }
            merged.files
        }
    };
    match Bundle::new(files) {
        Ok(bundle) if bundle.files() == theirs.files() => Step::Save(MirrorStatus::Updated, None),
        Ok(bundle) => Step::Save(MirrorStatus::Merged, Some(Box::new(bundle))),
        Err(problem) => Step::Stop(format!("the two edits together are not a valid skill: {problem}"), Vec::new()),
    }
}
