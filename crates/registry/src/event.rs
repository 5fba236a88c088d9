use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skillyard_api::{
    CollectionChange, MirrorStatus, ProfileChange, ReviewAct, Right, Route, SourceSettings, Token, ToolState,
    UserChange, Verdict, WebhookSettings,
};
use skillyard_format::{CollectionName, Digest, Label, ProfileName, SkillId, SkillPath, UserName};
use skillyard_offer::signature::PublicKey;

use crate::{Action, ledger::Act};

/// The thing that an event is about. It is all that a node needs in order to follow the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Subject(pub(crate) Table, pub(crate) i64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Table {
    Collection,
    User,
    Token,
    Profile,
    Redaction,
    Key,
    /// What is served of a skill. This and the next three go by the skill's id.
    Release,
    Skill,
    Review,
    Eval,
    Confirmation,
    Webhook,
    /// By its collection's id.
    Source,
    Backup,
    Restore,
}

impl Table {
    /// What the catalog holds, in the order in which it is loaded: later ones refer to earlier ones.
    pub(crate) const IN_CATALOG: [Self; 8] = [
        Self::Collection,
        Self::User,
        Self::Token,
        Self::Profile,
        Self::Redaction,
        Self::Key,
        Self::Release,
        Self::Restore,
    ];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Collection => "collection",
            Self::User => "user",
            Self::Token => "token",
            Self::Profile => "profile",
            Self::Redaction => "redaction",
            Self::Key => "key",
            Self::Release => "release",
            Self::Skill => "skill",
            Self::Review => "review",
            Self::Eval => "eval",
            Self::Confirmation => "confirmation",
            Self::Webhook => "webhook",
            Self::Source => "source",
            Self::Backup => "backup",
            Self::Restore => "restore",
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Event {
    CollectionCreated {
        collection: CollectionName,
    },
    CollectionChanged {
        collection: CollectionName,
        change: CollectionChange,
    },
    CollectionDeleted {
        collection: CollectionName,
    },
    ProfileCreated {
        profile: ProfileName,
        settings: ProfileChange,
    },
    ProfileChanged {
        profile: ProfileName,
        change: ProfileChange,
    },
    ProfileDeleted {
        profile: ProfileName,
    },
    UserAdded {
        user: UserName,
        admin: bool,
        service: bool,
    },
    UserChanged {
        user: UserName,
        change: UserChange,
    },
    PasswordSet {
        user: UserName,
    },
    ProviderLinked {
        user: UserName,
        provider_id: String,
    },
    GroupAdded {
        group: UserName,
        claim: Option<String>,
    },
    GroupJoined {
        user: UserName,
        group: UserName,
    },
    GroupLeft {
        user: UserName,
        group: UserName,
    },
    Granted {
        user: UserName,
        right: Right,
        collection: CollectionName,
    },
    GrantRemoved {
        user: UserName,
        right: Right,
        collection: CollectionName,
    },
    TokenCreated {
        token: Token,
        client_id: String,
    },
    TokenRenewed {
        user: UserName,
    },
    TokenRevoked {
        user: UserName,
        reason: String,
    },
    FileRedacted(FileRedacted),
    EvalRecorded(EvalRecorded),
    KeyAdded {
        key: PublicKey,
    },
    KeyRetired {
        key: PublicKey,
    },
    WebhookAdded {
        origin: String,
        settings: WebhookSettings,
    },
    WebhookTested {
        origin: String,
    },
    WebhookRemoved {
        origin: String,
    },
    BackupTaken,
    BackupRestored,
    SourceSet {
        collection: CollectionName,
        settings: SourceSettings,
    },
    SourceUpdated {
        collection: CollectionName,
        commit: Option<String>,
        skills: BTreeMap<MirrorStatus, usize>,
    },
    SourceRemoved {
        collection: CollectionName,
    },
    /// Each tool with the digest of its definition.
    ConnectorSet {
        profile: ProfileName,
        label: Label,
        url: String,
        tools: BTreeMap<String, Digest>,
    },
    ToolsChanged {
        profile: ProfileName,
        label: Label,
        tools: BTreeMap<String, ToolState>,
    },
    ToolsAccepted {
        profile: ProfileName,
        label: Label,
        tools: BTreeMap<String, Digest>,
    },
    ConnectorRemoved {
        profile: ProfileName,
        label: Label,
    },
    #[serde(untagged)]
    Skill(SkillEvent),
    #[serde(untagged)]
    Release(ReleaseEvent),
    #[serde(untagged)]
    Review(ReviewEvent),
    #[serde(untagged)]
    Confirmation(ConfirmationEvent),
}

/// All that the gate goes by.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct EvalRecorded {
    pub(crate) skill: SkillId,
    pub(crate) revision: u32,
    pub(crate) digest: Digest,
    pub(crate) current: Option<u32>,
    pub(crate) current_digest: Option<Digest>,
    pub(crate) model: String,
    pub(crate) verdict: Verdict,
    pub(crate) measured: u32,
    pub(crate) unmeasured: u32,
    pub(crate) new_violations: u32,
    pub(crate) by_a_publisher: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct FileRedacted {
    pub(crate) digest: Digest,
    pub(crate) skill: SkillId,
    pub(crate) path: SkillPath,
    pub(crate) reason: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum SkillEvent {
    RevisionSaved(RevisionSaved),
    Renamed { skill: SkillId, from: SkillId },
    OwnerChanged { skill: SkillId, owner: UserName },
}

/// With the event's own columns, this vouches for every column of the revision.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RevisionSaved {
    pub(crate) skill: SkillId,
    pub(crate) tool: String,
    pub(crate) revision: u32,
    pub(crate) digest: Digest,
    pub(crate) route: Route,
    pub(crate) ai_written: bool,
    pub(crate) restored_from: Option<u32>,
    pub(crate) message: String,
    #[serde(flatten)]
    pub(crate) seals: Seals,
}

/// Digests of the revision's JSON columns, as they are stored.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seals {
    /// Of the manifest, the originals, the dangers and the provenance.
    pub(crate) listing: Digest,
    /// Of the frontmatter and the repairs, which a redaction of `SKILL.md` removes.
    pub(crate) notes: Digest,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ReleaseEvent {
    #[serde(flatten)]
    pub(crate) act: Act,
    pub(crate) skill: SkillId,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ReviewEvent {
    #[serde(with = "ReviewKind")]
    pub(crate) kind: ReviewAct,
    pub(crate) skill: SkillId,
    pub(crate) revision: u32,
    pub(crate) digest: Digest,
    pub(crate) text: String,
    pub(crate) path: Option<SkillPath>,
    pub(crate) line: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ReviewAct")]
enum ReviewKind {
    #[serde(rename = "review_requested")]
    Request,
    #[serde(rename = "commented")]
    Comment,
    #[serde(rename = "approved")]
    Approve,
    #[serde(rename = "rejected")]
    Reject,
    #[serde(rename = "kept")]
    Keep,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind")]
pub(crate) enum ConfirmationEvent {
    /// `state` is the digest of where the skill stood. If that changes, the person would confirm something else.
    #[serde(rename = "confirmation_asked")]
    Asked { skill: SkillId, action: Box<Action>, state: Digest },
    #[serde(rename = "confirmation_answered")]
    Answered { skill: SkillId, confirmed: bool },
}
