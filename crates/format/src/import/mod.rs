//! From the folders found in a source to valid skills with names of their own.

mod batches;
mod names;

pub use batches::{batches, rivals};
pub use names::{Known, names_to_look_up, settle_names};

use crate::{
    Bundle, Files, Problem, SkillName,
    lint::{Finding, dangers},
    repair::{Repaired, repair},
    source::Candidate,
};

/// A valid skill on its way into a collection.
#[derive(Debug, Clone)]
pub struct Prepared {
    /// The skill's folder in the source.
    pub source: String,
    /// The same path, starting with the source's own name.
    pub origin: String,
    /// The name that the skill asks for. The bundle's differs if another skill asks for it too.
    pub claimed: SkillName,
    pub bundle: Bundle,
    pub repairs: Vec<String>,
    pub originals: Files,
    /// Secrets and hidden characters.
    pub dangers: Vec<Finding>,
    /// The other folders of the source that hold the very same skill.
    pub copies: Vec<String>,
}

pub fn prepare(candidate: &Candidate) -> Result<Prepared, Problem> {
    let upload = candidate.load()?;
    let Repaired { bundle, repairs, originals } = repair(upload.files, candidate.folder())?;
    Ok(Prepared {
        source: candidate.source.clone(),
        origin: candidate.origin.clone(),
        claimed: bundle.name().clone(),
        dangers: dangers(bundle.files()),
        bundle,
        repairs: [upload.repairs, repairs].concat(),
        originals,
        copies: Vec::new(),
    })
}
