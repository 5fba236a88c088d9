//! Who may load what: a person's approvals, and the signatures of a registry that they trust.

use serde::{Deserialize, Serialize};
use skillyard_format::{Digest, Label};
use skillyard_offer::signature::Statement;

use crate::{Entry, Error, Home, Result, SkillRef, Trust};

/// The two things that a person can approve. Neither gives the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grant {
    Load,
    Run,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Nobody has approved any version.
    New,
    /// It is not what was approved, or the approval was revoked.
    Changed,
    Approved,
    /// A reviewed release of a trusted registry.
    Signed,
}

/// A skill as its server offers it now.
#[derive(Debug, Clone)]
pub struct Offer {
    pub skill: SkillRef,
    pub entry: Entry,
    pub standing: Standing,
    pub may_run: bool,
    /// The version that was last approved, or loaded on a signature.
    pub before: Option<Entry>,
    /// Verified, and so only from a trusted registry.
    pub statement: Option<Statement>,
    /// Whether the server has said before that it does not serve this release.
    pub was_withdrawn: bool,
    pub(crate) revocations: u32,
}

impl Offer {
    pub fn may_load(&self) -> bool {
        matches!(self.standing, Standing::Approved | Standing::Signed)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    pub(crate) entry: Option<Entry>,
    /// Both are about that entry.
    load: bool,
    run: bool,
    /// How often the person has revoked it. An agent in the middle of the skill is then stopped too.
    pub(crate) revocations: u32,
    /// Since the last of those, until they approve again. A signature does not overrule it.
    is_barred: bool,
    /// Since the server said that it does not serve the skill, until a newer release or an approval.
    was_withdrawn: bool,
    /// The highest release number that was signed, with its manifest.
    newest: Option<(i64, Digest)>,
}

impl Record {
    fn is_about(&self, entry: &Entry) -> bool {
        self.entry.as_ref().is_some_and(|own| own.is_same_as(entry))
    }

    pub(crate) fn may_run(&self, manifest: Digest) -> bool {
        self.run && self.entry.as_ref().is_some_and(|own| own.manifest() == manifest)
    }

    /// An approval does not come back with the old content: the person may have turned down what came between.
    fn revoke(&mut self) {
        (self.load, self.run) = (false, false);
    }
}

impl Home {
    fn change<T>(&self, skill: &SkillRef, change: impl FnOnce(&mut Record) -> Result<T>) -> Result<T> {
        let _lock = self.lock(&skill.label)?;
        let before = self.record(skill)?;
        let mut record = before.clone();
        let outcome = change(&mut record);
        if record != before {
            self.save_record(skill, &record)?;
        }
        outcome
    }

    /// Where a fresh entry stands. If it is not what was approved, that approval ends here.
    pub fn weigh(&self, skill: &SkillRef, entry: Entry) -> Result<Offer> {
        self.change(skill, |record| self.assess(skill, entry, record))
    }

    /// As [`Self::weigh`], but it keeps no record, so that a long list leaves no file for each skill.
    pub fn peek(&self, skill: &SkillRef, entry: Entry) -> Result<Offer> {
        let _lock = self.lock(&skill.label)?;
        self.assess(skill, entry, &mut self.record(skill)?)
    }

    fn assess(&self, skill: &SkillRef, entry: Entry, record: &mut Record) -> Result<Offer> {
        if !record.is_about(&entry) {
            record.revoke();
        }
        let trust = self.server(&skill.label)?.trust;
        let statement = trust.map(|trust| self.check_signature(&skill.label, trust, &entry, record)).transpose()?;
        let is_vouched_for =
            statement.as_ref().zip(trust).is_some_and(|(it, trust)| it.approvals > 0 || trust.unreviewed);
        let standing = match &record.entry {
            _ if record.load => Standing::Approved,
            _ if is_vouched_for && !record.is_barred && !record.was_withdrawn => Standing::Signed,
            Some(_) => Standing::Changed,
            None => Standing::New,
        };
        Ok(Offer {
            skill: skill.clone(),
            entry,
            standing,
            may_run: record.run,
            before: record.entry.clone(),
            statement,
            was_withdrawn: record.was_withdrawn,
            revocations: record.revocations,
        })
    }

