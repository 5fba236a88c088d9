//! Signed releases: a [`Statement`] in a DSSE envelope, signed with Ed25519.

use std::{fmt, str::FromStr};

use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use skillyard_format::Digest;

/// Where an entry's `_meta` holds the envelope.
pub const META_KEY: &str = "skillyard/signature";
/// How many keys sign at once, and so how many signatures a host tries.
pub const MOST_KEYS: usize = 4;
const KEY_PREFIX: &str = "ed25519:";

/// What an envelope can hold. The type is signed too, so that one kind never passes for another.
pub trait Signed: Serialize + DeserializeOwned {
    const PAYLOAD_TYPE: &str;
}

impl Signed for Statement {
    const PAYLOAD_TYPE: &str = "application/vnd.skillyard.release.v1+json";
}

/// What a registry vouches for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    /// Of `SKILL.md`.
    pub uri: String,
    /// See [`manifest_digest`].
    pub manifest: Digest,
    /// Of the description, which a model is shown before any file can be checked.
    pub description: Digest,
    /// Grows with every change to what is served of the skill, so a rollback's is higher than what it takes back.
    pub release: i64,
    pub revision: u32,
    pub approvals: usize,
    /// Empty on a public profile.
    pub reviewers: Vec<String>,
    /// The registry's newest key, where older ones sign too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_key: Option<PublicKey>,
}

/// Of one line per file, `sha256:HEX SIZE URI\n`, with the lines sorted.
pub fn manifest_digest(files: impl Iterator<Item = (Digest, u64, impl fmt::Display)>) -> Digest {
    let mut lines: Vec<_> = files.map(|(digest, size, uri)| format!("{digest} {size} {uri}\n")).collect();
    lines.sort_unstable();
    Digest::of(lines.concat())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PublicKey([u8; 32]);

#[derive(Debug, thiserror::Error)]
#[error(
    "that is not a signing key, which is \"{KEY_PREFIX}\" and 43 more characters. `skillyard key list` shows a registry's."
)]
pub struct InvalidKey;

pub struct SigningKey(Ed25519KeyPair);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    payload: String,
    payload_type: String,
    signatures: Vec<Signature>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Signature {
    sig: String,
}

impl SigningKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(Ed25519KeyPair::from_seed_unchecked(seed).expect("any 32 bytes are a seed"))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.public_key().as_ref().try_into().expect("a public key has 32 bytes"))
    }
}

impl Envelope {
    pub fn seal<'a, T: Signed>(statement: &T, keys: impl Iterator<Item = &'a SigningKey>) -> Self {
        let payload = serde_json::to_vec(statement).expect("a statement is plain data");
        let message = to_be_signed(T::PAYLOAD_TYPE, &payload);
        let signatures = keys.map(|key| Signature { sig: BASE64_STANDARD.encode(key.0.sign(&message)) }).collect();
        Self { payload: BASE64_STANDARD.encode(payload), payload_type: T::PAYLOAD_TYPE.into(), signatures }
    }

    /// The statement, if this key signed it.
    pub fn open<T: Signed>(&self, key: PublicKey) -> Option<T> {
        let payload = decode(&self.payload).filter(|_| self.payload_type == T::PAYLOAD_TYPE)?;
        let (message, key) = (to_be_signed(T::PAYLOAD_TYPE, &payload), UnparsedPublicKey::new(&ED25519, key.0));
        let mut signatures = self.signatures.iter().take(MOST_KEYS).filter_map(|it| decode(&it.sig));
        signatures.any(|it| key.verify(&message, &it).is_ok()).then(|| serde_json::from_slice(&payload).ok())?
    }
}

/// DSSE's pre-authentication encoding.
fn to_be_signed(kind: &str, payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {kind} {} ", kind.len(), payload.len()).as_bytes(), payload].concat()
}

/// DSSE allows both alphabets.
fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD
        .decode(text)
        .or_else(|_| BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=').replace('+', "-").replace('/', "_")))
        .ok()
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{KEY_PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(self.0))
    }
}

impl FromStr for PublicKey {
    type Err = InvalidKey;

    fn from_str(text: &str) -> Result<Self, InvalidKey> {
        text.trim().strip_prefix(KEY_PREFIX).and_then(|key| decode(key)?.try_into().ok()).map(Self).ok_or(InvalidKey)
    }
}

skillyard_format::stored_as_text!(PublicKey);
