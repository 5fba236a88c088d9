//! One update of a source: the registry says what it knows, the server fetches the rest, and the registry takes it in.

mod intake;
mod moves;
mod reconcile;

use std::collections::{HashMap, HashSet};

use skillyard_api::{MirrorStatus, SourceSettings, UpdateOptions};
use skillyard_format::{CollectionName, Digest, import::Prepared};

use crate::{
    Actor, Address, Error, Registry, Result,
    store::{self, sources::SourceRow},
};

const ERROR_CHARS: usize = 1000;

/// An update that has begun. Only someone with `read` and `author` gets one.
pub struct Update {
    actor: Actor,
    collection: CollectionName,
    row: SourceRow,
    options: UpdateOptions,
    /// The fingerprint of each upstream skill that needs no reading while it has that.
    settled: HashMap<String, Digest>,
    followed: HashSet<String>,
    is_all_settled: bool,
}

/// An upstream skill, by what its listing says.
pub struct Listed {
    pub path: String,
    /// Changes with its files, and not with its place.
    pub fingerprint: Digest,
}

#[derive(Default)]
pub struct Fetched {
    pub commit: Option<String>,
    /// Every path that the upstream has, with its fingerprint.
    pub present: HashMap<String, Digest>,
    /// Each with the reason if it is no valid skill.
    pub arrived: Vec<(Listed, std::result::Result<Prepared, String>)>,
}

impl Update {
    pub fn settings(&self) -> &SourceSettings {
        &self.row.setup.settings
    }

    /// The commit at which there is nothing to do.
    pub fn settled_commit(&self) -> Option<&str> {
        self.row.commit.as_deref().filter(|_| self.is_all_settled)
    }

    /// The paths that count, and the skills among them that must be read. Identical copies count once.
    pub fn choose<T>(&self, mut skills: Vec<(Listed, T)>) -> (HashMap<String, Digest>, Vec<(Listed, T)>) {
        let mut seen = HashSet::new();
        skills.sort_by_key(|(it, _)| !self.followed.contains(&it.path));
        skills.retain(|(it, _)| seen.insert(it.fingerprint) || self.followed.contains(&it.path));
        let present = skills.iter().map(|(it, _)| (it.path.clone(), it.fingerprint)).collect();
        skills.retain(|(it, _)| self.settled.get(&it.path) != Some(&it.fingerprint));
        (present, skills)
    }
}

impl Registry {
    pub async fn begin_update(
        &self,
        actor: &Actor,
        collection: &CollectionName,
        options: &UpdateOptions,
    ) -> Result<Update> {
        let (catalog, mut connection) = (self.catalog.load_full(), self.store.reader().await?);
        // A conflict quotes the drafts.
        let may = actor
            .check_may_write()
            .and(catalog.may_author(actor, collection))
            .and(catalog.may_read(actor, collection))?;
        let row = crate::use_cases::sources::find(&mut connection, may.collection.id, collection).await?;
        let mirrors = store::sources::mirrors(&mut connection, row.collection).await?;
        let in_conflict = mirrors.iter().filter(|it| it.outcome.status == MirrorStatus::Conflict).map(|it| it.skill);
        let in_conflict = store::skills::by_ids(&mut connection, &Vec::from_iter(in_conflict)).await?;
        match (&options.skill, options.take) {
            (None, None) => {}
            (Some(name), Some(_)) if in_conflict.iter().any(|skill| skill.name == *name) => {}
            (Some(name), Some(_)) => return Err(Error::Refused(format!("{collection}/{name} is not in conflict"))),
            _ => return Err(Error::Invalid("to settle a conflict, name both the skill and the side to take".into())),
        }
        let in_conflict: HashMap<_, _> = in_conflict.iter().map(|skill| (skill.id, skill)).collect();
        let (mut settled, mut is_all_settled) = (HashMap::new(), true);
        for mirror in mirrors.iter().filter(|it| it.outcome.status != MirrorStatus::Deleted) {
            // An edit here may have ended a conflict.
            let own = in_conflict.get(&mirror.skill);
            let is_open = own.is_some_and(|it| {
                Some(it.latest) != mirror.outcome.revision || Some(&it.name) == options.skill.as_ref()
            });
            match is_open || options.retry && mirror.outcome.status == MirrorStatus::Refused {
                true => is_all_settled = false,
                false => drop(settled.insert(mirror.outcome.path.clone(), mirror.fingerprint)),
            }
        }
        let followed = mirrors.into_iter().filter(|it| it.skill != 0).map(|it| it.outcome.path).collect();
        let (actor, collection, options) = (actor.clone(), collection.clone(), options.clone());
        Ok(Update { actor, collection, row, options, settled, followed, is_all_settled })
    }

    pub fn address_for(&self, update: &Update) -> Result<Address> {
        self.vault.unlock(&update.row.setup.address)
    }

    /// Keeps the commit that was taken in whole, or why the update failed.
    pub async fn end_update(&self, update: Update, outcome: std::result::Result<Option<String>, &str>) -> Result<()> {
        let mut row = SourceRow { checked_at: Some((self.clock)()), error: None, ..update.row };
        match outcome {
            Ok(commit) => row.commit = commit,
            Err(cause) => row.error = Some(cause.replace('\0', "").chars().take(ERROR_CHARS).collect()),
        }
        store::sources::note_check(&self.store, &row).await
    }

    /// A source whose time has come, and whom its drafts are by. No other node gets the same one.
    pub async fn claim_due_source(&self) -> Result<Option<(Actor, CollectionName)>> {
        let (catalog, now) = (self.catalog.load_full(), (self.clock)());
        let sources = store::sources::all(&mut *self.store.reader().await?).await?;
        for row in sources.iter().filter(|row| row.due_at <= now.as_millisecond()) {
            if let Some(collection) = catalog.collections.values().find(|it| it.id == row.collection)
                && store::sources::claim(&self.store, row, now).await?
            {
                // It must not stop when the admin who set it up leaves.
                let admins = catalog.users.values().filter(|user| user.admin && !user.disabled).map(|user| &user.name);
                let user = admins.min_by_key(|&name| (*name != row.setup.by, name)).unwrap_or(&row.setup.by).clone();
                return Ok(Some((Actor { user, ..self.operator() }, collection.name().clone())));
            }
        }
        Ok(None)
    }
}
