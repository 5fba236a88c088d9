use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use skillyard_format::Digest;
use utoipa::{IntoParams, ToSchema};

/// One line of the log. `docs/storage.md` says how `hash` is computed.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Event {
    pub number: i64,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub actor: String,
    /// `cli`, `api`, `browser`, `oauth`, or `server` for what the server did by itself.
    pub entrance: String,
    /// The kind of thing that changed.
    pub subject: String,
    pub subject_id: i64,
    /// What happened, as JSON text with a `kind`. It is text because the hash covers its exact bytes.
    pub body: String,
    pub hash: Digest,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Events {
    /// At most 1,000, oldest first.
    pub events: Vec<Event>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EventQuery {
    /// Start after the event with this number.
    #[serde(default)]
    pub after: i64,
}
