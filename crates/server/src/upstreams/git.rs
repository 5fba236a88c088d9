//! A source that is a git repository.

use skillyard_api::SourceSettings;
use skillyard_fetch::{GitError, GitLocation, Objects, Remote};
use skillyard_format::{
    Digest,
    import::prepare,
    source::{Candidate, SourceError},
};
use skillyard_registry::{Address, Error, Fetched, Listed};
use tokio::task::spawn_blocking;

use super::{
    Upstreams,
    sources::{Run, next_batch},
    with_advice,
};

impl Upstreams {
    async fn at_repository<T: Send + 'static>(
        &self,
        address: &Address,
        settings: &SourceSettings,
        work: impl FnOnce(Remote) -> Result<T, GitError> + Send + 'static,
    ) -> Result<T, String> {
        let location = GitLocation::of(address.url.as_str(), settings.reference.clone(), &settings.folder);
        let (allowed, credential) = (self.allow_private.clone(), address.credential.clone());
        // Taken out, so that no two fetches share it.
        let key = Digest::of(format!("{} {:?} {credential:?}", address.url, settings.reference));
        let (repositories, scratch) = (self.repositories.clone(), self.registry.scratch_folder());
        let fetch = move || {
            let objects = repositories.remove(&key).map_or_else(|| Objects::new_in(&scratch), |(_, kept)| Ok(kept))?;
            let outcome = work(Remote::guarded(&location, &allowed, credential.as_deref(), objects.clone())?)?;
            if objects.is_reusable() {
                repositories.insert(key, objects);
            }
            Ok(outcome)
        };
        let outcome = spawn_blocking(fetch).await;
        outcome.map_err(|error| error.to_string())?.map_err(|error| match error {
            GitError::Address(refused) => with_advice(&refused),
            GitError::TooSlow(seconds) => format!("the repository took more than {seconds} seconds to fetch"),
            other => address.without_secrets(&other.to_string()),
        })
    }

    /// A page's address does not say where a branch with a slash ends, so that is settled here, once.
    pub(super) async fn try_repository(&self, address: &Address, settings: &mut SourceSettings) -> Result<(), String> {
        let open = |remote: Remote| {
            let (source, _, location) = remote.open()?;
            Ok(source.find_skills().map(|_| location)?)
        };
        let GitLocation { reference, folder, .. } = self.at_repository(address, settings, open).await?;
        (settings.reference, settings.folder) = (reference, folder);
        Ok(())
    }

    /// Gives the commit that it has taken in.
    pub(super) async fn follow_repository(&self, run: &mut Run<'_>, address: &Address) -> Result<String, Error> {
        let settled = run.update.settled_commit().map(str::to_owned);
        let fetch = move |remote: Remote| {
            if let Some(settled) = settled
                && remote.is_at(&settled)?
            {
                return Ok((settled, None));
            }
            let (source, commit, _) = remote.open()?;
            match source.find_skills() {
                Err(SourceError::NoSkills { .. }) => Ok((commit, Some(Vec::new()))),
                found => Ok((commit, Some(found?.candidates))),
            }
        };
        let (commit, candidates) =
            self.at_repository(address, run.update.settings(), fetch).await.map_err(Error::Refused)?;
        let Some(candidates) = candidates else { return Ok(commit) };
        let listed = |skill: Candidate| {
            let fingerprint = skill.fingerprint().unwrap_or_else(|| Digest::of(format!("{commit} {}", skill.source)));
            (Listed { path: skill.source.clone(), fingerprint }, skill)
        };
        let (present, mut waiting) = run.update.choose(candidates.into_iter().map(listed).collect());
        loop {
            let batch = next_batch(&mut waiting, |(_, skill)| skill.size());
            run.files_read += batch.iter().map(|(_, skill)| skill.file_count()).sum::<usize>();
            let read =
                |(listed, skill): (Listed, Candidate)| (listed, prepare(&skill).map_err(|problem| problem.to_string()));
            let arrived = spawn_blocking(move || batch.into_iter().map(read).collect()).await?;
            run.take_in(Fetched { commit: Some(commit.clone()), present: present.clone(), arrived }).await?;
            if waiting.is_empty() {
                return Ok(commit);
            }
        }
    }
}
