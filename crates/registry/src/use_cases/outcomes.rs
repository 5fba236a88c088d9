//! Reports of how a task went.

use skillyard_api::{NewOutcome, Reported, RevisionState};
use skillyard_format::SkillId;
use skillyard_offer::Release;

use super::check_note;
use crate::{Actor, Error, Registry, Result, store};

const NOTE_CHARS: usize = 1000;

impl Registry {
    /// For anyone who is served the skill, or may read it.
    pub async fn report_outcome(&self, actor: &Actor, id: &SkillId, new: &NewOutcome) -> Result<Reported> {
        actor.check_may_write()?;
        let catalog = self.catalog.load_full();
        let (user, name) = (catalog.acting(actor)?, id.to_string());
        let own: Vec<_> = catalog.profiles.values().filter(|profile| user.may_use(profile)).collect();
        let view = catalog.serve(&own, Some(user), (self.clock)()).view;
        let readable = catalog.may_read(actor, &id.collection).ok();
        let live = || readable.as_ref().and_then(|may| may.collection.releases().find(|release| release.id == *id));
        let release = view.by_id(&name).or_else(live).ok_or_else(|| Error::not_found("served skill", id))?;
        self.save_outcome(release, (user.id, actor.retry()), readable.is_some(), new).await
    }

    /// `served` is what the caller gets now. Only a reader knows of a candidate that goes to others.
    pub(crate) async fn save_outcome(
        &self,
        served: &Release,
        user: (i64, Option<crate::actor::Retry>),
        is_reader: bool,
        new: &NewOutcome,
    ) -> Result<Reported> {
        check_note("note", &new.note, NOTE_CHARS)?;
        let revision = new.revision.unwrap_or(served.revision);
        if revision != served.revision {
            let ledger = store::releases::standing(&mut *self.store.reader().await?, served.key).await?.ledger;
            let state = ledger.state_of(revision);
            if state == RevisionState::Draft || state == RevisionState::Staged && !is_reader {
                return Err(Error::not_found("release", format!("{revision} of {}", served.id)));
            }
        }
        store::outcomes::add(&self.store, (served.key, revision), user, (self.clock)(), new).await?;
        Ok(Reported { revision })
    }
}