    fn check_signature(&self, label: &Label, trust: Trust, entry: &Entry, record: &mut Record) -> Result<Statement> {
        let statement = signed(entry, trust).ok_or(Error::Unsigned)?;
        match record.newest {
            // A node that lags may give the same files an earlier number.
            Some((newest, manifest)) if statement.release < newest && manifest == statement.manifest => {
                return Ok(statement);
            }
            Some((newest, _)) if statement.release < newest => return Err(Error::Replayed),
            newest => {
                record.was_withdrawn &= newest.is_some_and(|(newest, _)| statement.release == newest);
                record.newest = Some((statement.release, statement.manifest));
            }
        }
        // The new key must have signed too, or a key that nobody holds could lock the person out.
        let next = statement.next_key.filter(|&key| key != trust.key).map(|key| Trust { key, ..trust });
        if let Some(next) = next.filter(|&next| signed(entry, next).is_some()) {
            self.set_trust(label, Some(next))?;
        }
        Ok(statement)
    }

    /// For an entry that a search is about to show: whether it may be. Its release then counts as seen.
    pub(crate) fn is_fit_to_show(&self, skill: &SkillRef, entry: &Entry) -> bool {
        let check = |trust| self.change(skill, |record| self.check_signature(&skill.label, trust, entry, record));
        // A listing that is a little old holds nothing that the registry did not sign.
        self.server(&skill.label)
            .is_ok_and(|server| matches!(server.trust.map(check), None | Some(Ok(_) | Err(Error::Replayed))))
    }

    /// If it comes back as it was, that may be a replay, so the person is asked.
    pub(crate) fn note_withdrawn(&self, skill: &SkillRef) -> Result<()> {
        self.change(skill, |record| {
            record.was_withdrawn = *record != Record::default();
            record.revoke();
            Ok(())
        })
    }

    /// Ends the approvals of whatever a listing shows to have changed.
    pub(crate) fn revoke_changed<'a>(
        &self,
        label: &Label,
        listed: impl Fn(&str) -> Option<Option<&'a Entry>>,
    ) -> Result<()> {
        for approved in self.records(label)?.into_iter().filter(|it| it.load || it.run).filter_map(|it| it.entry) {
            if listed(approved.uri()).is_some_and(|now| now.is_none_or(|now| !now.is_same_as(&approved))) {
                self.revoke_if(&SkillRef::new(label, &approved), |record| record.is_about(&approved))?;
            }
        }
        Ok(())
    }

    pub(crate) fn revoke_if(&self, skill: &SkillRef, is_outdated: impl FnOnce(&Record) -> bool) -> Result<()> {
        self.change(skill, |record| {
            if is_outdated(record) {
                record.revoke();
            }
            Ok(())
        })
    }

    /// Call it only for a person's own answer. `None` grants nothing, and notes which version was loaded.
    pub(crate) fn approve(&self, Offer { skill, entry, revocations, .. }: &Offer, grant: Option<Grant>) -> Result<()> {
        self.change(skill, |record| {
            if record.revocations != *revocations {
                return Err(Error::NotApproved);
            }
            if !record.is_about(entry) {
                record.revoke();
                record.entry = Some(entry.clone());
                self.keep_only(skill, &[entry])?;
            }
            record.load |= grant == Some(Grant::Load);
            record.is_barred &= !record.load;
            record.was_withdrawn &= !record.load;
            record.run |= grant == Some(Grant::Run);
            Ok(())
        })
    }

    /// Takes both approvals back. Says whether anything was known of the skill.
    pub fn revoke(&self, skill: &SkillRef) -> Result<bool> {
        self.server(&skill.label)?;
        self.change(skill, |record| {
            let is_known = *record != Record::default();
            record.revoke();
            record.revocations += u32::from(is_known);
            record.is_barred = is_known;
            Ok(is_known)
        })
    }
}

/// What the trusted key says about exactly this entry.
fn signed(entry: &Entry, trust: Trust) -> Option<Statement> {
    entry.signature()?.open::<Statement>(trust.key).filter(|it| {
        it.uri == entry.uri()
            && it.manifest == entry.manifest()
            && it.description == Digest::of(entry.whole_description())
    })
}
