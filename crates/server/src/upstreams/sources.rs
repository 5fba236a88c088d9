//! Sets a source up once it has answered, and carries out its updates.

use skillyard_api::{Mirrored, NewSource, Source, SourceKind, SourceSettings, SourceUpdate, UpdateOptions};
use skillyard_fetch::GitLocation;
use skillyard_format::{CollectionName, limits::MIB};
use skillyard_registry::{Actor, Address, Error, Fetched, Update};

use super::Upstreams;

const DEFAULT_MINUTES: u32 = 60;
/// What is held in memory, and saved, at once.
pub(super) const BATCH_BYTES: u64 = 64 * MIB;

/// An update under way.
pub(super) struct Run<'a> {
    upstreams: &'a Upstreams,
    pub(super) update: Update,
    skills: Vec<Mirrored>,
    pub(super) files_read: usize,
}

impl Run<'_> {
    pub(super) async fn take_in(&mut self, fetched: Fetched) -> Result<(), Error> {
        self.skills.extend(self.upstreams.registry.take_in(&mut self.update, fetched).await?);
        Ok(())
    }
}

/// Takes the next few from the front, and at least one.
pub(super) fn next_batch<T>(waiting: &mut Vec<T>, size: impl Fn(&T) -> u64) -> Vec<T> {
    let mut bytes = 0;
    let fitting = waiting.iter().take_while(|item| (bytes < BATCH_BYTES, bytes += size(item)).0).count();
    waiting.drain(..fitting).collect()
}

impl Upstreams {
    pub(crate) async fn set_source(
        &self,
        actor: &Actor,
        collection: &CollectionName,
        new: NewSource,
    ) -> Result<Source, Error> {
        let location = GitLocation::parse(new.url.trim());
        let address = Address::parse(&location.url, new.credential.as_deref())?;
        let address = self.registry.source_address(actor, collection, address).await?;
        let (reference, folder) =
            (new.reference.filter(|it| !it.is_empty()).or(location.reference), new.folder.unwrap_or(location.folder));
        let is_surely_git = reference.is_some()
            || !folder.is_empty()
            || address.url.scheme() == "file"
            || address.url.path().ends_with(".git");
        if is_surely_git && new.kind == Some(SourceKind::Mcp) {
            return Err(Error::Invalid("only a git repository has a ref, a folder or a path on the server".into()));
        }
        let kinds = new
            .kind
            .or(is_surely_git.then_some(SourceKind::Git))
            .map_or(vec![SourceKind::Mcp, SourceKind::Git], |it| vec![it]);
        let (url, minutes, mut causes) = (address.shown().into(), new.minutes.unwrap_or(DEFAULT_MINUTES), Vec::new());
        let mut settings =
            SourceSettings { url, kind: SourceKind::Git, reference, folder: folder.trim_matches('/').into(), minutes };
        for kind in kinds {
            settings.kind = kind;
            let (what, answer) = match kind {
                SourceKind::Git => ("a git repository", self.try_repository(&address, &mut settings).await),
                SourceKind::Mcp => ("a skills server", self.try_skills_server(&address).await),
            };
            match answer {
                Ok(()) => return self.registry.set_source(actor, collection, &address, settings).await,
                Err(cause) if cause.contains("--allow-private") => return Err(Error::Invalid(cause)),
                Err(cause) => causes.push(format!("As {what}: {cause}")),
            }
        }
        Err(Error::Invalid(format!("cannot follow {}.\n{}", settings.url, causes.join("\n"))))
    }

    pub(crate) async fn update_source(
        &self,
        actor: &Actor,
        collection: &CollectionName,
        options: &UpdateOptions,
    ) -> Result<SourceUpdate, Error> {
        self.registry.check_upload(actor, collection)?;
        let _turn = self.updates.acquire().await;
        let update = self.registry.begin_update(actor, collection, options).await?;
        let mut run = Run { upstreams: self, update, skills: Vec::new(), files_read: 0 };
        let outcome = match (self.registry.address_for(&run.update), run.update.settings().kind) {
            (Ok(address), SourceKind::Git) => self.follow_repository(&mut run, &address).await.map(Some),
            (Ok(address), SourceKind::Mcp) => self.follow_skills_server(&mut run, &address).await.map(|()| None),
            (Err(error), _) => Err(error),
        };
        let cause = outcome.as_ref().map_err(|error| match error {
            Error::Refused(cause) => cause.as_str(),
            _ => "the registry could not save it. Its log has the cause.",
        });
        self.registry.end_update(run.update, cause.cloned()).await?;
        outcome?;
        Ok(SourceUpdate {
            skills: run.skills,
            files_read: run.files_read,
            source: self.registry.source(actor, collection).await?,
        })
    }
}
